#include <fmt/core.h>

#include "models/peaks.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels/linear_attention/lower.hpp"

namespace warpline {
namespace {

constexpr auto kLinearOf = [](auto& item) -> auto& {
  return std::get<LinearAttention>(item.problem);
};

/// The library that has every kernel on every GPU, and the one that engines prefer for prompts.
constexpr std::string_view kGeneralLibrary = "fla";
constexpr std::string_view kPromptLibrary = "flashinfer";

const LinearAttentionRecipe& linear_recipe(const Case& item, const LinearAttentionShape& shape,
                                           const Platform& platform) {
  const auto named = [&](std::string_view impl) {
    return &platform.recipe_named<LinearAttentionRecipe>(impl);
  };
  if (item.impl.empty()) {
    const auto* fused = named(kPromptLibrary);
    const bool suits = !shape.is_decode() && !shape.backward() && !fused->types.empty() &&
                       keeps_on_chip(shape.state_bytes() / real(shape.states()), platform.gpu());
    return suits ? *fused : *named(kGeneralLibrary);
  }
  const LinearAttentionRecipe& recipe = *named(item.impl);
  if (!recipe.types.empty() && !(recipe.fused && shape.backward())) return recipe;
  const std::string lacks =
      recipe.types.empty()
          ? fmt::format("kernels for {} instructions", name(platform.gpu().tensor.instruction))
          : "backward kernel";
  throw InputError(fmt::format("impl '{}' cannot run this on {}: it has no {}; {} can", recipe.name,
                               platform.name(), lacks, kGeneralLibrary),
                   "impl");
}

/// What no measurement covers in this problem; empty if it is of a measured kind.
std::string_view unmeasured_in(const LinearAttentionShape& shape, bool fused) {
  if (shape.backward()) return "the backward pass";
  if (shape.channel_decay) return "a decay for each channel (KDA)";
  if (shape.is_decode() && (fused || shape.seq_len > 1)) return "so few tokens of a sequence";
  return {};
}

void lower_linear_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const LinearAttentionShape shape(kLinearOf(item));
  const LinearAttentionRecipe& recipe = linear_recipe(item, shape, platform);
  const GpuSpec& gpu = platform.gpu();
  const LoweredRecurrence result =
      lower_linear_attention(lowered.kernels, shape, item.run.replay_copies, recipe, gpu);
  const bool updates = shape.is_decode() && !recipe.fused;
  lowered.main = result.main;
  lowered.memory_bytes = result.memory_bytes;
  lowered.roofline = memory_roofline(result.least_bytes, gpu);
  lowered.roofline.flop = shape.flop();
  if (updates) {
    lowered.roofline.pipe = Resource::fma;
    lowered.roofline.pipe_work = shape.flop() / real(2 * kWarpThreads);
  } else {
    lowered.roofline.pipe_work = shape.flop();
    lowered.roofline.peak_flops = peak_flops(gpu, DataType::bf16);
  }
  lowered.impl = recipe.name;
  lowered.regime = shape.backward() ? "backward" : updates ? "decode" : "prefill";
  lowered.plain = recipe.builtin && unmeasured_in(shape, recipe.fused).empty();
}

std::string describe_linear(const Case& item) {
  const LinearAttentionShape shape(kLinearOf(item));
  std::string text =
      fmt::format("{}{} of {} x {} tokens, {}", shape.channel_decay ? "KDA" : "Gated DeltaNet",
                  shape.backward() ? " backward" : "", shape.batch, shape.seq_len,
                  counted(shape.heads, "head"));
  if (shape.key_heads < shape.heads) text += fmt::format(" ({} of keys)", shape.key_heads);
  return fmt::format("{}, state {} x {}", text, shape.head_dim, shape.v_head_dim);
}

std::vector<std::string> linear_model_notes(const Case& item, const Lowered& /*lowered*/,
                                            const Platform& platform) {
  const LinearAttentionShape shape(kLinearOf(item));
  const std::string_view what = unmeasured_in(shape, linear_recipe(item, shape, platform).fused);
  if (what.empty()) return {};
  return {fmt::format(
      "No measurement of linear attention covers {}. Its delays are those of Gated DeltaNet's "
      "measured kernels.",
      what)};
}

std::vector<std::string> linear_notes(const Case& item, const Lowered& lowered,
                                      const Platform& platform) {
  std::vector<std::string> notes = linear_model_notes(item, lowered, platform);
  if (!linear_recipe(item, LinearAttentionShape(kLinearOf(item)), platform).fused) return notes;
  for (std::string& note :
       idle_sm_notes(lowered.kernels[lowered.main], kGeneralLibrary, platform.gpu()))
    notes.push_back(std::move(note));
  return notes;
}

/// Backward needs the inputs, and recomputes the states.
Gradient linear_gradient(const Case& item, DataType /*wide*/) {
  const LinearAttentionShape shape(kLinearOf(item));
  Gradient result{item, {}, shape.token_bytes() - shape.value_bytes()};
  kLinearOf(*result.input).pass = Pass::backward;
  if (item.impl == kPromptLibrary) result.input->impl.clear();
  return result;
}

}  // namespace

Operation linear_attention_operation() {
  return {.name = "linear_attention",
          .summary = "Predict the recurrence of Gated DeltaNet or KDA: prefill, decode or backward",
          .example = "--hw h100 --batch 4 --seq-len 8192 --heads 32 --key-heads 16",
          .blank = {LinearAttention{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kLinearOf, LinearAttention::schema())),
          .prepare = prepare_impl<LinearAttentionRecipe>,
          .sizes =
              [](const Case& item) {
                const LinearAttentionShape shape(kLinearOf(item));
                return Counts{shape.batch, shape.seq_len, shape.heads, shape.key_heads};
              },
          .lower = lower_linear_case,
          .describe_problem = describe_linear,
          .notes = linear_notes,
          .category = always<Category::scan>,
          .gradient = linear_gradient,
          .passed_on = linear_model_notes};
}

}  // namespace warpline
