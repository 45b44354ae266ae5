#include "workloads/kernels/sparse_attention/gather_plan.hpp"

#include <cmath>

#include "models/tensor_core.hpp"

namespace warpline {

DataType gather_math_type(const GatherRecipe& recipe, const SparseContext& context) {
  const DataType type = context.shape.cache_type();
  const bool widens = recipe.widening_instructions > 0 || !supports(context.gpu, type);
  return type == DataType::fp8 && widens ? DataType::bf16 : type;
}

double stored_entry_bytes(const GatherRecipe& recipe, const SparseContext& context) {
  return gather_math_type(recipe, context) == DataType::fp8 ? real(context.shape.entry_elements())
                                                            : context.shape.entry_bytes();
}

GatherPlan plan_gather(const GatherRecipe& recipe, const SparseContext& context) {
  constexpr double kMostGatherStages = 4;
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const double element = format_of(gather_math_type(recipe, context)).element_bytes;
  const auto room = real(gpu.smem.size - gpu.smem.reserved);
  GatherPlan plan{.rows = std::min(round_up(shape.group(), recipe.row_step), recipe.rows),
                  .entries = recipe.entries};
  // The queries may take half of shared memory, and the output half of the registers.
  const auto query_bytes = [&] { return real(plan.rows * shape.head_dim) * element; };
  while (plan.rows > recipe.row_step &&
         (query_bytes() > room / 2 || plan.rows * shape.v_head_dim > gpu.sm.registers / 2))
    plan.rows = round_up(plan.rows / 2, recipe.row_step);
  plan.row_tiles = ceil_div(shape.group(), plan.rows);

  const bool prompt = !shape.is_decode() && shape.picks_tokens();
  if (prompt) plan.row_tiles = round_up(plan.row_tiles, recipe.prompt_group);
  plan.heads = recipe.pads_queries ? plan.rows * plan.row_tiles * shape.kv_heads : shape.heads;
  const bool widens = shape.cache_type() != gather_math_type(recipe, context);
  const bool shares = recipe.prompt_group > 1 || (widens && recipe.overlap_softmax);
  if (shares && plan.row_tiles % 2 == 0 && gpu.sm.max_cluster > 1) plan.pair = 2;

  const auto stage_bytes = [&] { return real(plan.entries * shape.entry_elements()) * element; };
  while (plan.entries > 1 && query_bytes() + 2 * stage_bytes() > room) plan.entries /= 2;
  const double most = recipe.overlap_softmax ? kMostGatherStages : 2;
  plan.stages = std::clamp(std::floor((room - query_bytes()) / stage_bytes()), 1.0, most);
  plan.smem_bytes = query_bytes() + plan.stages * stage_bytes() + real(gpu.smem.reserved);

  const bool full = recipe.walks_all_slots && shape.picks_tokens();
  const Count longest = ceil_div(shape.most_attended(), plan.entries);
  const Count walked = full ? ceil_div(shape.topk, plan.entries) : longest;
  const double spare = (real(shape.most_attended()) - shape.mean_attended()) / real(plan.entries);
  plan.trips = larger(real(longest) - spare, 1);
  plan.empty_trips = full ? real(walked) - plan.trips : 0;
  plan.ctas = shape.queries() * shape.kv_heads * plan.row_tiles;
  if (shape.backward() || (recipe.prompt_kernel && !shape.is_decode())) return plan;

  // The slots are split until every SM has a CTA. Each part takes as long as the first.
  const Count parts = std::clamp<Count>(gpu.sm.count / plan.ctas, 1, walked);
  const Count each = std::max(ceil_div(walked, parts), recipe.split_trips);
  plan.parts = ceil_div(walked, each);
  plan.ctas *= plan.parts;
  if (plan.parts == 1) return plan;
  plan.trips = real(std::min(each, longest));
  plan.empty_trips = real(each) - plan.trips;
  return plan;
}

}  // namespace warpline
