// One collective over a group of GPUs, as the user states it.
#pragma once

#include <optional>

#include "base/amounts.hpp"
#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

enum class CollectiveKind : std::uint8_t { all_reduce, all_gather, reduce_scatter, all_to_all };
const Choices& choices_of(CollectiveKind);

enum class Algorithm : std::uint8_t {
  ring,
  tree,       ///< a chain within each domain, and a double binary tree between domains
  in_switch,  ///< NVLink's switches sum and broadcast, with such a tree between domains
  pairwise,   ///< a send and a receive for each peer
  one_shot,   ///< every GPU stores straight into all of its peers
  two_shot,   ///< an all-reduce as a one-shot reduce-scatter and a one-shot all-gather
  count_
};
const Choices& choices_of(Algorithm);

/// How a receiver learns that data has come: from a flag in each 8 or 128 bytes, or after a fence.
enum class Protocol : std::uint8_t { ll, ll128, simple, count_ };
const Choices& choices_of(Protocol);

/// In a request, what is unset is left to the recipe.
struct CollectiveMapping {
  std::optional<Algorithm> algorithm;
  std::optional<Protocol> protocol;
  Count channels = 0;
  /// The most GPUs that the algorithm treats as one domain; 0 for the hardware's domain. Only
  /// retuning sets it.
  Count domain = 0;

  bool operator==(const CollectiveMapping&) const = default;
  static const Schema<CollectiveMapping>& schema();
};

/// One NCCL-style collective. What `mapping` leaves unset, the recipe chooses.
struct Collective {
  CollectiveKind kind = CollectiveKind::all_reduce;
  Count gpus = 0;
  Count bytes = 0;  ///< one GPU's larger buffer, as nccl-tests counts it
  CollectiveMapping mapping;
  Count stride = 1;  ///< the group is every stride-th GPU
  /// Above 0, an all-reduce also adds the residual and normalises rows of this many elements.
  Count norm_width = 0;
  DataType norm_dtype = DataType::bf16;  ///< to which the normalised rows are cast

  /// Steps of a ring, in each of which a GPU passes on 1 / gpus of the bytes.
  [[nodiscard]] Count ring_steps() const {
    return (kind == CollectiveKind::all_reduce ? 2 : 1) * (gpus - 1);
  }

  static const Schema<Collective>& schema();
};

}  // namespace warpline
