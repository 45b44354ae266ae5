#include "workloads/kernels/rng/operation.hpp"

#include <fmt/core.h>

#include "models/memory.hpp"
#include "models/peaks.hpp"

namespace warpline {
namespace {

constexpr auto kRngOf = [](auto& item) -> auto& { return std::get<Rng>(item.problem); };

Schema<Rng> rng_schema() {
  return Schema<Rng>()
      .add("batch", &Rng::batch, "sequences", kLength)
      .add("q_len", &Rng::q_len, "queries of a sequence", required(kLength))
      .add("kv_len", &Rng::kv_len, "keys of a sequence (default q_len)", automatic(kLength))
      .add("heads", &Rng::heads, "query heads", required(between(1, 65536)))
      .add("causal", &Rng::causal, "no bits are made for later keys")
      .add("window", &Rng::window,
           "sliding window in tokens, outside which no bits are made; 0 for none",
           between(0, kLength.max))
      .nest("", &Rng::philox, Philox::schema());
}

void lower_rng_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Rng& problem = kRngOf(item);
  const RngRecipe& recipe = rng_recipe(platform, item.impl);
  const GpuSpec& gpu = platform.gpu();
  const double elements = mask_elements(problem, recipe);
  const double bytes = elements / kBitsInByte;
  add_mask_kernel(lowered.kernels, elements, problem.philox,
                  cold_share(bytes, item.run.replay_copies, gpu.l2), recipe, gpu);
  lowered.roofline = memory_roofline(bytes, gpu);
  lowered.memory_bytes = bytes;
  lowered.impl = recipe.name;
}

std::string describe_rng(const Case& item) {
  const Rng& problem = kRngOf(item);
  std::string text = fmt::format("Dropout mask for {} x {} scores, batch {}, {}", problem.q_len,
                                 problem.kv_len > 0 ? problem.kv_len : problem.q_len, problem.batch,
                                 counted(problem.heads, "head"));
  if (problem.causal) text += ", causal";
  if (problem.window > 0) text += fmt::format(", window {}", problem.window);
  return fmt::format("{}: Philox4x32 with {} and {} bits an element", text,
                     counted(problem.philox.rounds, "round"), problem.philox.bits);
}

std::vector<std::string> rng_notes(const Case& /*item*/, const Lowered& lowered,
                                   const Platform& /*platform*/) {
  return {"The mask takes " + format_quantity(lowered.memory_bytes, Dimension::bytes, 4) + "."};
}

}  // namespace

const RngRecipe& rng_recipe(const Platform& platform, std::string_view impl) {
  return platform.recipe_named<RngRecipe>(impl.empty() ? "philox" : impl);
}

Operation rng_operation() {
  return {.name = "rng",
          .summary = "Predict a kernel that writes attention's dropout mask, one bit a score",
          .example = "--hw h100 --q-len 8192 --heads 64 --rounds 10 --bits 16",
          .blank = {Rng{}},
          .parameters = with_common_parameters(Schema<Case>().nest("", kRngOf, rng_schema())),
          .prepare = prepare_impl<RngRecipe>,
          .sizes =
              [](const Case& item) {
                const Rng& problem = kRngOf(item);
                return Counts{problem.batch, problem.q_len, problem.kv_len, problem.heads};
              },
          .lower = lower_rng_case,
          .describe_problem = describe_rng,
          .notes = rng_notes,
          .category = always<Category::rng>,
          .passed_on = no_notes};
}

}  // namespace warpline
