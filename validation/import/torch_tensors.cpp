// PyTorch's elementwise operators, reductions, softmax and norms, as cases of `tensor`.
#include <cmath>

#include <fmt/format.h>

#include "validation/import/torch_operators.hpp"
#include "workloads/kernels/tensor/operands.hpp"

namespace warpline::torch {
namespace {

struct Functors {
  std::string_view functor;
  std::string_view operators;  ///< with spaces between them; each may also end in _backward
};
constexpr std::string_view kComparisons =
    "eq ne lt le gt ge isnan isinf logical_and logical_or logical_not";
constexpr std::string_view kFills = "fill zero normal uniform bernoulli exponential random";
constexpr auto kFunctors = std::to_array<Functors>(
    {{"copy", "copy fill zero"},
     {"add",
      "add sub rsub mul neg abs relu threshold leaky_relu hardtanh hardswish hardsigmoid clamp "
      "clamp_min clamp_max maximum minimum where masked_fill addcmul lerp square "
      "native_dropout_backward sigmoid_backward tanh_backward"},
     {"add", kComparisons},
     {"divide", "div true_divide addcdiv reciprocal remainder floor_divide"},
     {"sqrt", "sqrt rsqrt"},
     {"exp", "exp exp2 expm1 elu"},
     {"log", "log log2 log1p softplus"},
     {"tanh", "tanh"},
     {"silu", "silu sigmoid glu mish"},
     {"gelu", "gelu erf"},
     {"sin", "sin cos"},
     {"pow", "pow"},
     {"random", "native_dropout _fused_dropout normal uniform bernoulli exponential random"}});

bool is_among(std::string_view word, std::string_view words) {
  return contains(split(words, ' '), word);
}

/// Empty if the operator is not listed.
std::string_view functor_of(const Call& call) {
  const std::string_view stem = call.stem();
  // Small powers are computed as multiplications or square roots.
  const std::vector<double> exponent = stem == "pow" ? call.numbers(1) : std::vector<double>();
  if (exponent.size() == 1 && (exponent[0] == 2 || exponent[0] == 3)) return "add";
  if (exponent.size() == 1 && contains(std::array{0.5, -0.5, -1.0, -2.0}, exponent[0]))
    return "sqrt";
  // A division by a number is a product with its reciprocal.
  if (call.runs("mulfunctor")) return "add";
  for (const std::string_view name : {stem, stem.substr(0, stem.rfind("_backward"))}) {
    for (const Functors& entry : kFunctors) {
      if (is_among(name, entry.operators)) return entry.functor;
    }
  }
  return {};
}

/// The dims that all operands broadcast to; empty if they do not.
Counts broadcast_dims(const std::vector<Tensor>& operands) {
  Counts dims;
  for (const Tensor& operand : operands) {
    if (operand.rank() > dims.size()) dims.insert(dims.begin(), operand.rank() - dims.size(), 1);
    for (std::size_t back = 1; back <= operand.rank(); ++back) {
      Count& dim = dims[dims.size() - back];
      const Count side = operand.sizes[operand.rank() - back];
      if (dim != side && std::min(dim, side) != 1) return {};
      dim = std::max(dim, side);
    }
  }
  return product_of(dims) > kMostElements ? Counts() : dims;
}

/// The tensor as an operand over `dims`, with its strides unless it is dense and `may_be_bare`.
std::string operand_text(const Tensor& tensor, const Counts& dims, bool may_be_bare = true) {
  const Counts dense = row_major_strides(dims);
  Counts strides(dims.size());
  bool is_dense = true;
  for (std::size_t back = 1; back <= dims.size(); ++back) {
    const std::size_t dim = dims.size() - back;
    if (back <= tensor.rank() && tensor.sizes[tensor.rank() - back] > 1)
      strides[dim] = tensor.strides[tensor.rank() - back];
    is_dense = is_dense && (dims[dim] == 1 || strides[dim] == dense[dim]);
  }
  return is_dense && may_be_bare ? std::string(tensor.type)
                                 : fmt::format("{}@{}", tensor.type, extents_text(strides));
}

/// PyTorch's promotion: the widest floating-point type, or else the widest.
std::string_view promoted_type(const std::vector<Tensor>& operands) {
  return std::ranges::max_element(operands, {},
                                  [](const Tensor& operand) {
                                    return std::pair(operand.is_float(),
                                                     operand_type_bytes(operand.type));
                                  })
      ->type;
}

/// A vectorised kernel's name counts its operands, as in `std::array<char*, 3ul>`; 0 if it does
/// not.
std::size_t named_operands(const Call& call) {
  constexpr std::string_view kMark = "array<char*, ";
  const std::size_t at = call.kernel_names().find(kMark);
  const char digit = at == std::string::npos ? '0' : call.kernel_names()[at + kMark.size()];
  return digit >= '0' && digit <= '9' ? static_cast<std::size_t>(digit - '0') : 0;
}

/// The elements per CTA, if the grid matches one of PyTorch's usual values; otherwise 0.
Count whole_cta_elements(const TracedKernel& kernel, double elements) {
  constexpr Count kUsual = 512;
  for (const Count each : {kUsual, 2 * kUsual, kUsual / 2, 4 * kUsual}) {
    if (std::ceil(elements / real(each)) == kernel.ctas()) return each;
  }
  return 0;
}

void add_launch(Facts& facts, const Call& call, double elements, bool draws) {
  const TracedKernel& kernel = *call.kernels.front();
  if (draws && kernel.ctas() > 0 && kernel.threads > 0) {  // its grid fills the GPU once, and loops
    facts.insert(facts.end(), {{"access", "vectorized"},
                               fact("cta_threads", kernel.threads),
                               fact("cta_elements", rounded(std::ceil(elements / kernel.ctas())))});
    return;
  }
  if (!call.runs("elementwise_kernel")) return;
  facts.push_back({"access", call.runs("vectorized_") ? "vectorized"
                             : call.runs("unrolled_") ? "unrolled"
                                                      : "strided"});
  if (const Count each = whole_cta_elements(kernel, elements); each > 0 && call.launches == 1)
    facts.push_back(fact("cta_elements", each));
}

/// Any operator that runs on TensorIterator. An unlisted operator is accepted if its kernel is
/// elementwise and its grid matches the arguments' broadcast shape.
Facts map_case(const Call& call) {
  const std::string_view stem = call.stem();
  const std::string_view functor = functor_of(call);
  std::vector<Tensor> inputs = call.tensors();
  if (inputs.empty() && !call.tensor(0).type.empty()) inputs = {call.tensor(0)};
  const TracedKernel& kernel = *call.kernels.front();
  // arange's output is recorded before it has a size, but its kernel has one thread per element.
  if (stem == "arange" && kernel.ctas() <= kLargestSide)
    return tensor_facts(call, "map", {rounded(kernel.ctas()) * kernel.threads}, "", "int64");
  const Counts dims = broadcast_dims(inputs);
  if (dims.empty()) return {};
  if (functor.empty() && (!call.runs("elementwise_kernel") || call.launches > 1 ||
                          (kernel.ctas() > 0 && whole_cta_elements(kernel, product_of(dims)) == 0)))
    return {};

  const bool overwrites = stem == "copy" || is_among(stem, kFills);
  std::optional<Tensor> output;
  if (call.is_in_place()) output = inputs.front();
  if (overwrites && output) inputs.erase(inputs.begin());
  // An `out` argument comes last.
  if (const std::size_t named = named_operands(call);
      !output && named > 1 && inputs.size() == named) {
    output = inputs.back();
    inputs.pop_back();
  }
  std::vector<std::string> reads;
  reads.reserve(inputs.size());
  for (const Tensor& input : inputs) reads.push_back(operand_text(input, dims));
  const std::string read_text = join(reads, "+");
  std::string writes =
      output ? operand_text(*output, dims, !has(read_text, "@"))
             : std::string(is_among(stem, kComparisons) ? "bool" : promoted_type(inputs));
  if (has(stem, "dropout") && functor == "random") writes += "+bool";
  Facts facts = tensor_facts(call, "map", dims, read_text, writes);
  facts.push_back({"functor", std::string(functor.empty() ? "add" : functor)});
  add_launch(facts, call, product_of(dims), functor == "random");
  return facts;
}

Assignment axes_fact(const Counts& axes) {
  return {"axes", fmt::format("{}", fmt::join(axes, "+"))};
}

Counts last_axes(std::size_t count, std::size_t rank) {
  Counts axes;
  for (std::size_t axis = rank - std::min(count, rank); axis < rank; ++axis)
    axes.push_back(static_cast<Count>(axis));
  return axes;
}

Facts reduce_case(const Call& call) {
  const Tensor input = call.tensor(0);
  const std::string_view stem = call.stem();
  // With no dim, the second argument of these is a type.
  const bool is_whole = is_among(stem, "sum mean prod nansum") && call.inputs.sizes.size() == 2;
  Counts axes = is_whole ? Counts() : call.counts(has(stem, "norm") ? 2 : 1);
  const auto rank = static_cast<Count>(input.rank());
  for (Count& axis : axes) axis = axis < 0 ? axis + rank : axis;
  const bool lacks_dims = call.inputs.values.empty() && call.inputs.sizes.size() > 2;
  if (axes.empty()) axes = last_axes(lacks_dims ? 1 : input.rank(), input.rank());
  Facts facts = tensor_facts(call, "reduce", input.sizes, operand_text(input, input.sizes));
  facts.push_back(axes_fact(axes));
  if (has_any(stem, {"var", "std"})) facts.push_back({"functor", "divide"});  // Welford's update
  return facts;
}

Facts softmax_case(const Call& call, bool is_backward) {
  const Tensor input = call.tensor(0);
  const bool widens = !is_backward && call.is_true(2);
  Facts facts =
      tensor_facts(call, "softmax", input.sizes, std::string(input.type), widens ? "fp32" : "");
  if (const auto axis = axis_at(call, is_backward ? 2 : 1, input.rank()))
    facts.push_back(fact("axes", static_cast<Count>(*axis)));
  return facts;
}

Facts row_norm_case(const Call& call, bool is_backward) {
  const Tensor input = call.tensor(0);
  Facts facts = tensor_facts(call, has(call.name, "rms") ? "rms_norm" : "layer_norm", input.sizes,
                             std::string(input.type));
  const std::size_t normalised = call.numbers(is_backward ? 2 : 1).size();
  if (normalised > 1) facts.push_back(axes_fact(last_axes(normalised, input.rank())));
  if (is_backward && call.launches == 1) facts.push_back(fact("kernel_count", 1));
  return facts;
}

Facts group_norm_case(const Call& call, bool is_backward) {
  const Tensor input = call.tensor(0);
  const Counts stated = is_backward ? call.counts(8) : call.counts(6);
  if (input.rank() < 2 || stated.size() != 1 || stated[0] < 1) return {};
  const Count image = rounded(product_of(std::span(input.sizes).subspan(2)));
  return tensor_facts(call, "group_norm",
                      {input.sizes[0], stated[0], input.sizes[1] / stated[0], image},
                      std::string(input.type));
}

/// Batch norm is a single pass if it uses running statistics, or is one half of SyncBatchNorm.
Facts batch_norm_case(const Call& call, bool is_backward) {
  const Tensor input = call.tensor(0);
  const std::string operand = operand_text(input, input.sizes);
  const std::string_view stem = call.stem();
  if (input.rank() < 2 || has(stem, "gather")) return {};
  if (has_any(stem, {"stats", "reduce"})) {
    Counts axes = last_axes(input.rank() - 1, input.rank());
    axes.front() = 0;
    Facts facts = tensor_facts(call, "reduce", input.sizes, operand);
    facts.push_back(axes_fact(axes));
    return facts;
  }
  const bool is_one_pass =
      has_any(stem, {"elemt", "no_training"}) || (!is_backward && call.value(5) == "False");
  if (!is_one_pass) return tensor_facts(call, "batch_norm", input.sizes, operand);
  Facts facts =
      tensor_facts(call, "map", input.sizes, is_backward ? operand + "+" + operand : operand);
  facts.insert(facts.end(), {{"functor", "normalize"}, {"access", "unrolled"}});
  return facts;
}

Facts normalising_case(const Call& call) {
  const std::string_view stem = call.stem();
  const bool is_backward = has(stem, "backward");
  Facts facts;
  if (has(stem, "softmax") && !call.runs("elementwise_kernel"))
    facts = softmax_case(call, is_backward);
  if (has_any(stem, {"layer_norm", "rms_norm"})) facts = row_norm_case(call, is_backward);
  if (has(stem, "group_norm")) facts = group_norm_case(call, is_backward);
  if (has(stem, "batch_norm")) facts = batch_norm_case(call, is_backward);
  if (is_backward && !facts.empty()) facts.push_back({"pass", "backward"});
  return facts;
}

}  // namespace

std::optional<std::size_t> axis_at(const Call& call, std::size_t place, std::size_t rank) {
  const Counts stated = call.counts(place);
  if (stated.size() != 1) return std::nullopt;
  const Count axis = stated[0] < 0 ? stated[0] + static_cast<Count>(rank) : stated[0];
  return axis >= 0 && as_size(axis) < rank ? std::optional(as_size(axis)) : std::nullopt;
}

Facts tensor_facts(const Call& call, std::string_view function, const Counts& dims,
                   std::string reads, std::string writes) {
  // An optimiser's state was last touched a whole step ago.
  Facts facts{{"op", "tensor"},
              {"function", std::string(function)},
              {"dims", extents_text(dims)},
              {"reads", std::move(reads)},
              {"writes", std::move(writes)},
              {"warm", function == "foreach" ? "false" : "true"}};
  if (call.launches > 1) facts.push_back(fact("kernel_count", call.launches));
  return facts;
}

Facts tensor_case(const Call& call) {
  if (!call.tensor(0) || call.tensor(0).type.empty()) return map_case(call);
  if (Facts facts = normalising_case(call); !facts.empty()) return facts;
  const bool reduces = call.runs("::reduce_kernel") ||
                       call.kernel_names().starts_with("reduce_kernel") ||
                       is_among(call.stem(), "sum mean amax amin var var_mean linalg_vector_norm");
  return reduces ? reduce_case(call) : map_case(call);
}

}  // namespace warpline::torch
