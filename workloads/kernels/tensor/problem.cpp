#include "workloads/kernels/tensor/vocabulary.hpp"

namespace warpline {

const Choices& choices_of(TensorFunction /*tag*/) {
  static const Choices choices{
      {"map", "concat", "reduce", "softmax", "layer_norm", "rms_norm", "group_norm", "batch_norm",
       "gather", "scatter", "stencil", "foreach", "fused"},
      {{"cat", "concat"}, {"embedding", "gather"}, {"pool", "stencil"}}};
  return choices;
}

const Choices& choices_of(Functor /*tag*/) {
  static const Choices choices{{"add", "copy", "divide", "sqrt", "exp", "log", "tanh", "silu",
                                "gelu", "sin", "pow", "random", "normalize", "adam"},
                               {{"mul", "add"},
                                {"relu", "add"},
                                {"sigmoid", "silu"},
                                {"cos", "sin"},
                                {"dropout", "random"}}};
  return choices;
}

const Choices& choices_of(TensorAccess /*tag*/) {
  static const Choices choices{{"vectorized", "unrolled", "strided"}};
  return choices;
}

const Schema<TensorKernel>& TensorKernel::schema() {
  using T = TensorKernel;
  static const auto schema =
      Schema<T>()
          .add("function", &T::function, "the kind of operator")
          .add("dims", &T::dims, "the elements that it runs over, as in 16x559x1024", required({}))
          .add("reads", &T::reads,
               "inputs, as in bf16+bf16@0x0x1+fp32*64: a type, and then @ and strides or * and a "
               "size (default one dense bf16, or none if writes is given)",
               automatic())
          .add("writes", &T::writes,
               "outputs, written as reads is (default the first input's type)", automatic())
          .add("functor", &T::functor, "the arithmetic for each element")
          .add("axes", &T::axes,
               "those of dims that are reduced, normalised or indexed, from 0 (default the last; "
               "for gather and scatter the first)",
               automatic(between(0, 63)))
          .add("taps", &T::taps, "inputs that each output of a stencil is made from", kLength)
          .add("pass", &T::pass, "which pass")
          .add("warm", &T::warm, "input and output can stay in L2 between kernels")
          .add("access", &T::access, "how threads find their elements (default as PyTorch picks)",
               {.optional = true})
          .add("cta_threads", &T::cta_threads, "threads in a CTA", automatic(between(1, 1024)))
          .add("cta_elements", &T::cta_elements, "elements of dims that one CTA takes",
               automatic(between(1, kMostElements)))
          .add("kernel_count", &T::kernel_count,
               "kernels of one call; any beyond the operator's own are short helpers",
               automatic(between(1, 1e6)));
  return schema;
}

}  // namespace warpline
