// `warpline numerics`: each number format's error on a tensor and on a GEMM, and its time.
#include <cmath>

#include <fmt/core.h>

#include "studies/commands.hpp"
#include "studies/numerics/scores.hpp"
#include "studies/options.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr std::string_view kNumericsGpu = "b200";

/// The SNR in dB. It is not finite if the result is exact or overflows FP32; the cell is then
/// empty, or with `in_words` says which.
Cell decibels(const Distortion& distortion, bool in_words) {
  if (std::isfinite(distortion.snr_db())) return Number{distortion.snr_db(), 4};
  if (!in_words || distortion.signal == 0) return {};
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

Rows score_rows(const NumericsRequest& request, const NumericsStudy& study,
                const Platform& platform, bool in_words) {
  Rows rows(
      words_of("hw tensor weights rows columns features seed dtype recipe snr_db bias_pct "
               "underflow_pct saturation_pct "
               "gemm_snr_db gemm_bias_pct quantize_us gemm_us time_us nans infinities limiter "
               "energy_j validated"));
  for (const RecipeScore& score : study.scores) {
    const auto if_timed = [&](const Cell& cell) { return score.gemm_seconds ? cell : Cell(); };
    rows.add({platform.name(),
              request.tensor,
              request.weights,
              study.rows,
              study.columns,
              study.features,
              request.seed,
              name(score.recipe.tensor.type),
              score.recipe.name,
              decibels(score.tensor, in_words),
              fine_percent(score.tensor.bias()),
              fine_percent(score.underflow),
              fine_percent(score.saturation),
              decibels(score.product, in_words),
              fine_percent(score.product.bias()),
              time_cell(score.quantize_seconds),
              time_cell(score.gemm_seconds),
              if_timed(microseconds(score.cost.seconds)),
              study.nans,
              study.infinities,
              if_timed(name(score.cost.limiters.largest())),
              if_timed(joules(score.cost.joules)),
              false});
  }
  return rows;
}

/// The page's answer: the 8- or 4-bit recipe with the least error, and the fastest of all.
void open_page(const NumericsStudy& study, const Platform& platform, Explanation& out) {
  const auto snr = [](const RecipeScore& score) {
    const Cell cell = decibels(score.product, true);
    return std::isnan(number_in(cell)) ? text_in(cell) : fmt::format("{:.1f} dB", number_in(cell));
  };
  const auto is_narrow = [](const RecipeScore& score) {
    using enum DataType;
    return !contains(std::array{fp32, tf32, bf16, fp16}, score.recipe.tensor.type);
  };
  const RecipeScore& cleanest =
      *std::ranges::max_element(study.scores, {}, [&](const RecipeScore& score) {
        return std::pair(is_narrow(score), score.product.snr_db());
      });
  const RecipeScore& fastest = *std::ranges::min_element(
      study.scores, {},
      [](const RecipeScore& score) { return score.gemm_seconds ? score.cost.seconds : HUGE_VAL; });
  out.answer = fmt::format("Of the {}recipes, {} gives the GEMM the least error",
                           is_narrow(cleanest) ? "8- and 4-bit " : "", cleanest.recipe.name);
  out.figures = {{is_narrow(cleanest) ? "Best GEMM SNR in 8 or 4 bits" : "Best GEMM SNR",
                  snr(cleanest), cleanest.recipe.name}};
  if (fastest.gemm_seconds) {
    out.answer += fmt::format("; on {}, with the casts, {} is the fastest of all",
                              file_label(platform.name()), fastest.recipe.name);
    out.figures.insert(out.figures.begin(), {"Least time", shown_time(fastest.cost.seconds),
                                             fastest.recipe.name, 1 / fastest.cost.seconds});
    out.figures.push_back({"GEMM SNR of the fastest", snr(fastest), fastest.recipe.name});
  }
  out.answer += '.';
}

void explain_scores(const NumericsRequest& request, const NumericsStudy& study,
                    const Platform& platform, Explanation& out) {
  const Rows all = score_rows(request, study, platform, !out.for_page);
  const std::string columns =
      "recipe snr_db bias_pct underflow_pct saturation_pct gemm_snr_db gemm_bias_pct quantize_us "
      "gemm_us time_us";
  out.heading = fmt::format("A {} x {} tensor ({}) times {} x {} weights ({}), timed on {}",
                            study.rows, study.columns, request.tensor, study.features,
                            study.columns, request.weights, platform.name());
  out.add("", all.select(words_of(columns)));
  out.passages.push_back(
      {"The first four figures are the tensor's. Times are predicted, for both casts and the "
       "GEMM."});
  out.title = fmt::format("Error against time: a {} x {} tensor ({})", study.rows, study.columns,
                          request.tensor);
  open_page(study, platform, out);
  out.caveats = {"Each recipe is emulated on one tensor and one GEMM, and timed with both casts."};
  const auto rows = shared(all.select(words_of(columns + " dtype")));
  out.exhibits = {{"Signal to noise against time",
                   "Higher and further left is better. A type that the GPU lacks has no time, and "
                   "is not drawn.",
                   rows, Dots{"time_us", "gemm_snr_db", "dtype", "recipe"}},
                  {"Recipes", "", rows}};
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

Answer run_numerics(const Arguments& arguments, const Context& context) {
  const Overrides overrides = overrides_of(arguments, [](std::string_view name) {
    return NumericsRequest::schema().find(name) != nullptr;
  });
  const NumericsRequest request = request_of(arguments, overrides);
  const auto gpu = std::make_shared<Platform>(
      *shared_platform(overrides.hw.empty() ? kNumericsGpu : overrides.hw));
  Platform& platform = *gpu;
  apply_settings(platform, overrides);
  for (const DataType type : request.dtype) platform.require(type);
  const NumericsStudy study = study_numerics(request, platform);
  if (study.nans + study.infinities > 0) {
    context.warn(fmt::format(
        "{} NaN and {} infinite elements count as zeros; on a GPU they would spoil their "
        "blocks, or with a tensor's scale all of it",
        study.nans, study.infinities));
  }
  return {.rows = score_rows(request, study, platform, false),
          .explain =
              [=](const Rows&, Explanation& out) {
                out.platforms = {gpu};
                explain_scores(request, study, *gpu, out);
              },
          .evidence = "These errors do not predict training loss."};
}

}  // namespace

Command numerics_command() {
  Command command{
      "numerics",
      "Emulate FP8, FP4 and the training recipe's parts: their error beside their time",
      {"numerics --tensor heavy_tailed",
       "numerics activations.npy weights.npy --dtype mxfp4,nvfp4"},
      {{"files", "the tensor and perhaps the weights, as .npy files", "FILE", Arity::positionals}}};
  add_hardware_options(command, fmt::format(" (default {})", kNumericsGpu));
  for (const auto& field : NumericsRequest::schema().fields())
    command.options.push_back(option_of(field, field.get({})));
  command.run = run_numerics;
  return command;
}

}  // namespace warpline
