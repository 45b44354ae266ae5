#include "hw/contradictions.hpp"

#include <array>
#include <span>

#include <fmt/core.h>

#include "base/error.hpp"

namespace warpline {
namespace {

/// A hardware key, looked up in the schema once.
struct Quantity {
  explicit Quantity(std::string_view key) : field(&GpuSpec::schema().at(key)) {}

  [[nodiscard]] double on(const GpuSpec& gpu) const { return as_number(field->get(gpu)); }
  [[nodiscard]] std::string shown(const GpuSpec& gpu) const {
    constexpr int kDigits = 4;
    return fmt::format("{} '{}'", field->name, format_quantity(on(gpu), field->rule.unit, kDigits));
  }

  const Field<GpuSpec>* field;
};

/// One value that should stay under another.
struct Ordering {
  Quantity lesser;
  Quantity greater;
  std::string_view consequence;
  bool is_impossible = false;
  double share = 1;  ///< `lesser` should stay under this share of `greater`
};

/// Real GPUs have DRAM at up to about two thirds of L2's rate.
constexpr double kMostDramShare = 0.8;

std::span<const Ordering> orderings() {
  static const auto all = std::to_array<Ordering>({
      {Quantity("dram.bandwidth"), Quantity("l2.bandwidth"),
       "all of it passes through L2, so L2 limits any further gain until l2.bandwidth is raised "
       "too",
       false, kMostDramShare},
      {Quantity("l2.size"), Quantity("dram.size"), "the cache is larger than the memory behind it"},
      {Quantity("l2.latency"), Quantity("dram.latency"), "a miss would be faster than a hit"},
      {Quantity("nvlink.bandwidth"), Quantity("l2.bandwidth"),
       "all that a link carries passes through L2"},
      {Quantity("network.bandwidth"), Quantity("l2.bandwidth"),
       "all that a link carries passes through L2"},
      {Quantity("pcie.bandwidth"), Quantity("nvlink.bandwidth"),
       "transfers take NVLink unless nvlink.bandwidth is 0"},
      {Quantity("clock.min"), Quantity("clock.max"), "the power limit cannot lower the clock"},
      {Quantity("power.idle"), Quantity("power.limit"), "the GPU would pass its limit with no work",
       true},
      {Quantity("smem.reserved"), Quantity("smem.size"), "no CTA would fit on an SM", true},
  });
  return all;
}

/// If `greater` is 0, the GPU lacks that part, and the ordering does not apply.
bool is_broken(const Ordering& ordering, const GpuSpec& gpu) {
  const double greater = ordering.greater.on(gpu);
  return greater > 0 && ordering.lesser.on(gpu) > ordering.share * greater;
}

std::string contradiction(const Ordering& ordering, const GpuSpec& gpu) {
  const bool exceeds = ordering.lesser.on(gpu) > ordering.greater.on(gpu);
  return fmt::format("{} {} {}: {}", ordering.lesser.shown(gpu), exceeds ? "exceeds" : "is near",
                     ordering.greater.shown(gpu), ordering.consequence);
}

}  // namespace

std::vector<std::string> warnings_about(const GpuSpec& gpu) {
  std::vector<std::string> warnings;
  for (const Ordering& ordering : orderings()) {
    if (is_broken(ordering, gpu)) warnings.push_back(contradiction(ordering, gpu));
  }
  return warnings;
}

void refuse_impossible(const GpuSpec& gpu, const GpuSpec& loaded) {
  for (const Ordering& ordering : orderings()) {
    const Quantity& lesser = ordering.lesser;
    if (!ordering.is_impossible || !is_broken(ordering, gpu) || lesser.on(gpu) <= lesser.on(loaded))
      continue;
    throw InputError("no such GPU could exist: " + contradiction(ordering, gpu),
                     lesser.field->name);
  }
}

}  // namespace warpline
