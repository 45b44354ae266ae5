#include "workloads/kernels/scan/library_kernels.hpp"

#include "models/memory.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/linear_attention/recipe.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// Sizes of a scan's whole tensors, in bytes.
struct ScanTensors {
  explicit ScanTensors(const Scan& problem)
      : chunks(ceil_div(problem.seq_len, problem.chunk)),
        tokens(real(problem.batch) * real(problem.seq_len)),
        x(tokens * real(problem.heads * problem.head_dim) * kHalfBytes),
        b(tokens * real(problem.groups * problem.state) * kHalfBytes),
        head_b(b * real(problem.heads / problem.groups)),
        steps(tokens * real(problem.heads) * kHalfBytes) {}

  Count chunks;  ///< of a sequence
  double tokens;
  double x;       ///< x, or the output
  double b;       ///< B, or C
  double head_b;  ///< B, counted once for each head that reads it
  double steps;
};

ChunkWalk scan_walk(const Scan& problem, const ScanRecipe& recipe, const GpuSpec& gpu) {
  const ScanTensors size(problem);
  const Count states = problem.batch * problem.heads;
  const double share = 1 / (real(states) * real(size.chunks));
  const Count side = problem.chunk;
  const auto product = [&](Count m, Count n, Count k) {
    const MmaTile tile{.m = m, .n = n, .k = k, .warps = recipe.walk.threads / kWarpThreads};
    return mma_demand(tile, gpu.tensor, DataType::bf16);
  };
  const double pairs = real(side * side);
  return {.states = states,
          .chunks = size.chunks,
          .state_bytes = problem.state_bytes() / real(states),
          .read_bytes = (size.x + 2 * size.head_b + size.steps) * share,
          .distinct_bytes = (size.x + 2 * size.b + size.steps) * share,
          .written_bytes = size.x * share,
          // C B^T, and its weights times x; C times the state; and the chunk's own state.
          .products = product(side, side, problem.state) + product(side, problem.head_dim, side) +
                      product(side, problem.head_dim, problem.state) +
                      product(problem.state, problem.head_dim, side),
          .dependent_products = 2,
          .arithmetic = {.fma = pairs * recipe.decay_instructions +
                                real(problem.state * (side + problem.head_dim)),
                         .sfu = pairs}};
}

/// The five kernels of the mamba_ssm package. Backward repeats the first four, and then has a
/// gradient for each operand.
void add_tiled_scan(Kernels& kernels, const Scan& problem, Count replay_copies,
                    const ScanRecipe& recipe, const TileKernelRecipe& triton, const GpuSpec& gpu) {
  constexpr Count kTile = 64;             // rows of a CTA, and the depth of a trip
  constexpr Count kPassedElements = 512;  // of the state, in a CTA that passes it on
  const ScanTensors size(problem);
  const Count side = problem.chunk;
  const Count tiles = problem.batch * size.chunks * problem.heads;
  const Count group_tiles = problem.batch * size.chunks * problem.groups;
  const Count row_blocks = ceil_div(side, kTile);
  const Count state_blocks = ceil_div(problem.state, kTile);
  const double states = problem.state_bytes() * real(size.chunks);
  const double scores = size.tokens * real(problem.groups * side) * kFloatBytes;
  const double decays = 2 * size.steps / kHalfBytes * kFloatBytes;  // with the step sizes, in FP32
  const double earlier = real(row_blocks + 1) / real(2 * row_blocks);  // share of a chunk's pairs
  const double weights = real(tiles) * real(side * side) * earlier;

  const double cold =
      cold_share(problem.token_bytes() + 2 * states + scores + decays, replay_copies, gpu.l2);
  const std::size_t first = kernels.size();
  TileKernels series(kernels, cold, real(problem.seq_len) / real(size.chunks * side), triton, gpu);
  series.add_stream("sum decays", size.steps, decays, {.sfu = size.steps});
  series.add({.name = "chunk states",
              .ctas = tiles * state_blocks,
              .trips = real(row_blocks),
              .distinct_bytes = size.x + size.b + decays,
              .reread_bytes = size.x * real(state_blocks - 1) + size.head_b - size.b,
              .written_bytes = states,
              .state_bytes = states,
              .products = series.products(real(tiles), problem.state, problem.head_dim, side),
              .arithmetic = {.fma = size.head_b / kHalfBytes}});
  const Count slices = ceil_div(problem.head_dim * problem.state, kPassedElements);
  add_pass(add_stream_kernel(kernels, "pass states", problem.batch * problem.heads * slices,
                             recipe.threads),
           {.name = "chunks",
            .trips = real(size.chunks),
            .read_bytes = states,
            .read_miss = cold * miss_ratio(states, gpu.l2),
            .write_bytes = states / 2,
            .write_miss = cold,
            .arithmetic = {.fma = states / kFloatBytes}},
           gpu.l2);
  series.add({.name = "scores",
              .ctas = group_tiles * row_blocks * row_blocks,
              .trips = real(state_blocks),
              .distinct_bytes = 2 * size.b,
              .reread_bytes = 2 * size.b * real(row_blocks - 1),
              .written_bytes = scores,
              .products = series.products(real(group_tiles), side, side, problem.state)});
  series.add({.name = "chunk scan",
              .ctas = tiles * row_blocks,
              .trips = 1 + earlier * real(row_blocks),
              .distinct_bytes = size.x + size.b + decays + scores + states / 2,
              .reread_bytes = larger(weights * kFloatBytes - scores, 0) + size.head_b - size.b +
                              (states / 2 + size.x / 2) * real(row_blocks - 1),
              .written_bytes = size.x,
              .state_bytes = states / 2 * real(row_blocks),
              .products = series.products(real(tiles), side, problem.head_dim, problem.state) +
                          series.products(real(tiles) * earlier, side, problem.head_dim, side),
              .arithmetic = {.fma = weights * recipe.decay_instructions, .sfu = weights}});
  if (problem.pass == Pass::forward) return;
  for (std::size_t i = first; i < kernels.size(); ++i)
    kernels[i].launches = rounded(recipe.backward_ratio);
}

}  // namespace

bool is_state_update(const Scan& problem) {
  return problem.pass == Pass::forward && problem.seq_len <= kMostUpdateTokens;
}

bool walks_chunks(const Scan& problem, const ScanRecipe& recipe) {
  return recipe.form == ScanForm::fused && problem.pass == Pass::forward &&
         !is_state_update(problem);
}

void add_library_scan(Kernels& kernels, const Scan& problem, Count replay_copies,
                      const ScanRecipe& recipe, const Platform& platform) {
  const GpuSpec& gpu = platform.gpu();
  const auto cold = [&](double bytes) { return cold_share(bytes, replay_copies, gpu.l2); };
  if (walks_chunks(problem, recipe)) {
    return add_chunk_walk(kernels, scan_walk(problem, recipe, gpu),
                          cold(problem.token_bytes() + problem.state_bytes()), recipe.walk, gpu);
  }
  const auto& triton = platform.recipe_named<LinearAttentionRecipe>("fla");
  if (!is_state_update(problem))
    return add_tiled_scan(kernels, problem, replay_copies, recipe, triton.tiles, gpu);
  // The state decays, takes in the token, and is read by C.
  const StateUpdate update{problem.batch * problem.heads, problem.head_dim * problem.state,
                           problem.seq_len, problem.token_bytes(), Instructions{.fma = 3}};
  add_state_update(kernels, update, cold(update.memory_bytes()), triton.update, gpu);
}

}  // namespace warpline
