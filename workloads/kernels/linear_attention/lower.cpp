#include "workloads/kernels/linear_attention/lower.hpp"

#include "models/memory.hpp"
#include "models/tensor_core.hpp"

namespace warpline {
namespace {

/// A triangular matrix is inverted in diagonal blocks of this size, which GEMMs then combine.
constexpr Count kTriangleBlock = 16;
/// For a pair of tokens in a chunk: a difference of decays, its exponential, a mask and a product.
constexpr Instructions kPairWeight{.fma = 2, .alu = 1, .sfu = 1};
/// To decay an element of Q or K by its own channel's factor.
constexpr Instructions kChannelDecay{.fma = 2, .sfu = 1};

/// FMAs of forward substitution within the diagonal blocks, for each row of a chunk.
constexpr double kSubstitutionFmas = real(kTriangleBlock * kTriangleBlock);

StateUpdate delta_rule_update(const LinearAttentionShape& shape) {
  // The state decays, predicts V, is corrected, and is read by Q.
  return {shape.states(), shape.head_dim * shape.v_head_dim, shape.seq_len, shape.token_bytes(),
          Instructions{.fma = 4}};
}

ChunkWalk delta_rule_walk(const LinearAttentionShape& shape, const LinearAttentionRecipe& recipe,
                          const GpuSpec& gpu) {
  const Count side = recipe.chunk;
  const Count keys = shape.head_dim;
  const Count values = shape.v_head_dim;
  const Count chunks = ceil_div(shape.seq_len, side);
  const double share = 1 / (real(shape.states()) * real(chunks));
  const auto product = [&](Count m, Count n, Count k) {
    const MmaTile tile{.m = m, .n = n, .k = k, .warps = recipe.walk.threads / kWarpThreads};
    return mma_demand(tile, gpu.tensor, DataType::bf16);
  };
  const double others = shape.value_bytes() + shape.gate_bytes();
  const double group = real(shape.heads / shape.key_heads);
  const double pairs = real(side * side);
  const double decayed = shape.channel_decay ? real(2 * side * keys) : 0;
  return {
      .states = shape.states(),
      .chunks = chunks,
      .state_bytes = real(keys * values) * kFloatBytes,
      .read_bytes = (2 * shape.key_bytes() * group + others) * share,
      .distinct_bytes = (2 * shape.key_bytes() + others) * share,
      .written_bytes = shape.value_bytes() * share,
      // K K^T and Q K^T; the state times K and Q; the corrections and their outputs; the new state.
      .products = product(side, side, keys) * 2 + product(values, side, keys) * 2 +
                  product(values, side, side) * 2 + product(values, keys, side),
      .dependent_products = 3,  // the prediction, the corrections and the new state
      .arithmetic = {.fma = 2 * pairs * kPairWeight.fma + decayed * kChannelDecay.fma +
                            real(side) * kSubstitutionFmas + real(values * (keys + 2 * side)),
                     .alu = 2 * pairs * kPairWeight.alu,
                     .sfu = pairs * kPairWeight.sfu + decayed * kChannelDecay.sfu}};
}

/// The kernels of flash-linear-attention, which pass every tensor through memory.
class ChunkedDeltaRule {
 public:
  ChunkedDeltaRule(Kernels& kernels, const LinearAttentionShape& shape, Count replay_copies,
                   const LinearAttentionRecipe& recipe, const GpuSpec& gpu)
      : kernels_(kernels),
        shape_(shape),
        recipe_(recipe),
        side_(recipe.chunk),
        chunks_(ceil_div(shape.seq_len, side_)),
        tiles_(shape.states() * chunks_),
        head_keys_(shape.tokens() * real(shape.heads * shape.head_dim) * kHalfBytes),
        triangles_(shape.tokens() * real(shape.heads * side_) * kHalfBytes),
        chunk_states_(shape.state_bytes() / kFloatBytes * kHalfBytes * real(chunks_)),
        series_(kernels, cold_share(memory_bytes(), replay_copies, gpu.l2),
                real(shape.seq_len) / real(chunks_ * side_), recipe.tiles, gpu) {}

