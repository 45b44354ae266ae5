#include "workloads/plan/engine_kernels.hpp"

#include <fmt/core.h>

#include "models/tensor_core.hpp"
#include "workloads/kernels/collective/operation.hpp"
#include "workloads/kernels/experts/engine_choice.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/kernels/scan/engine_choice.hpp"

namespace warpline {
namespace {

/// Problem is a Gemm or an Experts.
template <class Problem>
void widen_if_lacking(Problem& problem, DataType wide, Plan& plan, const Platform& platform) {
  if (supports(platform.gpu(), problem.dtype)) return;
  const DataType stored = problem.weight_dtype.value_or(problem.dtype);
  plan.warn(fmt::format(
      "{} cannot multiply in {}, so the {} weights stay packed and are widened to {} in each "
      "kernel, as an engine would do",
      platform.name(), name(problem.dtype), name(stored), name(wide)));
  problem.weight_dtype = stored;
  problem.dtype = wide;
}

/// No attention kernel here reads a cache of a type that the GPU lacks, so the cache stays wide.
void widen_cache_if_lacking(Segment& segment, Plan& plan, const Platform& platform) {
  const DataType narrow = segment.types.attention;
  if (narrow != DataType::fp8 || supports(platform.gpu(), narrow)) return;
  const DataType wide = segment.types.attention = segment.types.wide;
  plan.warn(fmt::format("{} has no attention kernel for a cache in {}, so the cache is in {}",
                        platform.name(), name(narrow), name(wide)));
  for (Node& node : segment.graph) {
    auto& problem = node.item.problem;
    if (auto* attention = std::get_if<Attention>(&problem); attention && attention->kv_dtype)
      attention->kv_dtype = wide;
    if (auto* latent = std::get_if<MlaDecode>(&problem)) latent->kv_dtype = wide;
    if (auto* sparse = std::get_if<SparseAttention>(&problem)) sparse->kv_dtype.reset();
    if (node.kept.cache_scale_bytes == 0) node.kept.cache_type = wide;
  }
}

}  // namespace

void use_engine_kernels(Plan& plan, const Platform& platform, const NamedKernels& named) {
  for (Segment& segment : plan.segments) {
    widen_cache_if_lacking(segment, plan, platform);
    for (Node& node : segment.graph) {
      auto& problem = node.item.problem;
      if (auto* gemm = std::get_if<Gemm>(&problem)) {
        widen_if_lacking(*gemm, segment.types.wide, plan, platform);
        if (node.item.impl.empty() && gemm->dtype == DataType::fp8 && !gemm->weight_dtype)
          node.item.impl = named.fp8_gemm;
      } else if (auto* experts = std::get_if<Experts>(&problem)) {
        widen_if_lacking(*experts, segment.types.wide, plan, platform);
        experts->tuned = true;
        node.item = named.experts.empty()
                        ? at_place(node.name, [&] { return as_engine_runs(*experts, platform); })
                        : Case{*experts, "", named.experts};
      } else if (const auto* scan = std::get_if<Scan>(&problem)) {
        node.item = as_engine_runs(*scan, platform);
      } else if (auto* collective = std::get_if<Collective>(&problem)) {
        if (!supports(platform.gpu(), collective->norm_dtype))
          collective->norm_dtype = DataType::bf16;
        node.item = as_engine_runs(*collective, platform);
      }
    }
  }
}

void add_dependent_launch(Plan& plan, double share, const Platform& platform) {
  // Dependent launch came with thread-block clusters, in compute capability 9.0.
  if (platform.machine().max_cluster == 1) return;
  const auto hide = [share](OperationGraph& graph) {
    for (Node& node : graph) node.hidden_launch = share;
  };
  for (Segment& segment : plan.segments) {
    hide(segment.graph);
    if (!segment.draw) continue;
    segment.draw = [hide, inner = std::move(segment.draw)](Count sample) {
      Draw draw = inner(sample);
      hide(draw.nodes);
      return draw;
    };
  }
}

}  // namespace warpline
