#include "workloads/kernels/tensor/operands.hpp"

#include <cmath>

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr std::size_t kMostDims = 25;  // as in PyTorch's kernels
constexpr std::size_t kMostOperands = 256;

struct OperandType {
  std::string_view name;
  double bytes;
};
constexpr auto kOperandTypes = std::to_array<OperandType>({{"bf16", 2},
                                                           {"fp16", 2},
                                                           {"fp32", 4},
                                                           {"fp64", 8},
                                                           {"fp8", 1},
                                                           {"int8", 1},
                                                           {"int16", 2},
                                                           {"int32", 4},
                                                           {"int64", 8},
                                                           {"bool", 1},
                                                           {"complex64", 8},
                                                           {"complex128", 16}});

[[noreturn]] void refuse_text(std::string_view parameter, std::string_view text,
                              std::string_view why) {
  throw InputError(fmt::format("{} has '{:.200}': {}", parameter, text, why),
                   std::string(parameter));
}

/// An operand with a bare type comes back with neither strides nor a size.
Operand parse_operand(std::string_view parameter, std::string_view text, std::size_t rank) {
  const std::size_t mark = std::min(text.find_first_of("@*"), text.size());
  const std::string type = lowercase(trim(text.substr(0, mark)));
  Operand operand{operand_type_bytes(type)};
  if (operand.element_bytes == 0) {
    Names types;
    for (const OperandType& known : kOperandTypes) types.push_back(known.name);
    refuse_text(parameter, text, unknown("type", type, types));
  }
  if (mark == text.size()) return operand;
  if (text[mark] == '*') {
    operand.own_elements = product_of(parse_extents(parameter, text.substr(mark + 1)));
    return operand;
  }
  operand.strides = parse_extents(parameter, text.substr(mark + 1), 0);
  if (operand.strides.size() != rank) {
    refuse_text(parameter, text,
                fmt::format("that is {}, and dims has {}",
                            counted(std::ssize(operand.strides), "stride"), rank));
  }
  return operand;
}

std::vector<Operand> parse_operands(std::string_view parameter, std::string_view text,
                                    std::size_t rank) {
  std::vector<Operand> operands;
  if (text.empty()) return operands;
  const Names items = split(text, kListSeparator);
  if (items.size() > kMostOperands) refuse_text(parameter, text, "256 operands is the limit");
  for (const std::string_view item : items)
    operands.push_back(parse_operand(parameter, item, rank));
  return operands;
}

/// Gives dense strides to the operands that have no layout yet. `order` has the fastest dim first.
void lay_out(std::vector<Operand>& operands, const Counts& dims,
             std::span<const std::size_t> order) {
  for (Operand& operand : operands) {
    if (!operand.strides.empty() || operand.own_elements > 0) continue;
    operand.strides.resize(dims.size());
    Count stride = 1;
    for (const std::size_t dim : order)
      operand.strides[dim] = std::exchange(stride, stride * dims[dim]);
  }
}

Counts checked_axes(const TensorKernel& problem, Count rank) {
  using enum TensorFunction;
  Counts axes = problem.axes;
  if (axes.empty())
    return {problem.function == gather || problem.function == scatter ? 0 : rank - 1};
  std::ranges::sort(axes);
  if (axes.back() >= rank || std::ranges::adjacent_find(axes) != axes.end()) {
    throw InputError(
        fmt::format("axes has '{}', and must name each of 0 to {} at most once",
                    axes.back() >= rank ? axes.back() : *std::ranges::adjacent_find(axes),
                    rank - 1),
        "axes");
  }
  return axes;
}

}  // namespace

Counts parse_extents(std::string_view parameter, std::string_view text, Count least) {
  const FieldInfo side{std::string(parameter), "", Kind::count,
                       between(real(least), kMostElements)};
  const std::string lower = lowercase(text);
  const Names items = split(lower, 'x');
  if (items.size() > kMostDims) refuse_text(parameter, text, "25 dimensions is the limit");
  Counts extents;
  for (const std::string_view item : items) {
    if (item.empty()) refuse_text(parameter, text, "an x must stand between two numbers");
    extents.push_back(std::get<Count>(side.parse(item)));
  }
  if (least > 0 && product_of(extents) > kMostElements)
    refuse_text(parameter, text, "a tensor may have 2^48 elements at most");
  return extents;
}

double product_of(std::span<const Count> extents) {
  double product = 1;
  for (const Count extent : extents) product *= real(extent);
  return product;
}

