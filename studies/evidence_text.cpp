#include "studies/evidence_text.hpp"

#include <map>
#include <mutex>

#include <fmt/core.h>

#include "studies/accuracy/record.hpp"
#include "studies/accuracy/speedups.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

bool has_measurements(std::string_view hw) {
  return std::ranges::find(measured_errors(), hw, &MeasuredError::hw) != measured_errors().end();
}

/// The nearest of a built-in GPU's ancestors that was measured and has fitted values.
std::string fitted_ancestor(const std::string& hw) {
  // Cached, because every answer needs this and loading a GPU's files is slower than a prediction.
  static std::mutex mutex;
  static std::map<std::string, std::string> ancestors;
  const std::scoped_lock lock(mutex);
  std::string& found = ancestors[hw];
  if (!found.empty()) return found;
  const auto is_fitted = [](const Entry& e) { return e.provenance.status == Status::fitted; };
  for (const Layer& layer : gpu_shelf().load(hw)) {
    if (has_measurements(layer.name) && std::ranges::any_of(layer.entries, is_fitted))
      found = layer.name;
  }
  return found;
}

/// The least and the greatest mean error of an operation's recipes, as "12 to 28%".
std::string datasheet_error(const Record& record, std::string_view op) {
  std::vector<double> means;
  for (std::size_t row = 0; row < record.size(); ++row) {
    if (record.text(row, "op") == op) means.push_back(kPercent * record.share(row, "mape_pct"));
  }
  const auto [least, most] = std::ranges::minmax(means);
  return fmt::format("{:.0f} to {:.0f}%", least, most);
}

std::string datasheet_evidence() {
  const Record record("datasheets.csv");
  return fmt::format(
      "From their datasheets and a100's fitted values alone, l40s and rtx_pro_6000 were off by {} "
      "on GEMMs and {} on attention.",
      datasheet_error(record, "gemm"), datasheet_error(record, "attention"));
}

/// The parameters that were given and that no measured row has, as "tile_m 64".
std::vector<std::string> unmeasured_options(const Case& item, const Traits& traits) {
  static const Names compared_elsewhere{"name",     "impl",   "dtype",         "kv_dtype",
                                        "head_dim", "causal", "write_kv",      "pass",
                                        "kind",     "phase",  "quantize_input"};
  const Operation& operation = operation_of(item);
  std::vector<std::string> options;
  for (const auto& field : operation.parameters.fields()) {
    if (contains(compared_elsewhere, field.name) || contains(traits.size_names, field.name) ||
        RunConditions::schema().find(field.name) != nullptr ||
        field.get(item) == field.get(operation.blank))
      continue;
    options.push_back(fmt::format("{} {}", field.name, field.format(field.get(item))));
  }
  return options;
}

/// Says why a case with no unmeasured option is still not Traits::plain. Returns an empty string if
/// a size is the likely cause, as when a collective's GPUs span several domains.
std::string unmeasured_shape(const Case& item, const Differences& differs) {
  if (std::holds_alternative<Gemm>(item.problem)) return "an n or k that needs padding";
  const auto* attention = std::get_if<Attention>(&item.problem);
  if (attention == nullptr) return differs.sizes ? "" : "this form of the operation";
  const AttentionShape shape(*attention);
  if (shape.q_len > 1 && shape.kv_len > shape.q_len) return "several new tokens after cached ones";
  if (shape.q_len > 1 && shape.window > 0 && !attention->causal)
    return "a window that is not causal";
  return "keys that are split to fill the SMs (with --impl, the library's own rule holds)";
}

/// How the case differs from the nearest measurements, as phrases that complete "no row has".
std::vector<std::string> unmeasured_traits(const Case& item, const Evidence& evidence) {
  const Differences& differs = evidence.differences;
  const MeasuredError& kind = *evidence.nearest;
  const Traits& traits = evidence.traits;
  std::vector<std::string> lacks;
  const auto add = [&](bool is_so, std::string words) {
    if (is_so) lacks.push_back(std::move(words));
  };
  add(differs.dtype, fmt::format("{} in {}", traits.impl, name(traits.dtype)));
  add(differs.mask || differs.head_dim,
      fmt::format("a {} mask with heads of {}", traits.mask, traits.head_dim));
  add(differs.input && !differs.dtype,
      fmt::format("dtype {} with kv_dtype {}", name(traits.input), name(traits.dtype)));
  add(differs.helper && !differs.dtype && !differs.mask,
      fmt::format("{} {}", traits.helper, traits.with_helper));
  if (differs.variant) {
    const std::vector<std::string> options = unmeasured_options(item, traits);
    const std::string words =
        options.empty() ? unmeasured_shape(item, differs) : join(options, " with ");
    add(!words.empty(), words);
  }
  for (std::size_t i = 0; i < std::min(kind.sizes.size(), traits.size_names.size()); ++i) {
    const SizeRange& range = kind.sizes[i];
    const bool is_implied =
        (range.name == "window" && differs.mask) || (range.name == "flop" && !lacks.empty());
    add(!range.holds(traits.sizes[i]) && !is_implied, range.describe_miss(traits.sizes[i]));
  }
  add(differs.sustained, "a sustained load");
  add(differs.locked_clock, "a locked clock");
  add(differs.longer_loop, kind.replay_copies == 0 ? "a replayed graph" : "so long a loop");
  add(differs.cache && !differs.longer_loop,
      fmt::format("{} at this size (--replay-copies {} runs it as they did)",
                  item.run.replay_copies == 0 ? "a cold L2" : "that count of copies",
                  kind.replay_copies));
  return lacks;
}

