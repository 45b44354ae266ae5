#include "validation/import/torch_call.hpp"

#include <fmt/format.h>

#include "workloads/kernels/tensor/operands.hpp"

namespace warpline::torch {
namespace {

std::string_view operand_type(std::string_view cpp_type) {
  constexpr auto kTypes = std::to_array<Alias>({{"c10::BFloat16", "bf16"},
                                                {"c10::Half", "fp16"},
                                                {"float", "fp32"},
                                                {"double", "fp64"},
                                                {"bool", "bool"},
                                                {"signed char", "int8"},
                                                {"unsigned char", "int8"},
                                                {"c10::Float4_e2m1fn_x2", "int8"},
                                                {"short int", "int16"},
                                                {"short", "int16"},
                                                {"int", "int32"},
                                                {"long int", "int64"},
                                                {"long", "int64"},
                                                {"c10::complex<float>", "complex64"},
                                                {"c10::complex<double>", "complex128"}});
  if (cpp_type.starts_with("c10::Float8_")) return "fp8";
  const auto* found = std::ranges::find(kTypes, cpp_type, &Alias::spelling);
  return found == kTypes.end() ? std::string_view() : found->name;
}

}  // namespace

double TracedKernel::ctas() const { return grid.empty() ? 0 : std::max(0.0, product_of(grid)); }

double Tensor::elements() const { return sizes.empty() ? 0 : product_of(sizes); }

std::string Tensor::sized() const { return fmt::format("{}*{:.0f}", type, elements()); }

Call::Call(std::string_view operator_name, const OperatorInputs& arguments,
           std::vector<const TracedKernel*> distinct, Count count)
    : name(operator_name), inputs(arguments), kernels(std::move(distinct)), launches(count) {
  for (const TracedKernel* kernel : kernels) kernel_names_ += lowercase(kernel->name) + '\n';
}

std::string_view Call::stem() const {
  constexpr std::string_view kAten = "aten::";
  if (!name.starts_with(kAten)) return {};
  return name.substr(kAten.size(), name.size() - kAten.size() - (is_in_place() ? 1 : 0));
}

bool Call::is_in_place() const { return name.ends_with('_') && !name.ends_with("__"); }

bool Call::runs(std::string_view part) const { return has(kernel_names_, part); }

Tensor Call::tensor(std::size_t place) const {
  if (place >= inputs.sizes.size()) return {};
  Tensor found{inputs.sizes[place]};
  if (place < inputs.types.size()) found.type = operand_type(inputs.types[place]);
  if (found.sizes.empty() && !found.type.empty()) found.sizes = {1};
  const auto is_side = [](Count side) { return side > 0; };
  if (!std::ranges::all_of(found.sizes, is_side) || found.elements() > kMostElements) return {};
  const bool has_strides =
      place < inputs.strides.size() && inputs.strides[place].size() == found.rank();
  found.strides = has_strides ? inputs.strides[place] : row_major_strides(found.sizes);
  return found;
}

std::vector<Tensor> Call::tensors() const {
  std::vector<Tensor> all;
  for (std::size_t place = 0; place < inputs.sizes.size(); ++place) {
    if (inputs.sizes[place].empty()) continue;
    if (Tensor one = tensor(place); one && !one.type.empty()) all.push_back(std::move(one));
  }
  return all;
}

std::string_view Call::value(std::size_t place) const {
  return place < inputs.values.size() ? std::string_view(inputs.values[place]) : "";
}

std::vector<double> Call::numbers(std::size_t place) const { return numbers_in(value(place)); }

Counts Call::counts(std::size_t place) const {
  Counts whole;
  for (const double number : numbers(place))
    whole.push_back(static_cast<Count>(std::clamp(number, -kLargestSide, kLargestSide)));
  return whole;
}

bool Call::is_flag(std::size_t place) const {
  return value(place) == "True" || value(place) == "False";
}

bool Call::is_true(std::size_t place) const {
  return value(place) == "True" || parse_number(value(place)).value_or(0) > 0;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

std::vector<double> numbers_in(std::string_view list) {
  std::string text(list);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  std::vector<double> numbers;
  for (const std::string_view item : split(text, ',')) {
    if (const auto number = parse_number(item)) numbers.push_back(*number);
  }
  return numbers;
}

Assignment fact(const char* name, Count value) { return {name, std::to_string(value)}; }

std::string extents_text(std::span<const Count> extents) {
  return fmt::format("{}", fmt::join(extents, "x"));
}

Counts row_major_strides(const Counts& sizes) {
  Counts strides(sizes.size(), 1);
  for (std::size_t dim = sizes.size(); dim-- > 1;) strides[dim - 1] = strides[dim] * sizes[dim];
  return strides;
}

}  // namespace warpline::torch
