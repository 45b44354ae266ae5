// Kernels in which threads sum over rows or columns together: reductions, softmax and norms.
#include <bit>
#include <cmath>

#include "models/memory.hpp"
#include "workloads/kernels/tensor/lower.hpp"

namespace warpline {
namespace {

constexpr double kWarp = kWarpThreads;
constexpr double kLoadsInFlight = 4;  ///< elements that an unrolled loop loads at once
constexpr Count kSummingThreads = 512;
constexpr Count kMostThreads = 1024;

double power_below(double value) {
  return static_cast<double>(std::bit_floor(static_cast<std::uint64_t>(std::max(value, 1.0))));
}
double power_above(double value) {
  return static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(std::ceil(value))));
}

/// The first input and the output, each of which has all of the operator's dims.
struct WholeTensors {
  explicit WholeTensors(const TensorContext& context)
      : elements(context.shape.elements),
        element_bytes(context.shape.reads[0].element_bytes),
        inputs(context.problem.pass == Pass::backward ? 2 : 1),
        read_bytes(inputs * elements * element_bytes),
        written_bytes(elements * context.shape.writes[0].element_bytes) {}

  double elements;
  double element_bytes;
  double inputs;  ///< a backward pass reads the gradient too
  double read_bytes;
  double written_bytes;
};

/// Adds `passes` more reads of the inputs, each at a reuse distance of `distance_bytes` in L2.
void add_rereads(PlainKernel& kernel, const TensorContext& context, double passes,
                 double distance_bytes) {
  const double bytes = passes * WholeTensors(context).read_bytes;
  const double miss = miss_ratio(distance_bytes, context.gpu.l2);
  kernel.read += {bytes, bytes, bytes * miss};
  kernel.cached_trips += kernel.trips * passes * (1 - miss);
  kernel.trips *= 1 + passes * miss;
}

/// Welford's update of a mean and a variance divides by the count.
Instructions moments_of(const TensorContext& context) {
  return context.arithmetic(context.problem.pass == Pass::backward ? Functor::add : Functor::divide,
                            context.shape.elements) +
         Instructions{.fma = 3 * context.shape.elements};
}

/// One CTA reduces each of `rows` rows. A thread loads `in_flight` elements of each input at a
/// time.
PlainKernel statistics_kernel(const TensorContext& context, double rows, double in_flight) {
  const WholeTensors whole(context);
  const double row = whole.elements / rows;
  const Count threads = row < kSummingThreads ? kWarpThreads : kSummingThreads;
  return {
      .name = "statistics",
      .ctas = rows,
      .threads = threads,
      .trips = std::ceil(row / real(threads) / in_flight),
      .sums = 2,
      .read = MovedBytes::once(whole.read_bytes),
      .instructions = moments_of(context) + context.scalar_accesses(whole.inputs * whole.elements)};
}

/// Scales and shifts every element. A thread loads `in_flight` elements of each input at a time.
PlainKernel normalising_kernel(const TensorContext& context, Count threads, double in_flight) {
  const WholeTensors whole(context);
  return {.name = "normalise",
          .ctas = whole.elements / (real(threads) * kLoadsInFlight),
          .threads = threads,
          .trips = kLoadsInFlight / in_flight,
          .read = MovedBytes::once(whole.read_bytes),
          .written = MovedBytes::once(whole.written_bytes),
          .instructions = context.arithmetic(Functor::normalize, whole.elements) +
                          context.scalar_accesses((whole.inputs + 1) * whole.elements)};
}

}  // namespace

