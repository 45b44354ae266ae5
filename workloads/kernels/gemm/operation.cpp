#include "workloads/kernels/gemm/operation.hpp"

#include <fmt/core.h>

#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/lower.hpp"

namespace warpline {
namespace {

constexpr auto kGemmOf = [](auto& item) -> auto& { return std::get<Gemm>(item.problem); };

void prepare(const Case& item, Platform& platform) { platform.prepare_gemm_recipe(item.impl); }

void lower(const Case& item, const Platform& platform, Lowered& lowered) {
  const Gemm& gemm = kGemmOf(item);
  const GemmRecipe& recipe = platform.gemm_recipe(item.impl, gemm.dtype);
  const LoweredGemm result = lower_gemm(lowered.kernels, gemm, item.run.replay_copies, recipe,
                                        platform.gpu(), platform.machine());
  lowered.main = result.main;
  lowered.roofline = result.roofline;
  lowered.memory_bytes = result.memory_bytes;
  lowered.impl = recipe.name;
  lowered.dtype = gemm.dtype;
  lowered.plain = recipe.builtin && gemm.mapping == GemmMapping{} && gemm.batch == 1 &&
                  gemm.groups == 1 && gemm.group_m.size() <= 1;
  lowered.mapping = result.mapping;
}

std::string describe_problem(const Case& item) {
  const Gemm& gemm = kGemmOf(item);
  const GemmShape shape(gemm);
  std::string text = fmt::format("GEMM {} x {} x {} {}", shape.rows / gemm.batch, gemm.n, gemm.k,
                                 name(gemm.dtype));
  if (shape.products > gemm.batch) text += fmt::format(", {} groups", shape.products / gemm.batch);
  if (gemm.batch > 1) text += fmt::format(", batch {}", gemm.batch);
  if (gemm.quantize_input && format_of(gemm.dtype).quantized()) text += ", input quantised";
  return text;
}

std::string describe_mapping(const Lowered& lowered, const Machine& machine) {
  const auto& map = std::get<GemmMapping>(lowered.mapping);
  const Kernel& kernel = lowered.kernels[lowered.main];
  const std::string split = map.split_k > 1 ? fmt::format(", split-K {}", map.split_k) : "";
  return fmt::format("{} x {} x {}, cluster {} x {}, {} stages{}; {} tiles in {:.2f} waves",
                     map.tile_m, map.tile_n, map.tile_k, map.cluster_m, map.cluster_n, map.stages,
                     split, kernel.ctas, real(kernel.ctas) / real(occupancy(kernel, machine).wave));
}

std::vector<ChosenColumn> chosen_columns() {
  std::vector<ChosenColumn> columns;
  for (const auto& field : GemmMapping::schema().fields()) {
    columns.push_back({"used_" + field.name, [&field](const Lowered& lowered) {
                         return std::get<Count>(field.get(std::get<GemmMapping>(lowered.mapping)));
                       }});
  }
  return columns;
}

}  // namespace

Operation gemm_operation() {
  return {.name = "gemm",
          .summary = "Predict one matrix product, C[m,n] = A[m,k] x W[n,k]^T",
          .example = "--hw h100 --m 4096 --n 8192 --k 8192 --dtype fp8 --quantize-input",
          .blank = {Gemm{}},
          .parameters = with_common_parameters(Schema<Case>().nest("", kGemmOf, Gemm::schema())),
          .chosen = chosen_columns(),
          .prepare = prepare,
          .lower = lower,
          .describe_problem = describe_problem,
          .describe_mapping = describe_mapping};
}

}  // namespace warpline