  /// The footprint, including the intermediates: the normalised Q and K, the summed decays, the
  /// inverses, W, U, the corrected V and every chunk's state. Backward also has a gradient of each.
  [[nodiscard]] double memory_bytes() const {
    const double made = 2 * shape_.key_bytes() + shape_.gate_bytes() + triangles_ + head_keys_ +
                        2 * shape_.value_bytes() + chunk_states_;
    return (shape_.token_bytes() + shape_.state_bytes() + made) * (shape_.backward() ? 2 : 1);
  }

  /// add_forward() and add_backward() return the main kernel's index.
  std::size_t add_forward() {
    add_gates_and_norms();
    series_.add_stream("clear", 0, triangles_, {});
    add_inverse();
    add_corrections("corrections", 1);
    const std::size_t main = kernels_.size();
    add_state_pass("pass states", 2);
    add_output("output", 1);
    return main;
  }

  /// Backward recomputes the corrections and the states. Each product then has two gradients.
  std::size_t add_backward() {
    add_corrections("corrections", 1);
    add_state_pass("pass states", 2);
    const std::size_t main = kernels_.size();
    add_state_pass("pass state gradients", 3);
    add_output("output gradients", 2);
    add_corrections("correction gradients", 2);
    add_gates_and_norms();
    return main;
  }

 private:
  /// The work of a per-channel decay on `tensors` tensors, each with one key per value head and
  /// token.
  [[nodiscard]] Instructions channel_decays(double tensors) const {
    return kChannelDecay * (shape_.channel_decay ? tensors * head_keys_ / kHalfBytes : 0);
  }
  [[nodiscard]] Demand products(double each, Count m, Count n, Count k) const {
    return series_.products(each * real(tiles_), m, n, k);
  }

  void add_gates_and_norms() {
    const double keys = shape_.key_bytes();
    series_.add_stream("normalise", keys, keys, {.fma = 2 * keys / kHalfBytes}).launches = 2;
    const double gates = shape_.gate_bytes();
    series_.add_stream("sum decays", gates, gates, {.fma = gates / kFloatBytes});
  }

  /// K K^T, and the inverse of its lower triangle, whose rows must be solved in order.
  void add_inverse() {
    const double rows = real(std::min(side_, shape_.seq_len));
    Instructions mix = kPairWeight * (real(tiles_) * real(side_ * side_) / 2);
    mix.fma += real(tiles_) * rows * kSubstitutionFmas + channel_decays(2).fma;
    mix.sfu += channel_decays(2).sfu;
    series_.add({.name = "invert",
                 .ctas = tiles_,
                 .distinct_bytes = shape_.key_bytes() + shape_.gate_bytes(),
                 .reread_bytes = head_keys_ - shape_.key_bytes(),
                 .written_bytes = triangles_,
                 .products = products(1, side_, side_, shape_.head_dim + side_),
                 .arithmetic = mix,
                 .serial_cycles = rows * recipe_.solve_row});
  }

  /// The inverse times K and times V, a block of columns at a time.
  void add_corrections(std::string_view name, double times) {
    const Count columns = shape_.head_dim + shape_.v_head_dim;
    const double read =
        shape_.key_bytes() + shape_.value_bytes() + shape_.gate_bytes() + triangles_;
    series_.add({.name = name,
                 .ctas = tiles_,
                 .trips = times * real(ceil_div(columns, recipe_.output_columns)),
                 .distinct_bytes = times * read,
                 .reread_bytes = times * (head_keys_ - shape_.key_bytes()),
                 .written_bytes = head_keys_ + shape_.value_bytes(),
                 .products = products(times, side_, columns, side_),
                 .arithmetic = channel_decays(times)});
  }

