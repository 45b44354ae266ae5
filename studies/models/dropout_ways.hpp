// Times one block under each way of generating attention's dropout mask.
#pragma once

#include "studies/models/block_request.hpp"
#include "workloads/plan/corun.hpp"
#include "workloads/plan/dropout.hpp"
#include "workloads/plan/schedule.hpp"

namespace warpline {

/// Where the backward pass gets a stored mask from.
enum class BackwardMask : std::uint8_t { regenerate, reread };
const Choices& choices_of(BackwardMask);

struct DropoutRequest {
  ModelRun run;
  Count heads = 0;  ///< above 0, the model's widths are scaled to this many heads
  bool causal = false;
  Philox philox;
  bool training = false;  ///< include the backward pass
  BackwardMask backward_mask = BackwardMask::regenerate;
  std::optional<Count> carve_out;  ///< CTAs of the generator on each SM; by default the best count
  double mask_memory = 0;          ///< most bytes of masks; 0 for an eighth of DRAM

  static const Schema<DropoutRequest>& schema();
};

/// Times are one block's, over all chunks.
struct DropoutFigures {
  double rng_seconds = 0;                ///< of the generator alone
  double exposed_seconds = 0;            ///< while attention waits and only the RNG kernel runs
  double gemm_slowdown = 1;              ///< in the overlap, against the GEMMs alone
  double rng_slowdown = 1;               ///< of the generator's hidden part; 0 if none is hidden
  double stored_attention_slowdown = 1;  ///< against attention with no dropout
  double fused_attention_slowdown = 1;   ///< against attention with no dropout
  std::string_view contended;            ///< the longest GEMM's most contended resource
  Count carve_out = 0;
  Corun overlap;  ///< of one chunk
  Count chunks = 1;
  double mask_bytes = 0;  ///< of one block
  double held_bytes = 0;  ///< held at once: one chunk's, or all blocks' if backward rereads
  bool mask_fits = true;
};

struct DropoutComparison : DropoutFigures {
  struct Way {
    Plan plan;  ///< one segment, which runs once for each chunk
    Cost cost;
  };
  LayerKind kind;
  LayerTypes types;
  std::array<Way, kCountOf<DropoutWay>> ways;

  [[nodiscard]] const Way& operator[](DropoutWay way) const {
    return ways[static_cast<std::size_t>(way)];
  }
  [[nodiscard]] double seconds(DropoutWay way) const { return (*this)[way].cost.seconds; }
};

/// The fastest way whose mask fits, given the seconds of each.
DropoutWay best_way(double sequential, double fused, double overlap, bool mask_fits);

/// The request's model, scaled to its `heads`.
Model scaled_model(Model model, const DropoutRequest& request);

/// Throws InputError.
DropoutComparison compare_dropout(const Model& model, const DropoutRequest& request,
                                  const Platform& platform);

}  // namespace warpline
