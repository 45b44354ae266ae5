#include "validation/import/torch_operators.hpp"

namespace warpline::torch {
namespace {

/// Most of a trace's operators are these.
constexpr auto kWrappers = std::to_array<std::string_view>({"aten::as_strided",
                                                            "aten::as_strided_",
                                                            "aten::view",
                                                            "aten::_unsafe_view",
                                                            "aten::reshape",
                                                            "aten::_reshape_alias",
                                                            "aten::empty",
                                                            "aten::empty_like",
                                                            "aten::empty_strided",
                                                            "aten::resize_",
                                                            "aten::t",
                                                            "aten::transpose",
                                                            "aten::permute",
                                                            "aten::expand",
                                                            "aten::slice",
                                                            "aten::select",
                                                            "aten::narrow",
                                                            "aten::split",
                                                            "aten::squeeze",
                                                            "aten::unsqueeze",
                                                            "aten::detach",
                                                            "detach",
                                                            "aten::alias",
                                                            "aten::to",
                                                            "aten::_to_copy",
                                                            "aten::contiguous",
                                                            "aten::clone",
                                                            "aten::linear",
                                                            "aten::matmul",
                                                            "aten::item",
                                                            "aten::_local_scalar_dense",
                                                            "aten::result_type"});

/// A trace may hold any numbers, so a case is kept only if its operation accepts the values.
bool is_readable(const Facts& facts) {
  const Operation& operation = operation_named(facts.front().text);
  Case item = operation.blank;
  try {
    for (const Assignment& given : facts) {
      if (const auto* field = operation.parameters.find(given.name))
        field->set(item, field->parse(given.text));
    }
    operation.describe_problem(item);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Facts checked(Facts facts) {
  std::erase_if(facts, [](const Assignment& given) { return given.text.empty(); });
  if (facts.empty() || !is_readable(facts)) return {};
  facts.push_back({"sustained", "true"});  // whole models run under a sustained load
  return facts;
}

}  // namespace

OperatorRole role_of(std::string_view name) {
  constexpr std::string_view kBackward = "Backward";
  const auto is_function = [](std::string_view forward) {
    return is_linear_function(forward) || (is_attention(forward) && !has(forward, "::"));
  };
  if (contains(kWrappers, name) || name.starts_with("autograd::")) return OperatorRole::wrapper;
  if (is_function(name)) return OperatorRole::function;
  if (name.ends_with(kBackward) && is_function(name.substr(0, name.size() - kBackward.size())))
    return OperatorRole::backward;
  if (is_product(name) || is_convolution(name) || is_attention(name)) return OperatorRole::product;
  return name.starts_with("aten::") ? OperatorRole::plain : OperatorRole::foreign;
}

Facts case_of(const Call& call) {
  if (is_product(call.name)) return checked(product_case(call));
  if (is_convolution(call.name)) return checked(convolution_case(call));
  if (call.name.starts_with("triton_tem")) return checked(triton_product_case(call));
  if (call.name.starts_with("triton_")) return checked(triton_case(call));
  if (Facts facts = attention_case(call); !facts.empty()) return checked(std::move(facts));
  if (call.stem().empty() || call.runs("multi_tensor_apply")) return {};
  Facts facts = indexing_case(call);
  return checked(facts.empty() ? tensor_case(call) : std::move(facts));
}

Facts case_of_kernel(const Call& call, Count earlier_gemms) {
  if (call.runs("multi_tensor_apply")) return checked(foreach_case(call));
  Facts facts = linear_function_case(call, earlier_gemms);
  return checked(facts.empty() ? extension_case(call) : std::move(facts));
}

bool lacks_values(const Call& call) {
  return call.name == "aten::_scaled_mm_v2" ? call.numbers(3).empty() : lacks_mask(call);
}

}  // namespace warpline::torch
