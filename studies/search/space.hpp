// The attention variants that a search may try, and which of them lie next to each other.
#pragma once

#include <cstddef>
#include <vector>

#include "workloads/kernels/attention/variant.hpp"

namespace warpline {

/// One setting's value, by its place in AttentionVariant's schema.
struct Choice {
  std::size_t setting = 0;
  Value value;
};

/// Whether the setting is a size that the kernel's plan can work out from the rest.
bool follows_from_rest(std::size_t setting);
/// Whether the setting shapes the tile loop, so that changing it alone often does not fit.
bool is_structural(std::size_t setting);

class SearchSpace {
 public:
  static constexpr std::size_t kMostValues = 64;  ///< of one setting

  /// The usual values of every setting.
  SearchSpace();

  /// Allows only these values, of which there is at least one.
  void restrict_to(std::size_t setting, std::vector<Value> values);

  /// The least that brings a recipe inside: `own`'s value of each restricted setting if that is
  /// allowed, and otherwise the first allowed.
  [[nodiscard]] VariantSettings entry(const VariantSettings& own) const;

  /// A way in that owes nothing to a recipe: the variant's own defaults, which any GPU can run.
  [[nodiscard]] VariantSettings plainest() const;

  /// The same variant, each change of one setting, and with `pairs` each change of two structural
  /// ones. A change brings what it needs with it, and is also tried with the sizes worked out anew.
  [[nodiscard]] std::vector<VariantSettings> neighbours(const VariantSettings& from,
                                                        bool pairs) const;

 private:
  struct Options {
    std::vector<Value> values;
    bool restricted = false;
  };

  [[nodiscard]] VariantSettings with(VariantSettings variant, const Choice& choice) const;
  [[nodiscard]] VariantSettings refitted(VariantSettings variant, std::size_t except) const;

  std::vector<Options> options_;
};

}  // namespace warpline
