#pragma once

#include <algorithm>

#include "workloads/kernels/sparse_attention/problem.hpp"

namespace warpline {

/// The problem, checked. Attention is causal, and the queries are a sequence's last tokens.
struct SparseShape : SparseAttention {
  /// Throws InputError.
  explicit SparseShape(const SparseAttention& problem);

  [[nodiscard]] bool backward() const { return pass == Pass::backward; }
  /// Whether an engine would use its decode kernels, which divide a sequence's keys among SMs.
  [[nodiscard]] bool is_decode() const;
  /// Whether it is DeepSeek-V3.2's kind: single tokens are picked, and there is no window.
  [[nodiscard]] bool picks_tokens() const { return compression == 1 && block == 1 && window == 0; }
  [[nodiscard]] Count queries() const { return batch * q_len; }
  /// Heads that share their entries.
  [[nodiscard]] Count group() const { return heads / kv_heads; }

  /// Cache entries that the last query can pick from.
  [[nodiscard]] Count entries() const { return kv_len / compression; }
  /// How many entries the mean query can pick from, with each query's count capped at `most`.
  [[nodiscard]] double mean_entries(Count most) const;
  /// Entries and recent tokens that the mean query attends to, and that the last one does.
  [[nodiscard]] double mean_attended() const;
  [[nodiscard]] Count most_attended() const;
  /// A sequence's tokens that lie in some query's window.
  [[nodiscard]] Count recent_tokens() const {
    return window > 0 ? std::min(window + q_len - 1, kv_len) : 0;
  }

  [[nodiscard]] DataType cache_type() const { return kv_dtype.value_or(DataType::bf16); }
  /// Elements of one entry in the cache of one KV head, and their size as stored.
  [[nodiscard]] Count entry_elements() const {
    return head_dim + (values_in_keys ? 0 : v_head_dim);
  }
  [[nodiscard]] double entry_bytes() const;
  /// The size of one entry's indexer key, with its scales.
  [[nodiscard]] double index_key_bytes() const;
  /// All FP32 scores that the indexer writes: one for each KV head and block that a query sees.
  [[nodiscard]] double score_bytes() const;
};

}  // namespace warpline
