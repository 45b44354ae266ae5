// Which measurements back a kernel's prediction, from studies/accuracy/kernels.csv. Evidence only
// labels a prediction, and never changes it. docs/accuracy.md gives the rules.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "studies/accuracy/sizes.hpp"
#include "studies/accuracy/traits.hpp"

namespace warpline {

/// The 10th and the 90th percentile of a measured time.
struct ErrorInterval {
  double low = 0;
  double high = 0;
};

/// One kind of case that was measured.
struct MeasuredError {
  std::string op;
  std::string hw;
  std::string impl;
  std::string dtype;
  std::string regime;
  std::string mask;
  Count head_dim = 0;
  Count rows = 0;   ///< of held-out shapes
  double mean = 0;  ///< mean absolute relative error, on held-out shapes

  std::string input_dtype;   ///< as Traits::input
  bool with_helper = false;  ///< as in Traits
  Count replay_copies = 0;
  Count replays = 0;
  std::vector<SizeRange> sizes;  ///< in the order of Traits::size_names
  /// The ratio of measured to predicted time, for each size_class() of the predicted time.
  std::array<ErrorInterval, kSizeClasses> ratios{};
};

std::span<const MeasuredError> measured_errors();

/// How a case differs from the nearest measured kind, on the same GPU and recipe.
struct Differences {
  bool regime = false;
  bool dtype = false;
  bool head_dim = false;
  bool mask = false;
  bool input = false;
  bool helper = false;
  bool variant = false;  ///< a mapping, an option or an alignment that was never measured
  bool sizes = false;
  bool unread = false;  ///< as Case::is_partly_read
  bool sustained = false;
  bool locked_clock = false;
  bool longer_loop = false;  ///< the GPU is under load for more calls
  bool cache = false;        ///< L2 keeps another share of the operands

  bool operator==(const Differences&) const = default;
};

struct Evidence {
  /// The measured error for this operation and recipe, in this type if possible, on the built-in
  /// GPU that the platform starts from.
  const MeasuredError* nearest = nullptr;
  /// The GPU is unchanged, and the case matches the nearest measured kind in every respect.
  bool applies = false;
  /// The GPU is unchanged, and the same kernel was measured at about these sizes. The mask, the
  /// head size, the helper kernel (see Traits) and the run conditions may differ.
  bool is_near = false;
  Differences differences;
  Traits traits;  ///< of the case

  /// In seconds; nothing unless is_near.
  [[nodiscard]] std::optional<ErrorInterval> interval(double predicted_seconds) const;
};

Evidence evidence_for(const Case& item, const Lowered& lowered, const Platform& platform);

}  // namespace warpline
