// Four ways to run a block with attention dropout, each as an operation graph.
#pragma once

#include "studies/models/block.hpp"
#include "workloads/plan/corun.hpp"

namespace warpline {

/// Where the backward pass gets a stored mask from.
enum class BackwardMask : std::uint8_t { regenerate, reread };
const Choices& choices_of(BackwardMask);

/// Each field's meaning is in dropout.cpp.
struct DropoutRequest {
  ModelRun run;
  Count heads = 0;
  bool causal = false;
  Philox philox;
  bool training = false;
  BackwardMask backward_mask = BackwardMask::regenerate;
  std::optional<Count> carve_out;
  double mask_memory = 0;

  static const Schema<DropoutRequest>& schema();
};

/// Operations in turn, on one of so many chunks.
struct InTurn {
  OperationGraph graph;
  Timeline timeline;
  double chunks = 1;

  [[nodiscard]] double seconds() const { return chunks * timeline.seconds; }
};

/// Times are one block's, over all chunks.
struct DropoutResult {
  Block block;
  InTurn none;
  InTurn sequential;
  InTurn fused;
  double overlap_seconds = 0;

  double rng_seconds = 0;      ///< alone
  double exposed_seconds = 0;  ///< for which attention waits, and only the generator runs
  /// Over the same work alone, or with no dropout. The generator's is for the part that is hidden,
  /// and 0 if none is.
  double gemm_slowdown = 1;
  double rng_slowdown = 1;
  double stored_attention_slowdown = 1;
  double fused_attention_slowdown = 1;
  std::string_view contended;  ///< what the longest GEMM loses most to

  Count carve_out = 0;
  Corun overlap;  ///< of one chunk
  Count chunks = 1;
  double mask_bytes = 0;  ///< of one block
  double held_bytes = 0;  ///< at once: a chunk's, or every block's if backward reads them again
  bool mask_fits = true;

  /// "sequential", "fused" or "overlap": the fastest whose mask fits.
  [[nodiscard]] std::string_view recommendation() const;
};

/// Throws InputError.
DropoutResult predict_dropout(const Model& model, const DropoutRequest& request,
                              const Platform& platform);

}  // namespace warpline