  /// The only step that is serial in the length. A CTA takes some value columns through all chunks.
  void add_state_pass(std::string_view name, double products_in_chunk) {
    const Count columns = std::min(recipe_.state_columns, shape_.v_head_dim);
    const Count slices = ceil_div(shape_.v_head_dim, columns);
    const double own_keys = shape_.key_bytes() + head_keys_;
    Instructions mix = channel_decays(real(slices));
    mix.fma += chunk_states_ / kHalfBytes;
    series_.add(
        {.name = name,
         .ctas = shape_.states() * slices,
         .trips = real(chunks_),
         .distinct_bytes =
             own_keys + shape_.value_bytes() + shape_.gate_bytes() + shape_.state_bytes(),
         .reread_bytes = products_in_chunk * head_keys_ * real(slices) - own_keys,
         .written_bytes = chunk_states_ + shape_.value_bytes() + shape_.state_bytes(),
         .state_bytes = chunk_states_ + 2 * shape_.state_bytes(),
         .products = products(products_in_chunk * real(slices), side_, columns, shape_.head_dim),
         .arithmetic = mix});
  }

  /// Q times the chunk's first state, and attention within the chunk over the corrected V.
  void add_output(std::string_view name, double times) {
    const Count columns = std::min(recipe_.output_columns, shape_.v_head_dim);
    const Count slices = ceil_div(shape_.v_head_dim, columns);
    const double keys = 2 * shape_.key_bytes();
    Instructions mix = kPairWeight * (real(tiles_ * slices) * real(side_ * side_));
    mix.fma += channel_decays(2 * real(slices)).fma;
    mix.sfu += channel_decays(2 * real(slices)).sfu;
    const double each = times * real(slices);
    series_.add({.name = name,
                 .ctas = tiles_ * slices,
                 .trips = 2 * times,
                 .distinct_bytes =
                     keys + shape_.gate_bytes() + times * (shape_.value_bytes() + chunk_states_),
                 .reread_bytes = 2 * head_keys_ * real(slices) - keys,
                 .written_bytes = shape_.value_bytes() + (shape_.backward() ? 3 * head_keys_ : 0),
                 .state_bytes = times * chunk_states_,
                 .products = products(each, side_, columns + side_, shape_.head_dim) +
                             products(each, side_, columns, side_),
                 .arithmetic = mix * times});
  }

  const Kernels& kernels_;
  const LinearAttentionShape& shape_;
  const LinearAttentionRecipe& recipe_;
  Count side_;    ///< tokens of a chunk
  Count chunks_;  ///< of a sequence
  Count tiles_;   ///< chunks of all heads and sequences
  // Sizes in bytes: K expanded to every value head, all chunks' triangular matrices, and all
  // chunks' states.
  double head_keys_;
  double triangles_;
  double chunk_states_;
  TileKernels series_;
};

}  // namespace

LoweredRecurrence lower_linear_attention(Kernels& kernels, const LinearAttentionShape& shape,
                                         Count replay_copies, const LinearAttentionRecipe& recipe,
                                         const GpuSpec& gpu) {
  const auto cold = [&](double bytes) { return cold_share(bytes, replay_copies, gpu.l2); };
  // The state is read and written. Backward reads the inputs again, and writes their gradients.
  const double least = shape.token_bytes() * (shape.backward() ? 2 : 1) + 2 * shape.state_bytes();
  if (recipe.fused) {
    add_chunk_walk(kernels, delta_rule_walk(shape, recipe, gpu), cold(least), recipe.walk, gpu);
    return {kernels.size() - 1, least, least};
  }
  if (shape.is_decode()) {
    const StateUpdate update = delta_rule_update(shape);
    add_state_update(kernels, update, cold(update.memory_bytes()), recipe.update, gpu);
    return {kernels.size() - 1, update.memory_bytes(), update.moved_bytes()};
  }
  ChunkedDeltaRule chunked(kernels, shape, replay_copies, recipe, gpu);
  return {shape.backward() ? chunked.add_backward() : chunked.add_forward(), chunked.memory_bytes(),
          least};
}

}  // namespace warpline
