// Scores attention variants on a set of shapes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/case_table.hpp"

namespace warpline {

/// The smallest speed-up for which a change is made.
inline constexpr double kLeastGain = 1.001;

struct ScoredVariant {
  VariantSettings settings;  ///< overrides of each shape's recipe
  /// The values that the kernels ran with. Where shapes disagree, the one in `settings`, if any.
  VariantSettings used;
  double seconds = 0;       ///< geometric mean
  Amounts<Limiter> shares;  ///< of a shape's time, on average
  double joules = 0;        ///< geometric mean
};

class Scorer {
 public:
  /// Throws InputError if no variant could run the shape.
  static void check(const BoundCase& shape);

  /// There is at least one shape, and each passes check().
  explicit Scorer(std::vector<BoundCase> shapes);

  /// Returns nothing if the variant cannot run one of the shapes.
  std::optional<ScoredVariant> score(const VariantSettings& settings);

  [[nodiscard]] const std::vector<BoundCase>& shapes() const { return shapes_; }
  /// The recipes that the shapes start from.
  [[nodiscard]] const std::vector<std::string>& recipes() const { return recipes_; }
  /// Why the last variant that could not run was refused.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  std::vector<BoundCase> shapes_;
  std::vector<std::string> recipes_;
  std::string refusal_;
};

}  // namespace warpline
