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
/// Whether the setting shapes the tile loop. Changing only one such setting often gives a variant
/// that does not fit. A variant's values of these settings are its "structure".
bool is_structural(std::size_t setting);

class SearchSpace {
 public:
  static constexpr std::size_t kMostValues = 64;  ///< of one setting

  /// The usual values of every setting.
  SearchSpace();

  /// Allows only these values, of which there is at least one.
  void restrict_to(std::size_t setting, std::vector<Value> values);

  /// The smallest change that brings a recipe into the space. Each restricted setting keeps its
  /// value in `own` if that is allowed, and otherwise takes the first allowed value.
  [[nodiscard]] VariantSettings entry(const VariantSettings& own) const;

  /// A starting point that needs no recipe: AttentionVariant's defaults, which any GPU can run.
  [[nodiscard]] VariantSettings plainest() const;

  /// `from` itself, every change of one setting and, with `pairs`, of two structural settings. A
  /// change also sets what it depends on, and is tried again with the derived sizes recomputed.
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
