#include "workloads/kernels/quantize/kernel.hpp"

#include <fmt/core.h>

#include "workloads/kernels/stream.hpp"

namespace warpline {

namespace {

constexpr double kHadamardFlop = 2 * 16;  // for an element

double copies_of(Orientation orientation) { return orientation == Orientation::both ? 2 : 1; }

double scale_bytes_of(const Quantize& problem, Orientation orientation) {
  const Format& format = format_of(problem.dtype);
  // Tensor cores take microscales for every row, even where 16 rows have the same.
  const Count sharing = problem.square_blocks ? format.weight_scale_rows : 1;
  const auto along = [&](Orientation other, Count lines, Count depth) {
    return orientation == other ? 0 : scale_bytes(format, ceil_div(lines, sharing), depth);
  };
  return along(Orientation::columns, problem.rows, problem.columns) +
         along(Orientation::rows, problem.columns, problem.rows);
}

/// A CTA takes a square tile, so that it holds whole blocks both ways.
class QuantizeKernels {
 public:
  QuantizeKernels(Kernels& kernels, const Quantize& problem, double cold,
                  const QuantizeRecipe& recipe, const RngRecipe& generator, const GpuSpec& gpu)
      : kernels_(kernels),
        problem_(problem),
        recipe_(recipe),
        generator_(generator),
        gpu_(gpu),
        cold_(cold),
        miss_(cold),
        elements_(real(problem.rows) * real(problem.columns)) {}

  std::size_t add() {
    const bool transforms_inside = problem_.hadamard && problem_.fused;
    // An unfused transform is charged to the first pass that reads its result.
    const bool follows_amax = problem_.part == QuantizePart::cast && problem_.has_tensor_scale();
    if (problem_.hadamard && !problem_.fused && !follows_amax) {
      add_kernel("Hadamard transform", recipe_.cast_setup, problem_.input_bytes(), {}, true);
    }
    std::size_t main = kernels_.size();
    if (problem_.part != QuantizePart::cast && problem_.has_tensor_scale()) {
      // Without fusion, the transformed copy is another tensor, with its own maximum.
      const bool twice =
          problem_.hadamard && !problem_.fused && problem_.orientation == Orientation::both;
      add_kernel("amax", recipe_.amax_setup, 0, plain(recipe_.amax_instructions), transforms_inside)
          .launches = twice ? 2 : 1;
    }
    if (problem_.part == QuantizePart::amax) return main;
    main = kernels_.size();
    if (problem_.fused || problem_.orientation != Orientation::both) {
      add_cast(problem_.orientation, transforms_inside);
    } else {
      add_cast(Orientation::rows, false);
      add_cast(Orientation::columns, false);
    }
    if (!problem_.fused && format_of(problem_.dtype).microscaled) add_swizzle();
    return main;
  }

 private:
  /// Splits an element's instructions evenly between the FMA and ALU pipes.
  static Instructions plain(double instructions) {
    return {.fma = instructions / 2, .alu = instructions / 2};
  }

  /// Adds a kernel that reads the whole input, which the previous kernel may have left in L2.
  Kernel& add_kernel(std::string_view name, double setup, double written, Instructions each,
                     bool transforms) {
    const Count ctas =
        ceil_div(problem_.rows, recipe_.tile) * ceil_div(problem_.columns, recipe_.tile);
    if (transforms) {
      each.fma += recipe_.hadamard_instructions / 2;
      each.alu += recipe_.hadamard_instructions / 2;
    }
    Kernel& kernel = add_stream_kernel(kernels_, name, ctas, recipe_.threads);
    add_pass(kernel,
             {.name = name,
              .read_bytes = problem_.input_bytes(),
              .read_miss = miss_,
              .write_bytes = written,
              .write_miss = cold_,
              .arithmetic = each * elements_},
             gpu_.l2);
    if (transforms)
      kernel.phases[0].steps[0].work[Resource::tensor] = kHadamardFlop * elements_ / real(ctas);
    kernel.add_phase("set-up", Cadence::once).steps.add().chain[Wait::cycle] = setup;
    miss_ = cold_ * miss_ratio(problem_.input_bytes() + written, gpu_.l2);
    return kernel;
  }

  void add_cast(Orientation orientation, bool transforms) {
    const double copies = copies_of(orientation);
    Instructions each =
        plain(recipe_.cast_instructions + (is_fp4(problem_.dtype) ? recipe_.fp4_instructions : 0) +
              (problem_.square_blocks ? recipe_.square_instructions : 0));
    if (problem_.stochastic) {
      const Instructions draw = generator_.generate({problem_.rounds, recipe_.random_bits});
      each.alu += draw.alu;
      each.wide_imul += draw.wide_imul;
    }
    const double written = copies * elements_ * format_of(problem_.dtype).element_bytes +
                           scale_bytes_of(problem_, orientation);
    Kernel& kernel = add_kernel("cast", recipe_.cast_setup, written, each * copies, transforms);
    if (orientation != Orientation::rows) {  // the tile is transposed in shared memory
      kernel.phases[0].steps[0].work[Resource::smem] =
          (2 * problem_.input_bytes() + written) / real(kernel.ctas);
    }
  }

