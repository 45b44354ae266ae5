#include "workloads/kernels/elementwise/kernel.hpp"

#include <cmath>

#include <fmt/core.h>

#include "workloads/kernels/stream.hpp"

namespace warpline {

namespace {

/// How many 16-bit tensors of rows x columns a kernel reads and writes.
struct Tensors {
  double read = 0;
  double written = 0;
};

Tensors tensors_of(const Elementwise& problem) {
  const bool backward = problem.pass == Pass::backward;
  const double topk = real(problem.topk);
  switch (problem.kind) {
    case ElementwiseKind::norm:
    case ElementwiseKind::convolution:
    case ElementwiseKind::activation:
      return {backward ? 2.0 : 1.0, 1};  // backward reads the input again
    case ElementwiseKind::gated_activation:
      return backward ? Tensors{3, 2} : Tensors{2, 1};
    case ElementwiseKind::residual:
      return {2, 1};
    case ElementwiseKind::residual_norm:
      return {backward ? 3.0 : 2.0, backward ? 1.0 : 2.0};
    case ElementwiseKind::mix_streams:
      return backward ? Tensors{2 * topk + 1, topk + 1} : Tensors{topk + 1, topk};
    case ElementwiseKind::cast:
      return {1, 0.5};
    case ElementwiseKind::route:
      return {1, backward ? 1.0 : 0.0};
    case ElementwiseKind::scatter:
      return backward ? Tensors{topk, 1} : Tensors{1, topk};
    case ElementwiseKind::combine:
      return backward ? Tensors{1 + topk, topk} : Tensors{topk, 1};
    case ElementwiseKind::optimizer:
      return {8, 7};  // reads four FP32 tensors; writes three, and the 16-bit weights
    default:
      return {1, 1};
  }
}

/// SFU operations per element: an exponential or a square root, and usually a reciprocal too.
double special_functions(ElementwiseKind kind) {
  using enum ElementwiseKind;
  if (contains(std::array{activation, gated_activation, convolution, optimizer}, kind)) return 2;
  return kind == route ? 1 : 0;
}

double tensor_bytes(const Elementwise& problem) {
  return real(problem.rows) * real(problem.columns) * kHalfBytes;
}

}  // namespace

const Choices& choices_of(ElementwiseKind /*tag*/) {
  static const Choices choices{
      {"norm", "rope", "activation", "gated_activation", "residual", "cast", "route", "scatter",
       "combine", "convolution", "optimizer", "residual_norm", "mix_streams"},
      {{"rmsnorm", "norm"}, {"swiglu", "gated_activation"}, {"add", "residual"}}};
  return choices;
}

void Elementwise::check() const {
  require_given("elementwise", {{"rows", rows}, {"columns", columns}});
  if (real(rows) * real(columns) * real(topk) <= kMostElements) return;
  throw InputError(
      fmt::format("rows '{}' and columns '{}' overflow: a tensor may have 2^48 elements at most",
                  rows, columns));
}

double Elementwise::read_bytes() const { return tensors_of(*this).read * tensor_bytes(*this); }
double Elementwise::write_bytes() const { return tensors_of(*this).written * tensor_bytes(*this); }

const Schema<Elementwise>& Elementwise::schema() {
  using E = Elementwise;
  constexpr Rule kSide = required(kLength);
  static const auto schema =
      Schema<E>()
          .add("function", &E::kind, "the function applied")
          .add("rows", &E::rows, "tokens", kSide)
          .add("columns", &E::columns, "elements of a token; of the output, if gated", kSide)
          .add("topk", &E::topk,
               "experts of a token, for scatter and combine; streams, for mix_streams",
               between(1, 65536))
          .add("pass", &E::pass, "which pass")
          .add("warm", &E::warm, "input and output can stay in L2 between kernels");
  return schema;
}

const Schema<ElementwiseRecipe>& ElementwiseRecipe::schema() {
  using R = ElementwiseRecipe;
  constexpr Rule kInstructions = between(0, 1e4);
  static const auto schema = [&] {
    auto fields = Schema<R>()
                      .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
                      .add("vector", &R::vector, "elements per thread", between(1, 1024))
                      .add("convert_instructions", &R::convert_instructions,
                           "instructions to widen or round an element", kInstructions)
                      .add("reduction", &R::reduction, "delay of a sum over a row",
                           between(0, 1e6, Dimension::cycles))
                      .add("backward_ratio", &R::backward_ratio,
                           "backward arithmetic relative to forward", between(0, 100));
    for (const ElementwiseKind kind : kEvery<ElementwiseKind>) {
      fields.add(
          {{"instructions." + std::string(warpline::name(kind)), "FP32 operations for an element",
            Kind::quantity, kInstructions},
           [kind](R& recipe, const Value& value) { recipe.instructions[kind] = as_number(value); },
           [kind](const R& recipe) { return Value(recipe.instructions[kind]); }});
    }
    return fields;
  }();
  return schema;
}

void add_elementwise_kernel(Kernels& kernels, const Elementwise& problem, double cold,
                            const ElementwiseRecipe& recipe, const GpuSpec& gpu) {
  using enum ElementwiseKind;
  const bool per_expert = contains(std::array{scatter, combine, mix_streams}, problem.kind);
  const bool reduces = contains(std::array{norm, residual_norm, route}, problem.kind);
  const double elements =
      real(problem.rows) * real(problem.columns) * (per_expert ? real(problem.topk) : 1);
  const double moved = (problem.read_bytes() + problem.write_bytes()) / kHalfBytes;
  const double operations = recipe.instructions[problem.kind] *
                            (problem.pass == Pass::backward ? recipe.backward_ratio : 1);
  const auto ctas = static_cast<Count>(std::ceil(elements / real(recipe.threads * recipe.vector)));
  add_pass(add_stream_kernel(kernels, name(problem.kind), ctas, recipe.threads),
           {.name = "stream",
            .read_bytes = problem.read_bytes(),
            .read_miss = cold,
            .write_bytes = problem.write_bytes(),
            .write_miss = cold,
            .arithmetic = {.fma = elements * operations,
                           .alu = moved * recipe.convert_instructions,
                           .sfu = elements * special_functions(problem.kind)},
            .serial_cycles = reduces ? recipe.reduction : 0},
           gpu.l2);
}

}  // namespace warpline