double operand_type_bytes(std::string_view type) {
  const auto* found = std::ranges::find(kOperandTypes, type, &OperandType::name);
  return found == kOperandTypes.end() ? 0 : found->bytes;
}

TensorShape::TensorShape(const TensorKernel& problem) {
  require_given("a tensor operator", {{"dims", std::ssize(problem.dims)}});
  dims = parse_extents("dims", problem.dims);
  elements = product_of(dims);
  const bool is_bare = problem.reads.empty() && problem.writes.empty();
  reads = parse_operands("reads", is_bare ? "bf16" : problem.reads, dims.size());
  writes = parse_operands("writes", problem.writes, dims.size());
  if (writes.empty()) writes.push_back({reads.front().element_bytes});
  using enum TensorFunction;
  if (reads.empty() && !contains(std::array{map, for_each, fused}, problem.function))
    reads.push_back({writes.front().element_bytes});
  axes = checked_axes(problem, std::ssize(dims));

  for (std::size_t dim = dims.size(); dim-- > 0;) {
    if (dims[dim] > 1) order_.push_back(dim);
  }
  lay_out(reads, dims, order_);
  order_dims();
  lay_out(writes, dims, order_);
}

/// Orders the dims as TensorIterator does. The first operand whose strides differ in two dims
/// decides which is faster. Outputs are checked before inputs.
void TensorShape::order_dims() {
  const auto compare = [&](std::size_t one, std::size_t other) {
    for (const auto* list : {&writes, &reads}) {
      for (const Operand& operand : *list) {
        const Counts& strides = operand.strides;
        if (!strides.empty() && std::min(strides[one], strides[other]) > 0 &&
            strides[one] != strides[other])
          return strides[one] <=> strides[other];
      }
    }
    return std::strong_ordering::equal;
  };
  for (std::size_t next = 1; next < order_.size(); ++next) {
    for (std::size_t moving = next, before = next; before-- > 0;) {
      const auto order = compare(order_[before], order_[moving]);
      if (std::is_lt(order)) break;
      if (std::is_gt(order)) std::swap(order_[before], order_[std::exchange(moving, before)]);
    }
  }
}

Count TensorShape::merged_rank() const {
  Count rank = 1;
  for (std::size_t i = 1; i < order_.size(); ++i) {
    const auto continues = [&](const Operand& operand) {
      return operand.strides.empty() ||
             real(operand.strides[order_[i]]) ==
                 real(operand.strides[order_[i - 1]]) * real(dims[order_[i - 1]]);
    };
    if (!std::ranges::all_of(reads, continues) || !std::ranges::all_of(writes, continues)) ++rank;
  }
  return rank;
}

bool TensorShape::is_dense() const {
  const auto has_unit_stride = [&](const Operand& operand) {
    return operand.strides.empty() || order_.empty() || operand.strides[order_.front()] == 1;
  };
  return merged_rank() == 1 && std::ranges::all_of(reads, has_unit_stride) &&
         std::ranges::all_of(writes, has_unit_stride);
}

double TensorShape::axis_elements() const {
  double product = 1;
  for (const Count axis : axes) product *= real(dims[as_size(axis)]);
  return product;
}

double TensorShape::touched_bytes(const Operand& operand, double run, double granule) const {
  if (operand.strides.empty()) return operand.own_elements * operand.element_bytes;
  run = std::clamp(run, 1.0, elements);
  // The run is a box. Each side is a step in bytes, and a count of steps.
  std::vector<std::pair<double, double>> sides;
  double left = run;
  for (const std::size_t dim : order_) {
    const double steps = std::min(left, real(dims[dim]));
    if (steps > 1) sides.emplace_back(real(operand.strides[dim]) * operand.element_bytes, steps);
    left /= steps;
  }
  std::ranges::sort(sides);
  double piece_bytes = operand.element_bytes;
  double pieces = 1;
  for (const auto& [step, steps] : sides) {
    if (step <= std::max(piece_bytes, granule)) {
      piece_bytes += step * (steps - 1);
    } else {
      pieces *= steps;
    }
  }
  return elements / run * pieces * std::max(piece_bytes, granule);
}

double TensorShape::bytes() const {
  double sum = 0;
  for (const auto* list : {&reads, &writes}) {
    for (const Operand& operand : *list) sum += touched_bytes(operand, elements, 1);
  }
  return sum;
}

}  // namespace warpline