  /// Scales move into the tiles of 128 x 4 that the tensor cores read.
  void add_swizzle() {
    const double bytes =
        scale_bytes_of(problem_, problem_.orientation) / copies_of(problem_.orientation);
    const Count ctas = ceil_div(rounded(bytes), recipe_.threads * static_cast<Count>(kVectorBytes));
    Kernel& kernel = add_stream_kernel(kernels_, "swizzle scales", ctas, recipe_.threads);
    kernel.launches = rounded(copies_of(problem_.orientation));
    add_pass(kernel,
             {.name = "swizzle",
              .read_bytes = bytes,
              .read_miss = miss_,
              .write_bytes = bytes,
              .write_miss = cold_,
              .arithmetic = {.alu = bytes}},
             gpu_.l2);
  }

  Kernels& kernels_;
  const Quantize& problem_;
  const QuantizeRecipe& recipe_;
  const RngRecipe& generator_;
  const GpuSpec& gpu_;
  double cold_;
  double miss_;  ///< of the next kernel's reads
  double elements_;
};

}  // namespace

const Choices& choices_of(Orientation /*tag*/) {
  static const Choices choices{{"rows", "columns", "both"},
                               {{"rowwise", "rows"}, {"columnwise", "columns"}}};
  return choices;
}

const Choices& choices_of(QuantizePart /*tag*/) {
  static const Choices choices{{"all", "amax", "cast"}};
  return choices;
}

void Quantize::check() const {
  require_given("quantize", {{"rows", rows}, {"columns", columns}});
  if (real(rows) * real(columns) > kMostElements) {
    throw InputError(
        fmt::format("rows '{}' and columns '{}' overflow: a tensor may have 2^48 elements at most",
                    rows, columns));
  }
  if (!format_of(dtype).quantized()) {
    throw InputError(fmt::format(
        "dtype '{}' has no scales; quantize takes the 8-bit and 4-bit types", name(dtype)));
  }
  if (part == QuantizePart::amax && !has_tensor_scale()) {
    throw InputError(fmt::format("part is 'amax', and dtype '{}' has no scale for the whole tensor",
                                 name(dtype)));
  }
  if (square_blocks && format_of(dtype).scale_block == 0)
    throw InputError(
        fmt::format("square_blocks is 'true', and dtype '{}' has no blocks", name(dtype)));
}

double Quantize::output_bytes() const {
  return copies_of(orientation) * real(rows) * real(columns) * format_of(dtype).element_bytes +
         scale_bytes_of(*this, orientation);
}

const Schema<Quantize>& Quantize::schema() {
  using Q = Quantize;
  constexpr Rule kSide = required(kLength);
  static const auto schema =
      Schema<Q>()
          .add("dtype", &Q::dtype,
               "8-bit or 4-bit type of the result; fp8 has one scale for the tensor")
          .add("rows", &Q::rows, "rows of the BF16 tensor", kSide)
          .add("columns", &Q::columns, "columns of the BF16 tensor", kSide)
          .add("orientation", &Q::orientation,
               "axis of the scale blocks (columns is a transposed copy)")
          .add("square_blocks", &Q::square_blocks, "2D scales: 16x16 blocks instead of 1x16")
          .add("hadamard", &Q::hadamard,
               "first apply a random 16x16 Hadamard transform (of two copies, to the transposed)")
          .add("stochastic", &Q::stochastic, "use stochastic rounding")
          .add("rounds", &Q::rounds, "Philox rounds for stochastic rounding", between(1, 1000))
          .add("fused", &Q::fused,
               "one kernel transforms, casts both copies and swizzles the scales")
          .add("part", &Q::part, "passes to run (amax finds the tensor's scale)");
  return schema;
}

const Schema<QuantizeRecipe>& QuantizeRecipe::schema() {
  using R = QuantizeRecipe;
  constexpr Rule kInstructions = between(0, 1e4);
  static const auto schema =
      Schema<R>()
          .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
          .add("tile", &R::tile, "side of the square that a CTA takes", between(16, 4096))
          .add("amax_setup", &R::amax_setup, "delay of the amax pass's start and last reduction",
               kCycles)
          .add("cast_setup", &R::cast_setup, "delay of a cast's start and end", kCycles)
          .add("amax_instructions", &R::amax_instructions,
               "instructions per element of the amax pass", kInstructions)
          .add("hadamard_instructions", &R::hadamard_instructions,
               "instructions per Hadamard-transformed element", kInstructions)
          .add("cast_instructions", &R::cast_instructions,
               "instructions per element of an 8-bit copy", kInstructions)
          .add("fp4_instructions", &R::fp4_instructions, "extra instructions per 4-bit element",
               kInstructions)
          .add("square_instructions", &R::square_instructions,
               "extra instructions per element for 2D scales", kInstructions)
          .add("random_bits", &R::random_bits, "random bits per rounded element", between(1, 32));
  return schema;
}

std::size_t add_quantize_kernels(Kernels& kernels, const Quantize& problem, double cold,
                                 const QuantizeRecipe& recipe, const RngRecipe& generator,
                                 const GpuSpec& gpu) {
  return QuantizeKernels(kernels, problem, cold, recipe, generator, gpu).add();
}

}  // namespace warpline
