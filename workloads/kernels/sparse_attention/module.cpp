#include "workloads/kernels/sparse_attention/module.hpp"

#include "models/memory.hpp"
#include "models/sm.hpp"
#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/gemm/recipe.hpp"

namespace warpline {
namespace {

/// Outside the latent space, the width of a head's value, and of its query without the RoPE part.
constexpr Count kUnabsorbedDim = 128;

/// The module's GEMMs, in the order in which they run.
struct Projections {
  explicit Projections(const SparseShape& shape) {
    const Count tokens = shape.queries();
    const Count rotary = shape.head_dim - shape.v_head_dim;
    // An operation has room for only a few kernels, so only the narrowest GEMM may use split-K.
    const auto product = [&](Count n, Count k, DataType type, Count batch = 1) {
      return Gemm{
          .m = tokens, .n = n, .k = k, .dtype = type, .batch = batch, .mapping = {.split_k = 1}};
    };
    queries = product(shape.heads * (kUnabsorbedDim + rotary), shape.q_rank, shape.dtype);
    index_queries = product(shape.index_heads * shape.index_dim, shape.q_rank, shape.dtype);
    index_key = product(shape.index_dim + shape.index_heads, shape.hidden, DataType::bf16);
    index_key.mapping = {};
    absorb = product(shape.v_head_dim, kUnabsorbedDim, DataType::bf16, shape.heads);
    expand = product(kUnabsorbedDim, shape.v_head_dim, DataType::bf16, shape.heads);
    output = product(shape.hidden, shape.heads * kUnabsorbedDim, shape.dtype);
  }

  [[nodiscard]] double bytes() const {
    double sum = 0;
    for (const Gemm* gemm : {&queries, &index_queries, &index_key, &absorb, &expand, &output}) {
      const GemmShape shape(*gemm);
      sum += shape.weight_bytes() + shape.result_bytes();
    }
    return sum;
  }

  Gemm queries;
  Gemm index_queries;
  Gemm index_key;  ///< with the heads' weights
  Gemm absorb;
  Gemm expand;
  Gemm output;
};

class ModuleLowering {
 public:
  ModuleLowering(const SparseShape& shape, const SparseRecipe& attention, Count replay_copies,
                 const Platform& platform, Lowered& lowered)
      : shape_(shape),
        attention_(attention),
        engine_(sparse_recipe(platform, "", SparsePart::select, shape)),
        platform_(platform),
        gpu_(platform.gpu()),
        lowered_(lowered),
        projections_(shape),
        context_{shape, gpu_, platform.machine()} {
    lowered.memory_bytes = projections_.bytes() + indexer_roofline(shape, gpu_).bytes +
                           gather_roofline(attention.gather, context_).bytes;
    context_.cold = cold_share(lowered.memory_bytes, replay_copies, gpu_.l2);
  }

  void lower() {
    Kernels& kernels = lowered_.kernels;
    lowered_.roofline = {};
    add_small_kernels();
    add_product(projections_.queries);
    add_product(projections_.index_queries);
    add_product(projections_.index_key);
    const SparseRecipe& scoring = sparse_recipe(platform_, "", SparsePart::indexer, shape_);
    count(indexer_roofline(shape_, gpu_), add_indexer(kernels, scoring.indexer, context_));
    if (!shape_.backward()) {
      SparseContext fresh = context_;
      fresh.cold = spilled(shape_.score_bytes());
      add_select(kernels, engine_.select, fresh);
    }
    add_product(projections_.absorb);
    add_join();
    count(gather_roofline(attention_.gather, context_),
          add_gather(kernels, attention_.gather, context_));
    add_product(projections_.expand);
    add_product(projections_.output);
    start_cold(kernels, context_.cold);

    // The GEMMs have different types, so their peak rate is a mean.
    lowered_.roofline.peak_flops = lowered_.roofline.flop / peak_seconds_;
    lowered_.roofline.peak_bytes = gpu_.dram.bandwidth;
  }