/// Reduce.cuh's setReduceConfig: a CTA's rows of threads share an output only if each thread would
/// otherwise have many values, and CTAs share one only if they would not fill the GPU.
void add_reduce_kernel(const TensorContext& context) {
  constexpr double kFewestValues = 16;
  constexpr double kMostValues = 256;
  constexpr double kShortestVectorised = 128;
  const TensorShape& shape = context.shape;
  const double inputs = shape.axis_elements();
  const double outputs = shape.elements / inputs;
  const bool along_rows = outputs == 1 || contains(shape.axes, shape.fastest_axis());
  const double input_vector = along_rows && inputs >= kShortestVectorised ? kLoadsInFlight : 1;
  const double output_vector =
      !along_rows && std::fmod(outputs, kLoadsInFlight) == 0 ? kLoadsInFlight : 1;
  const double most = kSummingThreads / output_vector;
  const double across = power_below(along_rows ? inputs / input_vector : outputs / output_vector);
  const double height =
      std::min(power_below(along_rows ? outputs : inputs), most / std::min(across, kWarp));
  const double width = std::min(across, most / height);

  double values = std::ceil(inputs / (along_rows ? width : 1));  // of each of a thread's outputs
  const bool rows_share = values >= std::min(height * kFewestValues, kMostValues);
  if (rows_share) values = std::ceil(values / height);
  const double in_cta = (along_rows ? 1 : width * output_vector) * (rows_share ? 1 : height);
  const double ctas = std::ceil(outputs / in_cta);
  const auto threads = static_cast<Count>(width * height);
  const double room = context.resident_ctas(threads);
  const double parts =
      rows_share && values >= kMostValues && ctas <= room
          ? std::ceil(std::max(std::min(room / ctas, values / kFewestValues), values / kMostValues))
          : 1;
  const Operand& input = shape.reads[0];
  const double accesses = shape.elements / (input_vector * output_vector);
  context.add(
      {.name = "reduce",
       .ctas = ctas * parts,
       .threads = threads,
       .trips = std::ceil(values / parts / kLoadsInFlight),
       .cached_trips = parts > 1 ? 2.0 : 0.0,  // a CTA takes a ticket, and the last sums the parts
       .sums = parts > 1 ? 2.0 : 1.0,
       .read = MovedBytes::once(shape.touched_bytes(input, shape.elements, kWarp)),
       .written = MovedBytes::once(outputs * shape.writes[0].element_bytes),
       .instructions = context.arithmetic(context.problem.functor, shape.elements) +
                       context.scalar_accesses(accesses) +
                       PlainContext::vector_accesses(shape.elements, input.element_bytes)});
}

/// SoftMax.cu. A warp keeps a short row in its registers. A longer row has a CTA, which reads it
/// for the maximum, for the sum and for the result; backward has no maximum.
void add_softmax_kernel(const TensorContext& context) {
  constexpr double kLongestInWarp = 2048;
  constexpr double kMostBytesInSmem = 48 * 1024;
  const WholeTensors whole(context);
  const bool forward = context.problem.pass == Pass::forward;
  const double row = context.shape.axis_elements();
  const double rows = whole.elements / row;
  const double accesses = (whole.inputs + 1) * whole.elements;
  PlainKernel kernel{.name = "softmax",
                     .sums = forward ? 2.0 : 1.0,
                     .read = MovedBytes::once(whole.read_bytes),
                     .written = MovedBytes::once(whole.written_bytes)};
  const Instructions exponential = context.arithmetic(Functor::exp, 1) + Instructions{.fma = 3};
  const Instructions scaling = context.arithmetic(forward ? Functor::divide : Functor::add, 1);
  if (row <= kLongestInWarp) {
    const double held = std::max(1.0, power_above(row) / kWarp);  // by each thread
    kernel.threads = context.recipe.threads;
    kernel.ctas = rows * std::min(power_above(row), kWarp) / real(kernel.threads);
    kernel.registers += static_cast<Count>(held * whole.inputs);
    kernel.instructions = exponential * (rows * power_above(row)) + scaling * whole.elements +
                          context.scalar_accesses(accesses);
    return context.add(kernel);
  }
  const double vectors = row * whole.element_bytes / kVectorBytes;
  const double passes = forward ? 2 : 1;
  kernel.ctas = rows;
  kernel.threads = std::min(kMostThreads, static_cast<Count>(std::ceil(vectors)));
  kernel.trips = std::ceil(vectors / real(kernel.threads));
  kernel.instructions =
      (exponential * passes + scaling) * whole.elements +
      PlainContext::vector_accesses(accesses + passes * whole.elements, whole.element_bytes);
  if (row * whole.element_bytes > kMostBytesInSmem) {
    const double open_rows = std::min(rows, context.resident_ctas(kernel.threads));
    add_rereads(kernel, context, passes, whole.read_bytes * open_rows / rows);
  }
  context.add(kernel);
}

