#include "workloads/training/framework.hpp"

namespace warpline {

const Choices& choices_of(Selective /*tag*/) {
  static const Choices choices{{"attention", "elementwise", "alternate"}};
  return choices;
}

const Choices& choices_of(StageCut /*tag*/) {
  static const Choices choices{{"layers", "weights"}};
  return choices;
}

const Schema<Framework>& Framework::schema() {
  using F = Framework;
  constexpr Rule kDelay = between(0, 100, Dimension::duration);
  static const auto schema =
      Schema<F>()
          .add("zero", &F::zero, "the default of train's zero", between(0, 3))
          .add("sp", &F::sp, "the default of train's sp")
          .add("attention_impl", &F::attention_impl, "the default attention library", automatic())
          .add("launch", &F::launch, "host time to launch one operation", kDelay)
          .add("transfer", &F::transfer, "further host time for a collective or a send", kDelay)
          .add("step", &F::step, "host time in each step, while the GPU idles", kDelay)
          .add("graphed", &F::graphed, "a CUDA graph launches each layer, but for routed experts")
          .add("runs_hot", &F::runs_hot,
               "the GPUs are hot, and the slowest sets the pace: see power.hot_loss and "
               "power.spread")
          .add("fuse_activation", &F::fuse_activation, "a gated activation is one kernel")
          .add("fuse_norm", &F::fuse_norm, "a norm is a tuned kernel, and not PyTorch's own")
          .add("fuse_qkv", &F::fuse_qkv,
               "attention reads Q, K and V where the projection wrote them, with no copies")
          .add("fuse_loss", &F::fuse_loss,
               "the loss is one kernel, with no FP32 copy of the logits")
          .add("fuse_accumulation", &F::fuse_accumulation,
               "a weight gradient's GEMM adds to the step's sum")
          .add("fuse_optimizer", &F::fuse_optimizer, "Adam is one kernel")
          .add("fuse_amax", &F::fuse_amax,
               "fp8: the kernel that writes a tensor also finds its largest value")
          .add("fuse_swizzle", &F::fuse_swizzle,
               "a cast writes its microscales in the order that the GEMM reads")
          .add("fuse_exchange", &F::fuse_exchange,
               "tokens reach their experts by DeepEP or the like, and not by NCCL's all-to-all")
          .add("clips", &F::clips, "gradients are clipped by their norm, and zeroed after the step")
          .add("autograd", &F::autograd,
               "each weight, the embedding too, has a dense 16-bit gradient in flight")
          .add("overlap_tensor_backward", &F::overlap_tensor_backward,
               "a column-split layer's transfers run beside its two gradient GEMMs")
          .add("overlap_tensor", &F::overlap_tensor,
               "with sp, the other tensor-parallel transfers alternate with their GEMMs (not in "
               "FP4)")
          .add("overlap_all_reduce", &F::overlap_all_reduce,
               "zero 0: gradients are reduced beside the last backward pass")
          .add("overlap_sharded", &F::overlap_sharded,
               "zero 1: the reduce-scatter of gradients overlaps the last backward pass, and the "
               "all-gather of weights the first forward pass")
          .add("overlap_sends", &F::overlap_sends,
               "an interleaved pipeline's sends run beside its compute")
          .add("prefetch_backward", &F::prefetch_backward,
               "zero 3: the backward pass gathers a layer beside the one before")
          .add("gradient_dtype", &F::gradient_dtype,
               "type in which the passes' gradients are summed")
          .add("reduce_dtype", &F::reduce_dtype, "type in which gradients travel")
          .add("gather_fp8", &F::gather_fp8, "fp8: weights are gathered as one byte each")
          .add("reduce_whole", &F::reduce_whole,
               "zero 1: gradients are all-reduced, and not reduce-scattered")
          .add("recompute_stops_early", &F::recompute_stops_early,
               "recomputation stops before a layer's last GEMM, whose result nothing saves")
          .add("selective", &F::selective, "what selective recomputation repeats")
          .add("stage_cut", &F::stage_cut,
               "whether a pipeline's chunks are balanced by their layers or by their weights")
          .add("allocator_slack", &F::allocator_slack,
               "memory that the allocator reserves beyond its tensors, as a share", between(0, 1))
          .add("runtime_memory", &F::runtime_memory, "memory of CUDA's context and NCCL's buffers",
               between(0, 1e15, Dimension::bytes));
  return schema;
}

}  // namespace warpline
