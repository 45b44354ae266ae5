#include "workloads/kernels/attention/operation.hpp"

#include <fmt/core.h>

#include "sim/occupancy.hpp"
#include "workloads/kernels/attention/split_search.hpp"
#include "workloads/kernels/attention/tiled_kernel.hpp"
#include "workloads/kernels/rng/operation.hpp"

namespace warpline {
namespace {

/// The measurements' loop: three warm-ups and twenty timed replays.
constexpr Count kUsualReplays = 23;
constexpr Count kWorthSplitting = 16;  // fewest trips for which a note suggests a KV split

template <class CaseRef>
auto& settings_of(CaseRef& item) {
  auto* attention = std::get_if<Attention>(&item.problem);
  return attention != nullptr ? attention->variant : std::get<MlaDecode>(item.problem).variant;
}

const std::vector<DataType>& types_for(const AttentionRecipe& recipe, const AttentionShape& shape) {
  return shape.backward() ? recipe.backward_types : recipe.types;
}

bool can_run(const AttentionRecipe& recipe, const AttentionShape& shape) {
  return !recipe.types.empty() && contains(recipe.uses, shape.use) &&
         contains(types_for(recipe, shape), shape.type);
}

[[noreturn]] void refuse(const AttentionRecipe& recipe, const AttentionShape& shape,
                         const Platform& platform) {
  Names able;
  for (const std::string_view other : AttentionRecipe::family().shelf.names()) {
    if (can_run(platform.recipe_named<AttentionRecipe>(other), shape)) able.push_back(other);
  }
  const std::string reason =
      recipe.types.empty()
          ? fmt::format("kernels for {} instructions", name(platform.gpu().tensor.instruction))
      : contains(recipe.uses, shape.use)
          ? fmt::format("{} kernel for dtype '{}'", name(shape.use), name(shape.type))
          : fmt::format("{} kernel", name(shape.use));
  throw InputError(fmt::format("impl '{}' cannot run this on {}: it has no {}; {} can", recipe.name,
                               platform.name(), reason,
                               able.empty() ? "no built-in one" : join(able)));
}

void prepare_attention(const Case& item, Platform& platform) {
  platform.prepare_recipe<AttentionRecipe>(item.impl);
}

Counts attention_sizes(const Case& item) {
  const AttentionShape shape = attention_shape(item);
  return {shape.batch, shape.q_len, shape.kv_len, shape.heads, shape.kv_heads, shape.head_dim};
}

std::string_view regime_of(const AttentionShape& shape) {
  if (shape.backward()) return "backward";
  return shape.use == AttentionUse::decode || shape.latent() ? "decode" : "prefill";
}

/// Measurements cover whole prompts and single new tokens, as engines call the kernels.
bool is_measured_kind(const AttentionShape& shape) {
  if (shape.latent()) return shape.q_len == 1 && shape.head_dim == 576 && shape.v_head_dim == 512;
  return shape.varlen && shape.dropout.instructions.alu == 0 &&
         (shape.q_len == 1 || shape.q_len == shape.kv_len) && shape.head_dim == shape.v_head_dim;
}

AttentionShape shape_with_dropout(const Case& item, const Platform& platform) {
  AttentionShape shape = attention_shape(item);
  const auto* problem = std::get_if<Attention>(&item.problem);
  if (problem == nullptr) return shape;
  if (problem->dropout != AttentionDropout::none) {
    const RngRecipe& rng = rng_recipe(platform);
    shape.dropout = problem->dropout == AttentionDropout::fused
                        ? DropoutWork{rng.draw(problem->philox), 0, rng.fused_registers}
                        : DropoutWork{{.alu = rng.apply_instructions}, 1 / kBitsInByte};
  }
  if (problem->score_bias) {  // each score's bias is loaded, widened and added, like a stored mask
    shape.dropout.instructions.alu += 1;
    shape.dropout.instructions.fma += 1;
    shape.dropout.instructions.other += 1;
    shape.dropout.mask_bytes += shape.math_bytes() / real(shape.heads);
  }
  return shape;
}

/// Whether the model may choose a KV split although the recipe has no split rule. If `impl` is
/// given, whole prompts and single tokens stay unsplit, as that library was measured. No library
/// splits under dropout.
bool may_fill_sms(const Case& item, const AttentionShape& shape) {
  const bool extends = shape.q_len > 1 && shape.kv_len > shape.q_len;
  const auto* problem = std::get_if<Attention>(&item.problem);
  const bool has_dropout = problem != nullptr && problem->dropout != AttentionDropout::none;
  return (item.impl.empty() || extends) && !shape.backward() && !has_dropout &&
         leaves_split_open(settings_of(item));
}

void lower_attention_case(const Case& item, const Platform& platform, KernelChoice& choice,
                          Lowered& lowered) {
  const AttentionShape shape = shape_with_dropout(item, platform);
  const AttentionRecipe& recipe = attention_recipe(platform, item.impl, shape);
  const VariantSettings& settings = settings_of(item);
  const AttentionCall call{shape,
                           recipe,
                           platform.gpu(),
                           platform.machine(),
                           item.run.replay_copies,
                           leaves_split_open(settings)};
  if (!std::holds_alternative<AttentionVariant>(choice))
    choice = usual_variant(shape, settings, recipe, platform.gpu());
  auto& variant = std::get<AttentionVariant>(choice);
  LoweredAttention result = lower_variant(lowered.kernels, variant, call);
  const bool fills_sms = variant.split_kv == 0 && variant.split_rule == SplitRule::none &&
                         may_fill_sms(item, shape) &&
                         split_to_fill_sms(variant, lowered.kernels, result, settings, call);
  variant.split_kv = result.variant.split_kv;
  lowered.main = result.main;
  lowered.roofline = result.roofline;
  lowered.memory_bytes = result.memory_bytes;
  lowered.impl = recipe.name;
  lowered.dtype = shape.type;
  lowered.regime = regime_of(shape);
  lowered.mask = shape.window > 0 ? "window" : shape.causal ? "causal" : "full";
  lowered.head_dim = shape.head_dim;
  lowered.plain = recipe.builtin && settings.empty() && is_measured_kind(shape) && !fills_sms;
  lowered.spills = result.spills;
  lowered.mapping = result.variant;
}

/// Candidates for retuning: the library's variant for this GPU and, with `wide`, the current
/// variant with other KV splits.
std::vector<KernelChoice> attention_rivals(const Case& item, const Platform& platform,
                                           const KernelChoice& current, bool wide) {
  const AttentionShape shape = shape_with_dropout(item, platform);
  const AttentionRecipe& recipe = attention_recipe(platform, item.impl, shape);
  std::vector<KernelChoice> rivals{usual_variant(shape, settings_of(item), recipe, platform.gpu())};
  AttentionVariant variant = std::get<AttentionVariant>(current);
  const bool may_split = variant.split_rule == SplitRule::none
                             ? may_fill_sms(item, shape)
                             : !shape.backward() && leaves_split_open(settings_of(item));
  if (!wide || !may_split) return rivals;
  const Count kept = variant.split_kv;
  for (const Count parts :
       wave_filling_splits(variant, {shape, recipe, platform.gpu(), platform.machine()})) {
    variant.split_kv = parts;
    if (parts != kept) rivals.emplace_back(variant);
  }
  return rivals;
}

std::string describe_attention(const Case& item) {
  const AttentionShape shape = attention_shape(item);
  std::string text = fmt::format("{} {} x {} tokens, batch {}, ",
                                 shape.latent()     ? "MLA decode"
                                 : shape.backward() ? "Attention backward"
                                                    : "Attention",
                                 shape.q_len, shape.kv_len, shape.batch);
  text += counted(shape.heads, "head");
  if (shape.latent()) return fmt::format("{}, {} cache", text, name(shape.type));
  if (shape.group() > 1) text += fmt::format(" ({} KV)", shape.kv_heads);
  text += fmt::format(" of {}", shape.head_dim);
  if (shape.v_head_dim != shape.head_dim) text += fmt::format("/{}", shape.v_head_dim);
  text += fmt::format(", {}", name(shape.source));
  if (shape.type != shape.source) text += fmt::format(", {} cache", name(shape.type));
  if (shape.causal) text += ", causal";
  if (shape.window > 0) text += fmt::format(", window {}", shape.window);
  if (const AttentionDropout dropout = std::get<Attention>(item.problem).dropout;
      dropout != AttentionDropout::none) {
    text += fmt::format(", {} dropout", name(dropout));
  }
  if (std::get<Attention>(item.problem).score_bias) text += ", bias";
  return shape.write_kv ? text + ", cache write" : text;
}

std::string describe_attention_mapping(const Lowered& lowered, const Machine& machine) {
  const auto& variant = std::get<AttentionVariant>(lowered.mapping);
  const Kernel& kernel = lowered.kernels[lowered.main];
  std::string text = fmt::format("{} x {}, {:.3g} stages, {} softmax", variant.tile_m,
                                 variant.tile_n, variant.stages, name(variant.softmax));
  if (variant.overlap_softmax) text += ", overlapped";
  if (variant.cta_group > 1) text += ", CTA pairs";
  if (variant.emulated_exp > 0)
    text += fmt::format(", {:.3g}% emulated", kPercent * variant.emulated_exp);
  if (variant.split_kv > 1) text += fmt::format(", split-KV {}", variant.split_kv);
  const Occupancy fit = occupancy(kernel, machine);
  return fmt::format("{}; {} in {:.2f} waves of {} an SM", text, counted(kernel.ctas, "tile"),
                     real(kernel.ctas) / real(fit.wave), fit.ctas_per_sm);
}

std::vector<std::string> attention_notes(const Case& item, const Lowered& lowered,
                                         const Platform& platform) {
  const AttentionShape shape = shape_with_dropout(item, platform);
  const AttentionRecipe& recipe = attention_recipe(platform, item.impl, shape);
  const AttentionShape inner = kernel_shape(shape, recipe);
  const AttentionPlan plan = plan_attention(std::get<AttentionVariant>(lowered.mapping),
                                            {inner, recipe, platform.gpu(), platform.machine()});
  std::vector<std::string> notes;
  if (plan.spilled_bytes > 0) {
    notes.push_back(
        fmt::format("This variant spills {} of registers in each trip, which shows as L2 traffic.",
                    format_quantity(plan.spilled_bytes, Dimension::bytes, 3)));
  }
  const Count ctas = lowered.kernels[lowered.main].ctas;
  if (!shape.backward() && !may_fill_sms(item, shape) && plan.variant.split_kv == 1 &&
      2 * ctas <= platform.gpu().sm.count &&
      shape.visible_keys() >= kWorthSplitting * plan.variant.tile_n) {
    notes.push_back(fmt::format(
        "Only {} of {} SMs have a tile, and {} does not split the keys here. Try --split-kv {}.",
        ctas, platform.gpu().sm.count, recipe.name, platform.gpu().sm.count / ctas));
  }
  if (request_cost(plan, inner, platform.gpu().l2) > 1) {
    notes.emplace_back(
        "Rows of K and V are not whole 128-byte lines, so their loads take more of the L2 port. "
        "--head-step 64 pads them.");
  }
  if (widens_cache(shape, recipe)) {
    Case wide = item;
    std::get<MlaDecode>(wide.problem).kv_dtype = DataType::bf16;
    notes.push_back(fmt::format(
        "As SGLang calls it, the whole FP8 cache is first cast to BF16, so this takes {:.1f}x as "
        "long as with a BF16 cache. For a kernel that reads FP8, add --set "
        "{}widens_mla_cache=false.",
        predict(item, platform).estimate.seconds / predict(wide, platform).estimate.seconds,
        AttentionRecipe::family().prefix(recipe.name)));
  }
  return notes;
}

/// The backward kernel runs in 16 bits, and reads Q, K, V and the output again.
Gradient attention_gradient(const Case& item, DataType wide) {
  const AttentionShape shape = attention_shape(item);
  Gradient result{item, {}, shape.q_bytes() + shape.kv_bytes() + shape.output_bytes(), true};
  if (auto* attention = std::get_if<Attention>(&result.input->problem)) {
    attention->pass = Pass::backward;
    attention->dtype = wide;
  }
  return result;
}

template <class Problem>
Operation operation_for(std::string_view name, std::string_view summary, std::string_view example) {
  const auto problem_of = [](auto& item) -> auto& { return std::get<Problem>(item.problem); };
  return {
      .name = name,
      .summary = summary,
      .example = example,
      .blank = {.problem = Problem{}, .run = {.replays = kUsualReplays}},
      .parameters = with_common_parameters(Schema<Case>().nest("", problem_of, Problem::schema())),
      .chosen = chosen_columns<AttentionVariant>(),
      .prepare = prepare_attention,
      .sizes = attention_sizes,
      .lower = lower_as_library<lower_attention_case>,
      .describe_problem = describe_attention,
      .describe_mapping = describe_attention_mapping,
      .notes = attention_notes,
      .category = always<Category::attention>,
      .gradient = attention_gradient,
      .tuner = {lower_attention_case, attention_rivals}};
}

}  // namespace

const AttentionRecipe& attention_recipe(const Platform& platform, std::string_view impl,
                                        const AttentionShape& shape) {
  platform.require(shape.type, shape.type == shape.source ? "dtype" : "kv_dtype");
  if (!impl.empty()) {
    const auto& named = platform.recipe_named<AttentionRecipe>(impl);
    if (!can_run(named, shape)) refuse(named, shape, platform);
    return named;
  }
  if (shape.type == DataType::fp32) {
    throw InputError(
        "dtype must be bf16, fp16 or fp8 in attention, not 'fp32', unless impl is xformers");
  }
  for (const bool usual_only : {true, false}) {
    const auto* found = platform.find_recipe<AttentionRecipe>([&](const AttentionRecipe& recipe) {
      return recipe.builtin && (!usual_only || contains(recipe.default_for, shape.use)) &&
             can_run(recipe, shape);
    });
    if (found != nullptr) return *found;
  }
  throw InputError(fmt::format("no built-in recipe has a {} kernel for dtype '{}' on {}; give impl",
                               name(shape.use), name(shape.type), platform.name()));
}

bool is_attention(const Case& item) {
  return std::holds_alternative<Attention>(item.problem) ||
         std::holds_alternative<MlaDecode>(item.problem);
}

AttentionShape attention_shape(const Case& item) {
  const auto* attention = std::get_if<Attention>(&item.problem);
  return attention != nullptr ? AttentionShape(*attention)
                              : AttentionShape(std::get<MlaDecode>(item.problem));
}

VariantSettings& variant_settings(Case& item) { return settings_of(item); }

Operation attention_operation() {
  return operation_for<Attention>(
      "attention", "Predict fused attention: prefill, decode or backward",
      "--hw h100 --batch 4 --q-len 8192 --heads 32 --kv-heads 8 --head-dim 128 --causal");
}

Operation mla_decode_operation() {
  return operation_for<MlaDecode>("mla_decode",
                                  "Predict one decode step of absorbed multi-head latent attention",
                                  "--hw b200 --batch 64 --kv-len 8192 --heads 128");
}

}  // namespace warpline
