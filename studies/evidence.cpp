#include "studies/evidence.hpp"

#include "studies/accuracy/record.hpp"

namespace warpline {
namespace {

MeasuredError read_kind(const Record& record, std::size_t row) {
  const auto text = [&](std::string_view column) { return std::string(record.text(row, column)); };
  MeasuredError kind{text("op"),
                     text("hw"),
                     text("impl"),
                     text("dtype"),
                     text("regime"),
                     text("mask"),
                     record.count(row, "head_dim"),
                     record.count(row, "held_out_rows"),
                     record.share(row, "held_out_mape_pct"),
                     text("input_dtype"),
                     !record.text(row, "helper").empty(),
                     record.count(row, "replay_copies"),
                     record.count(row, "replays"),
                     parse_ranges(record.text(row, "sizes"))};
  const std::vector<SizeRange> ratios = parse_ranges(record.text(row, "measured_over_predicted"));
  for (std::size_t i = 0; i < std::min(ratios.size(), kSizeClasses); ++i)
    kind.ratios[i] = {ratios[i].least, ratios[i].most};
  return kind;
}

/// The same as ==, but inline. For names this short, a call costs more than the comparison.
inline bool is_same_name(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

/// Indexes measured_errors() by operation, GPU and recipe, so that a case is compared only with
/// measurements of its own recipe.
class KindIndex {
 public:
  struct Kind {
    const MeasuredError* error;
    DataType dtype;
    DataType input;
  };

  KindIndex() : operations_(operations().size()) {
    const auto type_named = [](std::string_view text) {
      const Names& names = choices_of(DataType{}).names;
      return static_cast<DataType>(std::ranges::find(names, text) - names.begin());
    };
    for (const MeasuredError& error : measured_errors()) {
      Gpus& gpus = operations_[operation_named(error.op).blank.problem.index()];
      entry(entry(gpus, error.hw), error.impl)
          .push_back({&error, type_named(error.dtype), type_named(error.input_dtype)});
    }
  }

  [[nodiscard]] std::span<const Kind> kinds(std::size_t operation, std::string_view hw,
                                            std::string_view impl) const {
    for (const auto& [gpu, recipes] : operations_[operation]) {
      if (!is_same_name(gpu, hw)) continue;
      for (const auto& [recipe, found] : recipes) {
        if (is_same_name(recipe, impl)) return found;
      }
    }
    return {};
  }

 private:
  /// There are a handful of names at each level, for which a list is faster than a hash.
  template <class Item>
  using ByName = std::vector<std::pair<std::string_view, Item>>;
  using Gpus = ByName<ByName<std::vector<Kind>>>;

  template <class Item>
  static Item& entry(ByName<Item>& list, std::string_view key) {
    const auto found = std::ranges::find(list, key, &ByName<Item>::value_type::first);
    return found != list.end() ? found->second : list.emplace_back(key, Item()).second;
  }

  std::vector<Gpus> operations_;
};

Differences differences_of_kind(const KindIndex::Kind& kind, const Traits& traits) {
  return {.regime = !is_same_name(kind.error->regime, traits.regime),
          .dtype = kind.dtype != traits.dtype,
          .head_dim = kind.error->head_dim != traits.head_dim,
          .mask = !is_same_name(kind.error->mask, traits.mask),
          .input = kind.input != traits.input,
          .helper = kind.error->with_helper != traits.with_helper};
}

/// Each difference matters more than all that follow it.
unsigned distance_of(const Differences& d) {
  unsigned distance = 0;
  for (const bool differs : {d.regime, d.dtype, d.head_dim, d.mask, d.input, d.helper})
    distance = 2 * distance + (differs ? 1 : 0);
  return distance;
}

/// Compares the case's run conditions with the measured loop's. A single launch or a shorter loop
/// matches if neither it nor the measured loop finds its operands in L2. The two then differ only
/// in the graph launch and in the time under load.
void compare_runs(const RunConditions& run, const MeasuredError& kind, double operand_bytes,
                  const GpuSpec& gpu, Differences& differences) {
  differences.sustained = run.sustained;
  differences.locked_clock = run.locked_mhz > 0;
  differences.longer_loop = run.replay_copies * run.replays > kind.replay_copies * kind.replays;
  const auto is_warm = [&](Count copies) {
    return copies > 0 && real(copies) * operand_bytes < gpu.l2.size;
  };
  differences.cache = run.replay_copies != kind.replay_copies &&
                      (is_warm(run.replay_copies) || is_warm(kind.replay_copies));
}

}  // namespace

std::span<const MeasuredError> measured_errors() {
  static const std::vector<MeasuredError> kinds = [] {
    const Record record("kernels.csv");
    std::vector<MeasuredError> all;
    all.reserve(record.size());
    for (std::size_t row = 0; row < record.size(); ++row) all.push_back(read_kind(record, row));
    return all;
  }();
  return kinds;
}

std::optional<ErrorInterval> Evidence::interval(double predicted_seconds) const {
  if (!is_near) return std::nullopt;
  const auto [low, high] = nearest->ratios[size_class(predicted_seconds)];
  return ErrorInterval{low * predicted_seconds, high * predicted_seconds};
}

Evidence evidence_for(const Case& item, const Lowered& lowered, const Platform& platform) {
  static const KindIndex index;
  const auto kinds =
      index.kinds(item.problem.index(), platform.loaded_file().builtin_ancestor, lowered.impl);
  Evidence evidence{.traits = traits_of(item, lowered)};
  if (kinds.empty()) return evidence;

  const Traits& traits = evidence.traits;
  Differences& differences = evidence.differences;
  for (const KindIndex::Kind& kind : kinds) {
    const Differences found = differences_of_kind(kind, traits);
    if (evidence.nearest != nullptr && distance_of(found) >= distance_of(differences)) continue;
    evidence.nearest = kind.error;
    differences = found;
  }
  if (!platform.is_stock()) return evidence;

  const MeasuredError& nearest = *evidence.nearest;
  differences.variant = !traits.plain;
  differences.unread = item.is_partly_read;
  evidence.is_near =
      traits.plain && !differences.unread && !differences.regime && !differences.dtype;
  for (std::size_t i = 0; i < std::min(nearest.sizes.size(), traits.size_names.size()); ++i) {
    if (nearest.sizes[i].holds(traits.sizes[i])) continue;
    differences.sizes = true;
    evidence.is_near = evidence.is_near && nearest.sizes[i].is_near(traits.sizes[i]);
  }
  compare_runs(item.run, nearest, lowered.roofline.bytes, platform.gpu(), differences);
  evidence.applies = differences == Differences{};
  return evidence;
}

}  // namespace warpline
