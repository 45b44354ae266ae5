// Kernels that do several operators' work at once: torch.compile's, optimisers' and extensions'.
#include <cmath>

#include <fmt/format.h>

#include "validation/import/torch_operators.hpp"
#include "workloads/kernels/tensor/operands.hpp"

namespace warpline::torch {
namespace {

/// The most expensive functor that a kernel's name mentions.
std::string_view functor_named_in(std::string_view name) {
  constexpr auto kWords = std::to_array<Alias>({{"adam", "adam"},
                                                {"gelu", "gelu"},
                                                {"geglu", "gelu"},
                                                {"dropout_backward", "normalize"},
                                                {"dropout", "random"},
                                                {"_rand", "random"},
                                                {"silu", "silu"},
                                                {"swiglu", "silu"},
                                                {"sigmoid", "silu"},
                                                {"tanh", "tanh"},
                                                {"softmax", "exp"},
                                                {"norm", "normalize"},
                                                {"rsqrt", "normalize"},
                                                {"sqrt", "sqrt"},
                                                {"divides", "divide"}});
  const auto* found =
      std::ranges::find_if(kWords, [&](const Alias& word) { return has(name, word.spelling); });
  return found == kWords.end() ? "add" : found->name;
}

/// A Triton kernel's last arguments are element counts: one for each grid dim, and then one for the
/// reduced dim. If the trace lacks them, the largest tensor gives the dims.
Counts triton_dims(const Call& call, const std::vector<Tensor>& tensors, bool reduces) {
  Counts counts;
  for (std::size_t place = 0; place < call.inputs.values.size(); ++place) {
    const std::vector<double> numbers = call.numbers(place);
    if (numbers.size() == 1 && numbers[0] >= 1 && numbers[0] <= kMostElements)
      counts.push_back(rounded(numbers[0]));
  }
  const Counts& grid = call.kernels.front()->grid;
  const Tensor& largest = *std::ranges::max_element(tensors, {}, &Tensor::elements);
  // A tiled kernel has two counts, whose product is a tensor's size, even if its grid has one row.
  const bool is_tiled =
      counts.size() > 1 && ((grid.size() > 1 && grid[1] > 1) ||
                            product_of(std::span(counts).last(2)) == largest.elements());
  const std::size_t wanted = reduces || is_tiled ? 2 : 1;
  if (counts.size() >= wanted) return {counts.end() - static_cast<Count>(wanted), counts.end()};
  return {rounded(largest.elements()) / largest.sizes.back(), largest.sizes.back()};
}

/// The trace does not say which arguments a kernel writes. Outputs come last, except that one
/// which is updated in place comes first.
bool updates_first(const Call& call, const std::vector<Tensor>& tensors, double elements) {
  const Tensor& first = tensors.front();
  const Tensor& last = tensors.back();
  if (tensors.size() == 1) return !has_any(call.name, {"zero", "full", "fill", "ones", "arange"});
  if (first.elements() != elements) return false;
  if (last.elements() < elements) return true;
  // A sum or a product of two tensors, with no third to hold the result.
  return tensors.size() == 2 && first.type == last.type &&
         has_any(call.name, {"_mul", "_add_", "backward"});
}

/// The numbers among a template's arguments, as in `Functor<float, 3, 2, 0>`.
Counts template_numbers(std::string_view name, std::string_view after) {
  const std::size_t start = name.find(after);
  if (start == std::string_view::npos) return {};
  name.remove_prefix(start + after.size());
  Counts numbers;
  for (const double number : numbers_in(name.substr(0, name.find('>'))))
    numbers.push_back(rounded(std::clamp(number, 0.0, 8.0)));
  return numbers;
}

std::string repeated_operand(std::string_view type, Count count) {
  return join(Names(as_size(count), type), "+");
}

}  // namespace

Facts triton_case(const Call& call) {
  std::vector<Tensor> tensors = call.tensors();
  if (tensors.empty()) return {};
  const bool reduces = has_any(call.name, {"triton_red", "triton_per"});
  const bool is_list = has(call.name, "triton_for");
  Counts dims = triton_dims(call, tensors, reduces);
  if (is_list)
    dims = {rounded(std::ranges::max_element(tensors, {}, &Tensor::elements)->elements())};
  const double elements = product_of(dims);
  // The kernel reads only part of a larger tensor, such as some rows of a table or a slice. But a
  // gated activation reads both halves, and pooling reads everything.
  for (Tensor& tensor : tensors) {
    const bool is_gated = tensor.elements() == 2 * elements && has(call.name, "_mul");
    if (tensor.elements() > elements && !is_gated && !has(call.name, "pool"))
      tensor.sizes = {rounded(elements)};
  }
  std::vector<std::string> reads;
  reads.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    reads.push_back(tensor.elements() == elements ? std::string(tensor.type) : tensor.sized());
  const bool is_in_place = !reduces && updates_first(call, tensors, elements);
  const std::string writes = is_in_place ? reads.front() : reads.back();
  if (!is_in_place) reads.pop_back();
  Facts facts = tensor_facts(call, "fused", dims, join(reads, "+"), writes);
  facts.push_back({"functor", std::string(functor_named_in(call.name))});
  if (reduces) facts.push_back(fact("axes", 1));
  const TracedKernel& kernel = *call.kernels.front();
  if (kernel.ctas() > 0 && kernel.threads > 0 && elements <= kMostElements) {
    facts.push_back(fact("cta_threads", kernel.threads));
    facts.push_back(fact("cta_elements", rounded(std::ceil(elements / kernel.ctas()))));
  }
  return facts;
}

/// multi_tensor_apply in PyTorch, Apex and Transformer Engine. The kernel's name gives the number
/// of tensor lists and their type. The trace seldom has the tensors' sizes, but the grid has one
/// CTA for each chunk of elements.
Facts foreach_case(const Call& call) {
  constexpr double kChunk = 65536;
  const std::string_view name = call.kernel_names();
  const double ctas = call.kernels.front()->ctas();
  const Counts depth = template_numbers(name, "metadata<");
  if (depth.empty() || depth[0] < 1 || ctas < 1 || ctas * kChunk > kMostElements) return {};
  double elements = 0;
  double chunks = 0;
  for (const Counts& sizes : call.inputs.listed) {
    elements += product_of(sizes);
    chunks += std::ceil(product_of(sizes) / kChunk);
  }
  if (chunks != ctas || elements < 1 || elements > ctas * kChunk) elements = ctas * kChunk;

  const Count lists = depth[0];
  const std::string_view functor = name.substr(std::min(name.find("functor<"), name.size()));
  const std::string_view first_type = functor.substr(0, functor.find_first_of(",>"));
  const std::string_view type = has_any(first_type, {"bfloat16", "half"}) ? "bf16" : "fp32";
  const bool steps = has_any(name, {"adam", "sgd", "lambstage", "adagrad"});
  // The template arguments of PyTorch's functors are the number of lists, the number that are read,
  // and the index of the one that is written.
  const Counts places = template_numbers(name, "functor<");
  const Count read = steps ? lists : places.size() == 3 ? places[1] : std::max<Count>(lists - 1, 1);
  const std::string writes =
      has(name, "normfunctor") ? "fp32*1"
                               : repeated_operand(type, steps ? std::max<Count>(lists - 1, 1) : 1);
  Facts facts =
      tensor_facts(call, "foreach", {rounded(elements)}, repeated_operand(type, read), writes);
  facts.push_back({"functor", std::string(functor_named_in(name))});
  facts.push_back(fact("cta_elements", rounded(std::ceil(elements / ctas))));
  facts.push_back(fact("kernel_count", 1));
  return facts;
}

/// The norms, rotary embeddings, gates and softmaxes of Apex, Transformer Engine, flash-attn, Liger
/// and vLLM. Both the operator's name and the kernel's must say what it is.
Facts extension_case(const Call& call) {
  const std::string name = lowercase(call.name);
  std::vector<Tensor> tensors = call.tensors();
  std::erase_if(tensors, [](const Tensor& one) { return !one.is_float() || one.rank() < 2; });
  if (tensors.empty() || !call.stem().empty() || call.runs("finalize")) return {};
  const Tensor& input = tensors.front();
  const bool is_backward = name.ends_with("backward");
  const auto both_say = [&](std::initializer_list<std::string_view> words) {
    return has_any(name, words) && has_any(call.kernel_names(), words);
  };
  const auto fused = [&](Count reads, Count writes) {
    Facts facts = tensor_facts(call, "fused", input.sizes, repeated_operand(input.type, reads),
                               writes > 0 ? repeated_operand(input.type, writes) : "fp32*1");
    facts.push_back({"functor", std::string(functor_named_in(name))});
    return facts;
  };
  if (has(name, "norm") && call.runs("partgradgammabeta")) return fused(2, 0);
  if (has(name, "norm") &&
      has_any(call.kernel_names(), {"norm", "ln_fwd", "ln_bwd", "computegradinput"})) {
    const Count streams = has(name, "add") ? 2 : 1;  // with the residual
    Facts facts = fused(streams + (is_backward ? 1 : 0), streams);
    facts.push_back(fact("axes", static_cast<Count>(input.rank()) - 1));
    return facts;
  }
  if (both_say({"rope", "rotary"})) return fused(1, 1);
  // These take their output first, or else two inputs of the output's size.
  if (has_any(name, {"_and_mul", "mulfunction"}) &&
      has_any(call.kernel_names(), {"_and_mul", "glu"}))
    return is_backward ? fused(3, 2) : fused(2, 1);
  if (!both_say({"softmax"})) return {};
  Facts facts = tensor_facts(call, "softmax", input.sizes, std::string(input.type));
  if (is_backward) facts.push_back({"pass", "backward"});
  return facts;
}

}  // namespace warpline::torch
