#include <fmt/core.h>

#include "models/memory.hpp"
#include "workloads/kernels/sparse_attention/module.hpp"

namespace warpline {
namespace {

constexpr auto kSparseOf = [](auto& item) -> auto& {
  return std::get<SparseAttention>(item.problem);
};

SparseContext sparse_context(const Case& item, const SparseShape& shape, const Platform& platform) {
  const bool as_measured = item.run.replay_copies > 0 && shape.part == SparsePart::attention &&
                           shape.picks_tokens() && !shape.is_decode() && !shape.backward();
  return {shape, platform.gpu(), platform.machine(), 1, as_measured};
}

/// What no measurement covers in this problem; empty if it is of a measured kind. The three kernels
/// were measured alone in prefill, and within the module in decode.
std::string_view unmeasured_in(const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const SparseAttention usual;
  if (shape.backward()) return "the backward pass";
  if (!shape.picks_tokens()) return "pooled entries, blocks or a window";
  if (shape.kv_heads > 1 || !shape.values_in_keys) return "grouped heads";
  const bool scores = shape.part == SparsePart::indexer || shape.part == SparsePart::module;
  const bool attends = shape.part == SparsePart::attention || shape.part == SparsePart::module;
  if (scores && (shape.index_dtype != usual.index_dtype || shape.index_dim != usual.index_dim))
    return "such index keys";
  if (attends && (shape.head_dim != usual.head_dim || shape.v_head_dim != usual.v_head_dim))
    return "entries of this width";
  if (shape.part == SparsePart::module)
    return shape.q_len > 1 ? "the module with several new tokens" : "";
  if (shape.is_decode()) return "a decode kernel outside the module";
  if (!attends) return {};
  if (shape.cache_type() == DataType::fp8) return "prefill from an FP8 cache";
  return gather_miss(context) > 0 ? "a gather that misses L2" : "";
}

void lower_sparse_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const SparseShape shape(kSparseOf(item));
  const SparseRecipe& recipe = sparse_recipe(platform, item.impl, shape.part, shape);
  const GpuSpec& gpu = platform.gpu();
  SparseContext context = sparse_context(item, shape, platform);
  const auto moving = [&](const Roofline& roofline) -> const SparseContext& {
    lowered.roofline = roofline;
    lowered.memory_bytes = roofline.bytes;
    context.cold = cold_share(roofline.bytes, item.run.replay_copies, gpu.l2);
    return context;
  };
  Kernels& kernels = lowered.kernels;
  switch (shape.part) {
    case SparsePart::indexer:
      lowered.main = add_indexer(kernels, recipe.indexer, moving(indexer_roofline(shape, gpu)));
      lowered.dtype = shape.index_dtype;
      break;
    case SparsePart::select:
      lowered.main = add_select(kernels, recipe.select, moving(select_roofline(shape, gpu)));
      lowered.dtype = DataType::fp32;
      break;
    case SparsePart::attention:
      lowered.main =
          add_gather(kernels, recipe.gather, moving(gather_roofline(recipe.gather, context)));
      lowered.dtype = shape.cache_type();
      break;
    case SparsePart::module:
      lower_sparse_module(shape, recipe, item.run.replay_copies, platform, lowered);
      lowered.dtype = shape.dtype;
      break;
  }
  lowered.impl = recipe.name;
  lowered.regime = name(shape.part);
  lowered.plain = recipe.builtin && unmeasured_in(context).empty();
}

std::string describe_sparse(const Case& item) {
  const SparseShape shape(kSparseOf(item));
  constexpr std::array<std::string_view, 4> kTitles{"Indexer", "Selection", "Sparse attention",
                                                    "Sparse attention module"};
  std::string text =
      fmt::format("{}{} {} x {} tokens, batch {}", kTitles[static_cast<std::size_t>(shape.part)],
                  shape.backward() ? " backward" : "", shape.q_len, shape.kv_len, shape.batch);
  if (shape.compression > 1) text += fmt::format(", pooled by {}", shape.compression);
  if (shape.block > 1) text += fmt::format(", blocks of {}", shape.block);
  if (shape.part == SparsePart::indexer) {
    return fmt::format("{}, {} of {}, {}", text, counted(shape.index_heads, "head"),
                       shape.index_dim, name(shape.index_dtype));
  }
  text += fmt::format(", top {}", shape.topk);
  if (shape.part == SparsePart::select) return text;
  if (shape.window > 0) text += fmt::format(", window {}", shape.window);
  return fmt::format("{}, {}, {} cache", text, counted(shape.heads, "head"),
                     name(shape.cache_type()));
}

std::vector<std::string> sparse_model_notes(const Case& item, const Lowered& /*lowered*/,
                                            const Platform& platform) {
  const SparseShape shape(kSparseOf(item));
  const std::string_view what = unmeasured_in(sparse_context(item, shape, platform));
  if (what.empty()) return {};
  return {fmt::format("No measurement of sparse attention covers {}.", what)};
}

std::vector<std::string> sparse_notes(const Case& item, const Lowered& lowered,
                                      const Platform& platform) {
  const SparseShape shape(kSparseOf(item));
  std::vector<std::string> notes = sparse_model_notes(item, lowered, platform);
  if (sparse_context(item, shape, platform).same_picks && shape.entries() > shape.topk) {
    notes.emplace_back(
        "In a benchmark loop, a sequence's queries all pick the same entries, as they did in the "
        "measurements. Without --replay-copies each picks its own, and L2 holds fewer of them.");
  }
  const Kernel& kernel = lowered.kernels[lowered.main];
  if (shape.part == SparsePart::indexer && !shape.is_decode() &&
      2 * kernel.ctas <= platform.gpu().sm.count &&
      kernel.loop.longest * kernel.phases[1].trips > 1) {
    notes.push_back(fmt::format(
        "Only {} of {} SMs have queries, since the prefill kernel does not divide their keys.",
        kernel.ctas, platform.gpu().sm.count));
  }
  return notes;
}

/// The top-k indices are saved, and not recomputed. The indexer's gradient covers only the picked
/// entries.
Gradient sparse_gradient(const Case& item, DataType /*wide*/) {
  const SparseShape shape(kSparseOf(item));
  const double queries = real(shape.queries());
  const double tokens = real(shape.batch) * real(shape.entries());
  if (shape.part == SparsePart::select) {
    const Count picks = ceil_div(std::min(shape.topk, shape.kv_len), shape.block);
    return {.saved_bytes = queries * real(shape.kv_heads * picks) * kFloatBytes};
  }
  Gradient result{item};
  kSparseOf(*result.input).pass = Pass::backward;
  if (shape.part != SparsePart::attention)
    result.saved_bytes += (queries * real(shape.index_heads) + tokens) * shape.index_key_bytes();
  if (shape.part == SparsePart::indexer) return result;
  result.saved_bytes +=
      queries * real(shape.heads * (shape.head_dim + shape.v_head_dim)) * kHalfBytes +
      (tokens + (shape.window > 0 ? queries : 0)) * real(shape.kv_heads) * shape.entry_bytes();
  result.saves_output = shape.part == SparsePart::attention;
  return result;
}

}  // namespace

Operation sparse_attention_operation() {
  return {.name = "sparse_attention",
          .summary = "Predict attention over the entries that an indexer picks, or a part of it",
          .example = "--hw h100 --q-len 4096 --kv-len 32768 --heads 64",
          .blank = {SparseAttention{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kSparseOf, SparseAttention::schema())),
          .prepare = prepare_impl<SparseRecipe>,
          .sizes =
              [](const Case& item) {
                const SparseAttention& problem = kSparseOf(item);
                return Counts{problem.batch, problem.q_len, problem.kv_len, problem.heads};
              },
          .lower = lower_sparse_case,
          .describe_problem = describe_sparse,
          .notes = sparse_notes,
          .category = always<Category::attention>,
          .gradient = sparse_gradient,
          .passed_on = sparse_model_notes};
}

}  // namespace warpline
