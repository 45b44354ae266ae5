// `warpline numerics`: each format's error on a tensor and a product, beside its time.
#include <cmath>

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/shared_options.hpp"
#include "cli/views/answer.hpp"
#include "studies/numerics/scores.hpp"

namespace warpline {
namespace {

constexpr std::string_view kUsualGpu = "b200";

/// An exact result has no finite ratio, and nor has one that rounds beyond FP32.
Cell decibels(const Distortion& distortion, Style style) {
  if (std::isfinite(distortion.snr_db())) return Number{distortion.snr_db(), 4};
  if (style != Style::table || distortion.signal == 0) return {};
  return distortion.noise == 0 ? "exact" : "overflow";
}

/// In percent, to a thousandth.
Cell fine_percent(double share) {
  constexpr double kSteps = 1000;
  return std::isfinite(share)
             ? Cell(Number{std::round(share * kPercent * kSteps) / kSteps + 0.0, 6})
             : Cell();
}

Cell time_cell(const std::optional<double>& seconds) {
  return seconds ? Cell(microseconds(*seconds)) : Cell();
}

std::string score_rows(const NumericsRequest& request, const NumericsStudy& study,
                       const Platform& platform, Style style) {
  const bool for_people = style == Style::table;
  Columns columns{"recipe",      "snr_db",        "bias_pct",    "underflow_pct", "saturation_pct",
                  "gemm_snr_db", "gemm_bias_pct", "quantize_us", "gemm_us",       "time_us"};
  if (!for_people) {
    columns.insert(columns.begin(),
                   {"hw", "tensor", "weights", "rows", "columns", "features", "seed", "dtype"});
    columns.insert(columns.end(), {"nans", "infinities"});
  }
  Rows rows(style, columns);
  for (const RecipeScore& score : study.scores) {
    Cells cells{
        score.recipe.name,
        decibels(score.tensor, style),
        fine_percent(score.tensor.bias()),
        fine_percent(score.underflow),
        fine_percent(score.saturation),
        decibels(score.product, style),
        fine_percent(score.product.bias()),
        time_cell(score.quantize_seconds),
        time_cell(score.gemm_seconds),
        score.gemm_seconds ? time_cell(*score.quantize_seconds + *score.gemm_seconds) : Cell()};
    if (!for_people) {
      cells.insert(cells.begin(),
                   {platform.name(), request.tensor, request.weights, study.rows, study.columns,
                    study.features, request.seed, name(score.recipe.tensor.type)});
      cells.insert(cells.end(), {study.nans, study.infinities});
    }
    rows.add(cells);
  }
  return rows.text();
}

NumericsRequest request_of(const Arguments& arguments, const Overrides& overrides) {
  NumericsRequest request;
  if (const std::vector<std::string> files = arguments.all("files"); !files.empty()) {
    if (files.size() > 2)
      throw InputError(
          fmt::format("numerics takes a tensor and its weights, and not '{}' files", files.size()));
    if (arguments.find("tensor") || (files.size() == 2 && arguments.find("weights")))
      throw InputError(fmt::format("'{}' and a flag give the same operand; keep one", join(files)));
    request.tensor = files.front();
    if (files.size() == 2) request.weights = files.back();
  }
  for (auto [key, text] : overrides.parameters) {
    if (key == "dtype") std::ranges::replace(text, ',', kListSeparator);
    NumericsRequest::schema().assign(request, key, text);
  }
  return request;
}

int run_numerics(const Arguments& arguments, const Console& console) {
  const Style style = style_of(arguments, Style::table);
  const Overrides overrides = overrides_of(arguments, NumericsRequest::schema().names());
  const NumericsRequest request = request_of(arguments, overrides);
  Platform platform =
      at_place("hw", [&] { return Platform(overrides.hw.empty() ? kUsualGpu : overrides.hw); });
  apply_settings(platform, overrides);
  for (const DataType type : request.dtype) platform.require(type);
  const NumericsStudy study = study_numerics(request, platform);
  if (study.nans + study.infinities > 0) {
    console.warn(fmt::format(
        "{} NaN and {} infinite elements count as zeros; on a GPU they would spoil their "
        "blocks, or with a tensor's scale all of it",
        study.nans, study.infinities));
  }
  const std::string rows = score_rows(request, study, platform, style);
  emit(style != Style::table
           ? rows
           : fmt::format("A {} x {} tensor ({}) times {} x {} weights ({}), timed on {}\n{}\n{}\n"
                         "The first four figures are the tensor's. Times are predicted, for both "
                         "casts and the product.\n"
                         "These errors do not predict training loss.\n",
                         study.rows, study.columns, printable(request.tensor), study.features,
                         study.columns, printable(request.weights), printable(platform.name()),
                         changed_hardware_lines(platform), rows),
       arguments, console);
  return 0;
}

}  // namespace

Command numerics_command() {
  Command command{
      "numerics",
      "Emulate FP8, FP4 and the training recipe's parts: their error beside their time",
      {"numerics --tensor heavy_tailed",
       "numerics activations.npy weights.npy --dtype mxfp4,nvfp4"},
      {{"files", "the tensor and perhaps the weights, as .npy files", "FILE", Arity::positionals}}};
  add_hardware_options(command, fmt::format(" (default {})", kUsualGpu));
  for (const auto& field : NumericsRequest::schema().fields())
    command.options.push_back(option_of(field, field.get({})));
  add_output_options(command, Style::table);
  command.run = run_numerics;
  return command;
}

}  // namespace warpline
