#include "workloads/kernels/attention/recipe.hpp"

#include <algorithm>

namespace warpline {

namespace {

constexpr std::string_view kRulesPrefix = "variants.";
constexpr Rule kInstructions = between(0, 1e4);

Schema<CopyRecipe> copy_schema() {
  return Schema<CopyRecipe>()
      .add("threads", &CopyRecipe::threads, "threads in a CTA", between(32, 1024))
      .add("vector", &CopyRecipe::vector, "elements per thread", between(1, 1024))
      .add("instructions", &CopyRecipe::instructions, "thread instructions for an element",
           kInstructions)
      .add("latency", &CopyRecipe::latency, "serial instructions in a thread", kCycles);
}

const Schema<VariantRule>& rule_schema() {
  using R = VariantRule;
  static const auto schema =
      Schema<R>()
          .add("when", &R::when, "")
          .add("unless", &R::unless, "")
          .add("min_head_dim", &R::min_head_dim, "")
          .add("max_head_dim", &R::max_head_dim, "")
          .add("max_v_head_dim", &R::max_v_head_dim, "")
          .add("min_rows", &R::min_rows, "")
          .add("max_rows", &R::max_rows, "")
          .add("min_exp_rate", &R::min_exp_rate, "", between(0, 1e6, Dimension::ops_per_cycle))
          .add("max_smem", &R::max_smem, "", between(0, 1e12, Dimension::bytes))
          .add("source", &R::source, "")
          .nest("", &R::settings, VariantSettings::schema());
  return schema;
}

bool has(const AttentionShape& shape, Trait trait) {
  switch (trait) {
    case Trait::causal:
      return shape.causal;
    case Trait::windowed:
      return shape.window > 0;
    case Trait::varlen:
      return shape.varlen;
    case Trait::paged:
      return shape.use != AttentionUse::prefill && !shape.backward();
    case Trait::decode:
      return shape.use == AttentionUse::decode || shape.latent();
    case Trait::mla:
      return shape.latent();
    case Trait::backward:
      return shape.backward();
    case Trait::fp8:
      return shape.type == DataType::fp8;
    case Trait::window_asked:
      return shape.asks_window;
    case Trait::grouped:
      break;
  }
  return shape.group() > 1;
}

bool holds(const VariantRule& rule, const AttentionShape& shape, const GpuSpec& gpu) {
  const auto is_present = [&](Trait trait) { return has(shape, trait); };
  const Count width = std::max(shape.head_dim, shape.v_head_dim);
  const Count rows = shape.q_len * shape.group();
  return width >= rule.min_head_dim && width <= rule.max_head_dim &&
         shape.v_head_dim <= rule.max_v_head_dim && rows >= rule.min_rows &&
         rows <= rule.max_rows && gpu.sm.exp_rate >= rule.min_exp_rate &&
         gpu.smem.size <= rule.max_smem && std::ranges::all_of(rule.when, is_present) &&
         std::ranges::none_of(rule.unless, is_present);
}

void check_known(std::string_view key, const Entry& entry) {
  if (key == "inherits" || AttentionRecipe::schema().find(key) != nullptr) return;
  Names names = AttentionRecipe::schema().names();
  for (const std::string_view name : AttentionVariant::schema().names()) names.push_back(name);
  if (!contains(names, key)) throw InputError(entry.place + ": " + unknown("key", key, names));
}

/// A file's top-level variant settings form a rule that always holds. The order is: inherited
/// rules, that rule, and then the file's [[variants]].
void read_layer(const Layer& layer, AttentionRecipe& recipe, GpuFile& gpu) {
  const std::size_t general = recipe.rules.size();
  recipe.rules.emplace_back();
  std::string_view table;
  VariantRule unused;
  for (const Entry& entry : layer.entries) {
    const auto [key, applies] = section_key(entry, gpu.spec);
    if (key.starts_with(kRulesPrefix)) {
      const std::string_view own_table =
          std::string_view(entry.key).substr(0, entry.key.rfind('.'));
      if (applies && own_table != table) recipe.rules.emplace_back();
      table = own_table;
      apply_entry(rule_schema(), applies ? recipe.rules.back() : unused,
                  key.substr(key.rfind('.') + 1), entry);
    } else if (VariantSettings::schema().find(key) != nullptr) {
      apply_entry(rule_schema(), applies ? recipe.rules[general] : unused, key, entry);
    } else {
      check_known(key, entry);
      if (applies) set_constant(recipe, key, entry, gpu);
    }
  }
  set_gpu_constants(recipe, layer, gpu);
}

}  // namespace

const Choices& choices_of(Trait /*tag*/) {
  static const Choices choices{{"causal", "windowed", "varlen", "paged", "decode", "mla",
                                "backward", "fp8", "grouped", "window_asked"}};
  return choices;
}

AttentionVariant AttentionRecipe::variant_for(const AttentionShape& shape,
                                              const GpuSpec& gpu) const {
  AttentionVariant variant;
  for (const VariantRule& rule : rules) {
    if (holds(rule, shape, gpu)) rule.settings.lay_over(variant);
  }
  return variant;
}

const Schema<AttentionRecipe>& AttentionRecipe::schema() {
  using R = AttentionRecipe;
  static const auto schema =
      Schema<R>()
          .add("types", &R::types, "types that the library has forward kernels for")
          .add("backward_types", &R::backward_types, "types that it has backward kernels for")
          .add("uses", &R::uses, "uses that the library has kernels for")
          .add("default_for", &R::default_for, "uses for which this recipe is the default")
          .add("packed_math", &R::packed_math,
               "one instruction does two FMAs, or takes the largest of three")
          .add("working_registers", &R::working_registers, "a thread's registers besides its tiles",
               between(0, 1024))
          .add("tensor_activity", &R::tensor_activity, "MMA energy relative to a GEMM's",
               between(0, 100))
          .add("score_instructions", &R::score_instructions,
               "move and address instructions per score", kInstructions)
          .add("mask_instructions", &R::mask_instructions,
               "instructions per score of a partly masked tile", kInstructions)
          .add("copy_instructions", &R::copy_instructions,
               "instructions per 16 bytes copied without TMA", kInstructions)
          .add("fp8_copy_instructions", &R::fp8_copy_instructions,
               "extra instructions per 16 bytes to transpose an FP8 V", kInstructions)
          .add("setup", &R::setup, "delay before the kernel's first load", kCycles)
          .add("setup_has_launch", &R::setup_has_launch,
               "setup includes the time to launch a CTA, so launch.kernel is not charged again")
          .add("tile", &R::tile, "delay to find a tile, and fill and drain its pipeline", kCycles)
          .add("trip", &R::trip, "barrier and row-reduction delay per loop trip", kCycles)
          .add("epilogue", &R::epilogue, "delay for a warpgroup to drain 128 accumulators", kCycles)
          .add("ragged_store", &R::ragged_store,
               "extra delay per 128 varlen outputs, which are stored without TMA", kCycles)
          .add("vote", &R::vote, "delay of a warp's vote on a conditional rescale", kCycles)
          .add("fence", &R::fence, "delay of the blocking fence after a rescale", kCycles)
          .add("backward_tile", &R::backward_tile, "backward kernel's delay per tile", kCycles)
          .add("backward_trip", &R::backward_trip, "backward kernel's delay per loop trip", kCycles)
          .add("max_split_kv", &R::max_split_kv, "most KV splits", between(1, 4096))
          .add("split_trips", &R::split_trips, "loop trips up to which KV is not split",
               between(1, 1e6))
          .add("max_split_v", &R::max_split_v,
               "most CTAs that share an MLA tile's output columns, while SMs are idle",
               between(1, 16))
          .add("fused_combine", &R::fused_combine,
               "a tile's last CTA sums the KV splits, with no extra kernel")
          .add("combine_unroll", &R::combine_unroll, "KV splits in flight per thread while summing",
               between(0.1, 1024))
          .add("combine_latency", &R::combine_latency, "delay of summing the KV splits", kCycles)
          .add("planning", &R::planning,
               "delay of a one-CTA kernel that plans the tiles; 0 for none", kCycles)
          .add("sequence_planning", &R::sequence_planning,
               "delay that each sequence adds to the planning kernel", kCycles)
          .add("repack_kernels", &R::repack_kernels,
               "copies of Q and O that packing several KV heads' queries takes", between(0, 64))
          .add("casts_fp8_inputs", &R::casts_fp8_inputs,
               "with write_kv, Q, K and V arrive as BF16 even if dtype is fp8")
          .add("joins_mla_query", &R::joins_mla_query,
               "one kernel first joins an MLA query's two parts, does any casts and writes the "
               "cache")
          .add("join_cast_instructions", &R::join_cast_instructions,
               "instructions with which that kernel rotates an element and casts it to FP8",
               kInstructions)
          .add("widens_mla_cache", &R::widens_mla_cache,
               "the whole FP8 MLA cache is cast to BF16 before each call")
          .add("reloads_mla_values", &R::reloads_mla_values,
               "an MLA cache entry is loaded once as K and again as V")
          .add("cache_cast_instructions", &R::cache_cast_instructions,
               "instructions to cast a new K or V element; auto for cast.instructions",
               automatic(kInstructions))
          .add("widening_instructions", &R::widening_instructions,
               "instructions with which the kernel casts an element of an FP8 cache to 16 bits; 0 "
               "if it casts Q to FP8 instead",
               kInstructions)
          .add("store_addressing", &R::store_addressing,
               "instructions with which each thread of the cache write finds its place",
               kInstructions)
          .add("casting_store_heads", &R::casting_store_heads,
               "KV heads in a CTA of a prompt's cache write, if that does its own cast to FP8",
               between(0, 1e6))
          .add("store_tokens", &R::store_tokens, "most tokens that a CTA writes to the cache",
               between(1, 1e6))
          .nest("cast.", &R::cast, copy_schema())
          .nest("store.", &R::store, copy_schema());
  return schema;
}

AttentionRecipe AttentionRecipe::load(std::string_view reference, GpuFile& gpu) {
  const std::vector<Layer> chain =
      family().shelf.load(reference, warpline::name(gpu.spec.tensor.instruction));
  AttentionRecipe recipe{.builtin = chain.back().builtin};
  recipe.name = recipe.builtin ? chain.back().name : reference;
  for (const Layer& layer : chain) read_layer(layer, recipe, gpu);
  if (!recipe.types.empty()) at_place(reference, [&] { check_complete(schema(), recipe); });
  return recipe;
}

}  // namespace warpline
