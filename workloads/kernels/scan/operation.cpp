#include <fmt/core.h>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels/scan/library_kernels.hpp"

namespace warpline {
namespace {

constexpr auto kScanOf = [](auto& item) -> auto& { return std::get<Scan>(item.problem); };

const ScanRecipe& scan_recipe(const Case& item, const Platform& platform) {
  const auto& recipe = platform.recipe_named<ScanRecipe>(item.impl.empty() ? "chunked" : item.impl);
  if (!recipe.types.empty()) return recipe;
  throw InputError(
      fmt::format("impl '{}' cannot run this on {}: it has no kernels for {} instructions; chunked "
                  "and triton can",
                  recipe.name, platform.name(), name(platform.gpu().tensor.instruction)),
      "impl");
}

void lower_scan_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Scan& problem = kScanOf(item);
  problem.check();
  const ScanRecipe& recipe = scan_recipe(item, platform);
  lowered.memory_bytes = problem.token_bytes() + problem.state_bytes();
  if (recipe.form == ScanForm::streams) {
    add_scan_kernels(lowered.kernels, problem,
                     cold_share(lowered.memory_bytes, item.run.replay_copies, platform.gpu().l2),
                     recipe, platform.gpu());
  } else {
    add_library_scan(lowered.kernels, problem, item.run.replay_copies, recipe, platform);
    lowered.regime = problem.pass == Pass::backward ? "backward"
                     : is_state_update(problem)     ? "decode"
                                                    : "prefill";
    lowered.plain = recipe.builtin && walks_chunks(problem, recipe);
  }
  lowered.main = lowered.kernels.size() - 1;
  // An update also writes the state back, after each token.
  const bool updates =
      recipe.form == ScanForm::streams ? problem.seq_len == 1 : is_state_update(problem);
  const double rewritten = updates ? problem.state_bytes() * real(problem.seq_len) : 0;
  lowered.roofline = memory_roofline(lowered.memory_bytes + rewritten, platform.gpu());
  lowered.impl = recipe.name;
}

std::vector<std::string> scan_model_notes(const Case& item, const Lowered& /*lowered*/,
                                          const Platform& platform) {
  const ScanRecipe& recipe = scan_recipe(item, platform);
  if (recipe.form == ScanForm::streams || walks_chunks(kScanOf(item), recipe)) return {};
  return {
      "No measurement covers these kernels of the Mamba-2 scan. Their delays are those of Gated "
      "DeltaNet's measured Triton kernels."};
}

std::vector<std::string> scan_notes(const Case& item, const Lowered& lowered,
                                    const Platform& platform) {
  if (walks_chunks(kScanOf(item), scan_recipe(item, platform)))
    return idle_sm_notes(lowered.kernels[lowered.main], "triton", platform.gpu());
  return scan_model_notes(item, lowered, platform);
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
          .notes = scan_notes,
          .category = always<Category::scan>,
          .gradient = scan_gradient,
          .passed_on = scan_model_notes};
}

}  // namespace warpline
