// What PyTorch runs, an operator at a time, where a framework has no fused kernel.
#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

/// One kernel over all of a node's elements.
struct EagerStep {
  std::string_view name;
  const char* reads;
  const char* writes;
  Functor functor = Functor::add;
  TensorFunction function = TensorFunction::map;
};

constexpr std::array kActivationForward{EagerStep{"silu", "bf16", "bf16", Functor::silu},
                                        EagerStep{"product", "bf16+bf16", "bf16"}};
constexpr std::array kActivationBackward{
    EagerStep{"of the input", "bf16+bf16", "bf16"}, EagerStep{"of the gate", "bf16+bf16", "bf16"},
    EagerStep{"of silu", "bf16+bf16", "bf16", Functor::silu},
    EagerStep{"join", "bf16+bf16", "bf16+bf16", Functor::copy}};

constexpr std::array kLossForward{
    EagerStep{"cast", "bf16", "fp32", Functor::copy},
    EagerStep{"maximum", "fp32", "fp32*1", Functor::add, TensorFunction::fused},
    EagerStep{"subtract", "fp32", "fp32"},
    EagerStep{"exponential", "fp32", "fp32", Functor::exp},
    EagerStep{"sum", "fp32", "fp32*1", Functor::add, TensorFunction::fused},
    EagerStep{"divide", "fp32", "fp32", Functor::divide}};
constexpr std::array kLossBackward{EagerStep{"scale", "fp32", "fp32"},
                                   EagerStep{"cast", "fp32", "bf16", Functor::copy}};

/// The last step takes over the node's kept bytes, plus `extra_bytes` for each element.
void add_steps(const Node& node, std::span<const EagerStep> steps, double extra_bytes,
               OperationGraph& out) {
  const auto& fused = std::get<Elementwise>(node.item.problem);
  for (const auto& [name, reads, writes, functor, function] : steps) {
    out.push_back(node_for(
        node, name, eager_kernel(fused.rows, fused.columns, reads, writes, functor, function)));
  }
  out.back().kept = node.kept;
  if (!node.marks.recomputed)
    out.back().kept.activation_bytes += extra_bytes * real(fused.rows) * real(fused.columns);
}

/// The kernel that adds a 16-bit gradient to the step's sum, or copies it into FSDP's buffer.
Node accumulation(const Node& node, double parameters, const TrainingJob& job) {
  const Framework& framework = job.framework;
  const std::string sum(name(framework.gradient_dtype));
  return node_for(node, "accumulate",
                  job.layout.shards_each_pass()
                      ? list_kernel(parameters, "bf16", std::string(name(framework.reduce_dtype)))
                      : list_kernel(parameters, sum + "+bf16", sum));
}

void add_weight_gradient(Node& node, const TrainingJob& job, OperationGraph& out) {
  const Framework& framework = job.framework;
  auto& gemm = std::get<Gemm>(node.item.problem);
  gemm.accumulate = framework.fuse_accumulation && framework.gradient_dtype == DataType::fp32;
  out.push_back(node);
  if (!framework.fuse_accumulation)
    out.push_back(accumulation(node, real(gemm.batch) * real(gemm.m) * real(gemm.n), job));
}

/// Before each GEMM, one kernel for each operand swizzles its block scales into the tensor cores'
/// layout.
void add_swizzles(const Node& node, const Gemm& gemm, OperationGraph& out) {
  const Format& format = format_of(gemm.dtype);
  for (const Count rows : {gemm.m * gemm.batch, gemm.n * gemm.batch * gemm.groups}) {
    const double words = scale_bytes(format, rows, gemm.k) / kFloatBytes;
    out.push_back(node_for(node, "swizzle", list_kernel(words, "fp32", "fp32")));
    out.back().counts_as = Category::quantize;
  }
}

/// Q, K and V are each copied out of the projection's result, and their gradients are joined again.
Node qkv_copy(const Node& node, const Attention& problem) {
  const Count width =
      problem.heads * problem.head_dim + problem.kv_heads * (problem.head_dim + problem.v_head_dim);
  Case copy = eager_kernel(problem.batch * problem.q_len, width, "bf16", "bf16", Functor::copy);
  std::get<TensorKernel>(copy.problem).access = TensorAccess::strided;
  return node_for(node, node.backward ? "join" : "split", copy);
}

Case eager_norm(const Elementwise& norm) {
  const bool is_forward = norm.pass == Pass::forward;
  Case item = eager_kernel(norm.rows, norm.columns, is_forward ? "bf16" : "bf16+bf16", "bf16",
                           Functor::normalize, TensorFunction::layer_norm);
  std::get<TensorKernel>(item.problem).pass = norm.pass;
  return item;
}

void add_eager(Node& node, const TrainingJob& job, OperationGraph& out) {
  using Steps = std::span<const EagerStep>;
  const auto* gemm = std::get_if<Gemm>(&node.item.problem);
  if (gemm != nullptr && format_of(gemm->dtype).microscaled && !job.framework.fuse_swizzle)
    add_swizzles(node, *gemm, out);
  if (node.marks.weight_gradient) return add_weight_gradient(node, job, out);
  const auto* attention = std::get_if<Attention>(&node.item.problem);
  if (attention != nullptr && !job.framework.fuse_qkv &&
      job.libraries.attention_impl != kUnfusedAttention)
    out.push_back(qkv_copy(node, *attention));
  const auto* fused = std::get_if<Elementwise>(&node.item.problem);
  const auto is = [&](ElementwiseKind kind) { return fused != nullptr && fused->kind == kind; };
  if (is(ElementwiseKind::gated_activation) && !job.framework.fuse_activation) {
    return add_steps(node, node.backward ? Steps(kActivationBackward) : Steps(kActivationForward),
                     node.backward ? 0 : kHalfBytes, out);
  }
  if (is(ElementwiseKind::route) && node.part == StepPart::head && !job.framework.fuse_loss)
    return add_steps(node, node.backward ? Steps(kLossBackward) : Steps(kLossForward), kFloatBytes,
                     out);
  if (is(ElementwiseKind::norm) && !job.framework.fuse_norm) node.item = eager_norm(*fused);
  out.push_back(std::move(node));
}

}  // namespace

void unfuse_elementwise(Unit& unit, const TrainingJob& job) {
  for (OperationGraph* list : {&unit.forward, &unit.backward})
    expand(*list, [&](Node& node, OperationGraph& out) { add_eager(node, job, out); });

  // An embedding's gradient is as large as its table, however few rows a pass has touched.
  const bool is_embedding = unit.layers.empty() && unit.forward.front().marks.role == Role::last;
  if (!is_embedding || !job.framework.autograd) return;
  const double table = real(ceil_div(job.model.vocab, job.layout.tp)) * real(job.model.hidden);
  const Node lookup = unit.backward.back();
  unit.backward.push_back(node_for(lookup, "zeros", list_kernel(table, "", "bf16")));
  unit.backward.push_back(accumulation(lookup, table, job));
}

}  // namespace warpline
