// A training framework, as a file of switches: what it fuses, what it overlaps, and what its host
// code costs. The files are in workloads/recipes/framework.
#pragma once

#include "models/data_type.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

/// What a framework recomputes when it is asked to do so selectively.
enum class Selective : std::uint8_t {
  attention,    ///< the core of attention, so that an unfused one keeps no scores
  elementwise,  ///< the norms and the activations
  alternate,    ///< all but attention and every other GEMM
};
const Choices& choices_of(Selective);

/// How layers are divided among a pipeline's chunks.
enum class StageCut : std::uint8_t {
  layers,   ///< equal counts; the chunks with the head and the embedding are first to get fewer
  weights,  ///< about equal parameter counts, including the head but not the embedding
};
const Choices& choices_of(StageCut);

/// The name of the framework with no costs of its own, which is the default.
inline constexpr std::string_view kIdealFramework = "ideal";

struct Framework {
  std::string name;
  bool builtin = false;

  // The defaults of `train`'s parameters.
  Count zero = 1;
  bool sp = false;
  std::string attention_impl;

  // Host seconds.
  double launch = 0;     ///< for each operation
  double transfer = 0;   ///< extra, for each collective or send
  double step = 0;       ///< in each step, with the GPU idle
  bool graphed = false;  ///< CUDA graphs: one launch for a layer, apart from its MoE block

  /// The job runs for long enough to heat its GPUs, and each step waits for the slowest of them.
  bool runs_hot = false;

  bool fuse_activation = true;
  bool fuse_norm = true;  ///< a norm is a tuned kernel, and not PyTorch's own
  bool fuse_qkv = true;   ///< attention reads its operands where the projection wrote them
  bool fuse_loss = true;
  bool fuse_accumulation = true;  ///< a weight gradient's GEMM adds to the step's sum
  bool fuse_optimizer = true;
  bool fuse_amax = true;      ///< FP8: the kernel that writes a tensor also finds its amax
  bool fuse_swizzle = true;   ///< a cast writes block scales in the order that the GEMM reads
  bool fuse_exchange = true;  ///< experts' tokens travel by DeepEP or the like, and not by NCCL
  bool clips = false;         ///< gradients are clipped by their norm, and zeroed for the next step
  bool autograd = false;      ///< each weight has a 16-bit gradient in flight, the embedding too

  bool overlap_tensor_backward = false;  ///< column-parallel transfers overlap dgrad and wgrad
  bool overlap_tensor = false;           ///< the other TP transfers overlap their GEMMs, in pieces
  bool overlap_all_reduce = true;        ///< of the gradients, with `zero` 0
  bool overlap_sharded = true;           ///< the reduction and the gather, with `zero` 1
  bool overlap_sends = false;            ///< between the stages of an interleaved pipeline
  bool prefetch_backward = true;  ///< `zero` 3: a layer's gather overlaps the previous backward

  DataType gradient_dtype = DataType::fp32;  ///< in which micro-batches' gradients are summed
  DataType reduce_dtype = DataType::fp32;    ///< in which gradients are reduced
  bool gather_fp8 = false;                   ///< weights in `fp8` travel as one byte each
  bool reduce_whole = false;  ///< with `zero` 1, gradients are all-reduced and not scattered

  bool recompute_stops_early = false;  ///< skips a layer's last GEMM, whose output is not saved
  Selective selective = Selective::attention;
  StageCut stage_cut = StageCut::layers;
  double allocator_slack = 0;  ///< what the allocator reserves beyond its tensors, as a share
  double runtime_memory = 0;   ///< bytes of CUDA's context and NCCL's buffers

  static const Schema<Framework>& schema();
  static const RecipeFamily& family() { return recipe_family("framework", "framework"); }
  static Framework load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<Framework>(reference, gpu);
  }
};

}  // namespace warpline
