#include "workloads/kernels/attention/lower.hpp"

#include "models/peaks.hpp"
#include "workloads/kernels/attention/backward.hpp"
#include "workloads/kernels/attention/forward.hpp"
#include "workloads/kernels/attention/helper_kernels.hpp"
#include "workloads/kernels/attention/products.hpp"

namespace warpline {
namespace {

Roofline roofline_of(const AttentionShape& shape, DataType product_type, const GpuSpec& gpu) {
  double bytes = shape.q_bytes() + shape.kv_bytes() + shape.output_bytes();
  if (shape.backward()) {  // dO, and 16-bit gradients of the inputs
    bytes += shape.output_bytes() +
             (shape.q_bytes() + shape.kv_bytes()) * kHalfBytes / shape.element_bytes();
  }
  const double flop = shape.flop();
  return {.flop = flop,
          .pipe_work = pipe_work(flop, gpu.tensor, product_type),
          .bytes = bytes,
          .peak_flops = peak_flops(gpu, product_type),
          .peak_bytes = gpu.dram.bandwidth};
}

}  // namespace

bool widens_cache(const AttentionShape& shape, const AttentionRecipe& recipe) {
  return shape.latent() && recipe.widens_mla_cache && shape.type == DataType::fp8;
}

AttentionShape kernel_shape(AttentionShape shape, const AttentionRecipe& recipe) {
  if (widens_cache(shape, recipe)) shape.type = DataType::bf16;
  if (recipe.widening_instructions == 0 || shape.type != DataType::fp8) return shape;
  // When a whole prompt is prefilled, the kernel reads K and V in their input type. The FP8 cache
  // is only written.
  if (shape.write_kv && shape.q_len == shape.kv_len) shape.type = shape.source;
  shape.widens_tiles = shape.type != shape.source;
  return shape;
}

AttentionVariant usual_variant(const AttentionShape& shape, const VariantSettings& settings,
                               const AttentionRecipe& recipe, const GpuSpec& gpu) {
  AttentionVariant variant = recipe.variant_for(kernel_shape(shape, recipe), gpu);
  settings.lay_over(variant);
  return variant;
}

LoweredAttention lower_attention(Kernels& kernels, const AttentionShape& shape,
                                 const VariantSettings& settings, Count replay_copies,
                                 const AttentionRecipe& recipe, const GpuSpec& gpu,
                                 const Machine& machine) {
  return lower_variant(kernels, usual_variant(shape, settings, recipe, gpu),
                       {shape, recipe, gpu, machine, replay_copies});
}

LoweredAttention lower_variant(Kernels& kernels, const AttentionVariant& variant,
                               const AttentionCall& call) {
  const auto& [shape, recipe, gpu, machine, replay_copies, launches_by_rule] = call;
  const AttentionShape inner = kernel_shape(shape, recipe);
  LoweredAttention lowered{.roofline = roofline_of(widens_cache(shape, recipe) ? shape : inner,
                                                   tensor_core_type(inner.math_type()), gpu)};
  const double new_bytes =
      shape.write_kv ? shape.cache_elements(shape.q_len) * format_of(shape.source).element_bytes
                     : 0;
  const double wide_bytes = widens_cache(shape, recipe) ? inner.kv_bytes() : 0;
  lowered.memory_bytes = lowered.roofline.bytes + new_bytes + wide_bytes;
  const double cold = cold_share(lowered.memory_bytes, replay_copies, gpu.l2);

  const AttentionContext outer{shape, recipe, gpu, machine, cold};
  add_input_kernels(kernels, outer);
  if (wide_bytes > 0) add_cache_widening(kernels, outer);
  const double fresh = wide_bytes > 0   ? 1
                       : shape.write_kv ? real(shape.q_len) / real(shape.visible_keys())
                                        : 0;
  const double kv_cold = cold * (1 - fresh * (1 - miss_ratio(2 * inner.kv_bytes(), gpu.l2)));

  const AttentionContext context{inner, recipe, gpu, machine, cold, kv_cold};
  const AttentionPlan plan = plan_attention(variant, context);
  lowered.variant = plan.variant;
  lowered.spills = plan.spilled_bytes > 0;
  if (shape.backward()) {
    lowered.variant.split_kv = 1;
    add_backward_preparation(kernels, context);
    lowered.main = kernels.size();
    add_backward_kernel(kernels, plan, context);
    add_gradient_casts(kernels, context);
    start_cold(kernels, cold);
    return lowered;
  }

  const TileGrid whole = forward_grid(plan.variant, inner);
  Split split = choose_split(whole, plan.variant, context);
  if (launches_by_rule && variant.split_kv == 1 && variant.split_rule == SplitRule::even_shares) {
    AttentionVariant open = plan.variant;
    open.split_kv = 0;
    split.combines = choose_split(whole, open, context).combines;
  }
  const TileGrid grid = split_grid(whole, split.parts);
  lowered.variant.split_kv = split.parts;
  if (plan.variant.pack_heads) add_repacking(kernels, context);
  add_planning(kernels, context);
  lowered.main = kernels.size();
  if (const Count slices = value_slices(grid, context); slices > 1) {
    AttentionShape narrow = inner;
    narrow.v_head_dim = ceil_div(inner.v_head_dim, slices);
    narrow.heads *= slices;
    const AttentionContext sliced{narrow, recipe, gpu, machine, cold, kv_cold};
    TileGrid copies = grid;
    copies.heads *= slices;
    add_forward_kernel(kernels, copies, plan_attention(plan.variant, sliced), sliced);
  } else {
    add_forward_kernel(kernels, grid, plan, context);
  }
  if (split.combines) add_combine(kernels, grid, context);
  start_cold(kernels, cold);
  return lowered;
}

}  // namespace warpline