 private:
  /// The share of a tensor that has left L2 when the next kernel reads it.
  [[nodiscard]] double spilled(double bytes) const {
    return context_.cold * miss_ratio(bytes, gpu_.l2);
  }

  /// Adds a kernel's useful work to the module's. The kernel with the most becomes the main one.
  void count(const Roofline& part, std::size_t kernel, double times = 1) {
    if (part.seconds() * times > largest_) {
      largest_ = part.seconds() * times;
      lowered_.main = kernel;
    }
    lowered_.roofline.flop += part.flop * times;
    lowered_.roofline.pipe_work += part.pipe_work * times;
    lowered_.roofline.bytes += part.bytes * times;
    peak_seconds_ += part.flop * times / part.peak_flops;
  }

  /// Backward has two products of the same size: for the input's gradient and for the weights'.
  void add_product(const Gemm& gemm) {
    const GemmShape shape(gemm);
    const GemmContext context{.shape = shape,
                              .recipe = platform_.recipe_for<GemmRecipe>("", gemm.dtype),
                              .gpu = gpu_,
                              .machine = platform_.machine(),
                              .input_bytes = shape.input_bytes(),
                              .weight_bytes = shape.weight_bytes(),
                              .cold = context_.cold,
                              .input_cold = spilled(shape.input_bytes())};
    const Count times = shape_.backward() ? 2 : 1;
    LoweredGemm product = lower_product(lowered_.kernels, gemm.mapping, context);
    for (std::size_t i = product.main; i < lowered_.kernels.size(); ++i)
      lowered_.kernels[i].launches *= times;
    product.roofline.bytes = shape.weight_bytes();
    count(product.roofline, product.main, real(times));
  }

  /// Norms, rotations, the Hadamard transform, casts and cache writes, all at their mean size. They
  /// read and write the latents once, the heads' outputs once, and the index queries three times.
  void add_small_kernels() {
    const ModuleRecipe& recipe = engine_.module;
    if (recipe.small_kernels == 0) return;
    const Count columns = shape_.q_rank + shape_.head_dim + shape_.hidden +
                          shape_.heads * kUnabsorbedDim + 3 * shape_.index_heads * shape_.index_dim;
    add_copy("norms and casts", ceil_div(columns, recipe.small_kernels)).launches =
        recipe.small_kernels;
  }

  /// Concatenates the absorbed queries with their RoPE parts.
  void add_join() {
    const Count columns = shape_.heads * shape_.head_dim;
    Kernel& kernel = add_copy("join queries", columns);
    const double elements = real(shape_.queries()) * real(columns) / real(kernel.ctas);
    kernel.phases[0].steps[0].work +=
        demand_of({.other = elements * engine_.module.join_instructions});
  }

  Kernel& add_copy(std::string_view name, Count columns) {
    const Elementwise copy{ElementwiseKind::rope, shape_.queries(), columns};
    add_elementwise_kernel(lowered_.kernels, copy, spilled(2 * copy.read_bytes()),
                           platform_.recipe_named<ElementwiseRecipe>("fused"), gpu_);
    Kernel& kernel = lowered_.kernels[lowered_.kernels.size() - 1];
    kernel.name = name;
    return kernel;
  }

  const SparseShape& shape_;
  const SparseRecipe& attention_;
  const SparseRecipe& engine_;  ///< whose selection and small kernels run
  const Platform& platform_;
  const GpuSpec& gpu_;
  Lowered& lowered_;
  Projections projections_;
  SparseContext context_;
  // Seconds at the datasheet's rates: of all products, and of the main kernel.
  double peak_seconds_ = 0;
  double largest_ = 0;
};

}  // namespace

void lower_sparse_module(const SparseShape& shape, const SparseRecipe& attention,
                         Count replay_copies, const Platform& platform, Lowered& lowered) {
  ModuleLowering(shape, attention, replay_copies, platform, lowered).lower();
}

}  // namespace warpline
