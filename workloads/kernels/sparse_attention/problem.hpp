// Attention over the few keys that a cheap indexer picks for each query.
#pragma once

#include <optional>

#include "models/data_type.hpp"
#include "workloads/kernels/attention/problem.hpp"

namespace warpline {

enum class SparsePart : std::uint8_t {
  indexer,    ///< scores every earlier entry for each query
  select,     ///< keeps each query's best `topk`
  attention,  ///< attends to only those entries
  module,     ///< all three, between the projections of DeepSeek-V3.2's attention layer
};
const Choices& choices_of(SparsePart);

struct SparseAttention {
  SparsePart part = SparsePart::attention;
  Count batch = 1;
  Count q_len = 1;
  Count kv_len = 0;  ///< tokens of a sequence, the new ones included
  Count heads = 0;
  Count index_heads = 64;
  Count index_dim = 128;
  Count topk = 2048;                 ///< entries that a query attends to
  DataType dtype = DataType::bf16;   ///< of the module's projections
  std::optional<DataType> kv_dtype;  ///< of the cache; by default 16-bit
  Count hidden = 7168;               ///< of the module
  Count q_rank = 1536;               ///< of the module
  Count head_dim = 576;              ///< of a query and a key
  Count v_head_dim = 512;
  bool values_in_keys = true;  ///< a value is a part of its key's entry, as in MLA
  Count kv_heads = 1;          ///< groups of heads, each with its own entries and selection
  Count compression = 1;       ///< tokens that are pooled into one entry
  Count window = 0;            ///< recent tokens that a query attends to as well
  Count block = 1;             ///< neighbouring entries that are picked together
  DataType index_dtype = DataType::fp8;
  Pass pass = Pass::forward;

  static const Schema<SparseAttention>& schema();
};

}  // namespace warpline