/// layer_norm_kernel.cu. A CTA reads its row for the statistics, and again for the result.
/// Backward, a second kernel sums the weights' gradients down strips of 32 columns.
void add_row_norm_kernels(const TensorContext& context) {
  constexpr double kStripRows = 256;  ///< rows that a weight-gradient CTA loads at once
  constexpr double kMostRowsInStrip = 65536;
  constexpr Count kRegisters = 40;
  const WholeTensors whole(context);
  const double row = context.shape.axis_elements();
  const double rows = whole.elements / row;
  const bool centres = context.problem.function == TensorFunction::layer_norm;
  const Count threads = context.recipe.threads;
  PlainKernel kernel{
      .name = "norm",
      .ctas = rows,
      .threads = threads,
      .registers = kRegisters,
      .trips = std::ceil(row / real(threads) / kLoadsInFlight),
      .sums = centres ? 2.0 : 1.0,
      .read = MovedBytes::once(whole.read_bytes),
      .written = MovedBytes::once(whole.written_bytes),
      .instructions = context.arithmetic(Functor::normalize, whole.inputs * whole.elements) +
                      PlainContext::vector_accesses((2 * whole.inputs + 3) * whole.elements,
                                                    whole.element_bytes)};
  if (centres) kernel.instructions = kernel.instructions + moments_of(context);
  const double open_rows = std::min(rows, context.resident_ctas(threads));
  add_rereads(kernel, context, 1, whole.read_bytes * open_rows / rows);
  context.add(kernel);
  if (context.problem.pass == Pass::forward || context.problem.kernel_count == 1) return;

  const double strip_rows = rows > kMostRowsInStrip ? kStripRows : rows;
  context.add({.name = "weights' gradients",
               .ctas = std::ceil(row / kWarp) * std::ceil(rows / strip_rows),
               .threads = kMostThreads,
               .trips = std::ceil(strip_rows / kStripRows),
               .sums = 2,
               .read = MovedBytes::once(whole.read_bytes),
               .instructions = moments_of(context) + context.scalar_accesses(2 * whole.elements)});
}

/// group_norm_kernel.cu. Forward reduces each group, and backward each channel, an element at a
/// time. A small kernel turns the sums into a scale and a shift, and a strided kernel applies them.
void add_group_norm_kernels(const TensorContext& context) {
  const Counts& dims = context.shape.dims;
  const bool forward = context.problem.pass == Pass::forward;
  const std::size_t outer = std::min<std::size_t>(forward ? 2 : 3, dims.size() - 1);
  context.add(statistics_kernel(context, product_of(std::span(dims).first(outer)), 1));
  context.add_helpers(1);
  PlainKernel apply = normalising_kernel(context, context.recipe.threads, 1);
  apply.instructions = apply.instructions + context.scalar_accesses(2 * context.shape.elements) +
                       context.divisions(context.shape.elements);
  context.add(apply);
}

/// Normalization.cuh, and cuDNN likewise. With channels first, one CTA reduces each channel. With
/// channels last, the reduction is spread over the whole GPU.
void add_batch_norm_kernels(const TensorContext& context) {
  const TensorShape& shape = context.shape;
  const double channels = shape.dims.size() > 1 ? real(shape.dims[1]) : 1;
  const double vector = kVectorBytes / shape.reads[0].element_bytes;
  const double room = context.resident_ctas(kSummingThreads);
  const double ctas = shape.fastest_axis() == 1
                          ? std::min(room, std::ceil(shape.elements / kSummingThreads / vector))
                          : channels;
  context.add(statistics_kernel(context, ctas, vector));
  context.add(normalising_kernel(context, kSummingThreads, kLoadsInFlight));
}

}  // namespace warpline