std::string describe_error(const MeasuredError& error) {
  std::string kind = error.regime.empty() ? "" : " " + error.regime;
  if (!error.mask.empty())
    kind += fmt::format(" ({} mask, heads of {})", error.mask, error.head_dim);
  return fmt::format("{:.1f}% on average, over {} of {} {}{} on {}", kPercent * error.mean,
                     counted(error.rows, "held-out shape"), error.impl, error.dtype, kind,
                     error.hw);
}

}  // namespace

std::string unmeasured_hardware(const Platform& platform, const Names& families) {
  const std::string& builtin = platform.loaded_file().builtin_ancestor;
  const bool is_measured = has_measurements(builtin);
  if (platform.is_stock() && is_measured) return {};
  const std::string inherits =
      is_measured || builtin.empty()
          ? ""
          : fmt::format("Nothing measured {}, which inherits {}'s fitted values. ", builtin,
                        fitted_ancestor(builtin));
  if (platform.is_stock()) return "Measured error: none. " + inherits + datasheet_evidence();
  if (platform.gpu().kernels.tuning == Tuning::best && platform.changes().size() == 1)
    return "Measured error: none. The measurements ran the libraries' own mappings, and not the "
           "best.";
  if (platform.base() != nullptr)
    return "Measured error: none on this changed hardware. " + inherits +
           speedup_evidence(families);
  if (platform.loaded_file().builtin)
    return "Measured error: none with these changed values. " + inherits +
           "warpline validate scores them on measurements.";
  return "Measured error: none for this hardware file. " + inherits +
         "warpline validate scores it on your own measurements. " + datasheet_evidence();
}

std::string no_evidence_for(std::string_view whole, const Platform& platform) {
  if (std::string text = unmeasured_hardware(platform); !text.empty())
    return fmt::format("{} Nor has {} been scored on any GPU.", text, whole);
  Names measured;
  for (const MeasuredError& kind : measured_errors()) {
    if (kind.hw == platform.name() && !contains(measured, kind.op)) measured.emplace_back(kind.op);
  }
  return fmt::format(
      "Measured error: none for {}, and so no interval. On {}, only these kernels were measured, "
      "each alone: {}.",
      whole, platform.name(), join(measured));
}

std::string kernel_evidence(const Case& item, const Evidence& evidence, const Platform& platform) {
  const Traits& traits = evidence.traits;
  if (std::string text = unmeasured_hardware(platform, {traits.family}); !text.empty()) return text;
  if (std::holds_alternative<UserKernel>(item.problem))
    return "Measured error: none. No measurement backs a kernel of your own.";
  if (evidence.nearest == nullptr) {
    return fmt::format("Measured error: none. No measurement backs {} {} on {} for {}.",
                       traits.impl, name(traits.dtype), platform.name(), operation_of(item).name);
  }
  if (evidence.differences.unread)
    return "Measured error: none, since a value that may describe the work was not used.";
  if (evidence.differences.regime) {
    return fmt::format("Measured error: none. No measurement backs {} {} on {}.", traits.impl,
                       traits.regime, platform.name());
  }
  const std::string error = describe_error(*evidence.nearest);
  if (!evidence.applies) {
    return fmt::format(
        "Measured error: none for this case, since no measurement has {}. The nearest is {}.",
        alternatives(unmeasured_traits(item, evidence)), error);
  }
  if (item.run.replay_copies == evidence.nearest->replay_copies)
    return fmt::format("Measured error: {}.", error);
  Case looped = item;
  looped.run = {evidence.nearest->replay_copies, evidence.nearest->replays};
  return fmt::format(
      "Measured error: {}. Those were timed in a loop of CUDA graphs, also with a cold L2. In such "
      "a loop (--replay-copies {}), this case takes {}.",
      error, looped.run.replay_copies, shown_time(predict(looped, platform).estimate.seconds));
}

}  // namespace warpline
