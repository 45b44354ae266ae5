#include <fmt/core.h>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels/scan/kernel.hpp"

namespace warpline {
namespace {

constexpr auto kScanOf = [](auto& item) -> auto& { return std::get<Scan>(item.problem); };

void lower_scan_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Scan& problem = kScanOf(item);
  problem.check();
  const auto& recipe = platform.recipe_named<ScanRecipe>(item.impl.empty() ? "chunked" : item.impl);
  lowered.memory_bytes = problem.token_bytes() + problem.state_bytes();
  add_scan_kernels(lowered.kernels, problem,
                   cold_share(lowered.memory_bytes, item.run.replay_copies, platform.gpu().l2),
                   recipe, platform.gpu());
  lowered.main = lowered.kernels.size() - 1;
  lowered.roofline = memory_roofline(lowered.memory_bytes, platform.gpu());
  lowered.impl = recipe.name;
}

std::string describe_scan(const Case& item) {
  const Scan& problem = kScanOf(item);
  return fmt::format("Mamba-2 scan{} of {} x {} tokens, {} of {}, state {}",
                     problem.pass == Pass::backward ? " backward" : "", problem.batch,
                     problem.seq_len, counted(problem.heads, "head"), problem.head_dim,
                     problem.state);
}

Gradient scan_gradient(const Case& item, DataType /*wide*/) {
  Gradient result{item, {}, kScanOf(item).token_bytes()};
  kScanOf(*result.input).pass = Pass::backward;
  return result;
}

}  // namespace

Operation scan_operation() {
  return {.name = "scan",
          .summary = "Predict Mamba-2's selective scan",
          .example = "--hw b200 --seq-len 8192 --heads 128 --head-dim 80 --groups 8",
          .blank = {Scan{}},
          .parameters = with_common_parameters(Schema<Case>().nest("", kScanOf, Scan::schema())),
          .prepare = prepare_impl<ScanRecipe>,
          .sizes =
              [](const Case& item) {
                const Scan& problem = kScanOf(item);
                return Counts{problem.batch, problem.seq_len, problem.heads, problem.head_dim};
              },
          .lower = lower_scan_case,
          .describe_problem = describe_scan,
          .category = always<Category::scan>,
          .gradient = scan_gradient};
}

}  // namespace warpline
