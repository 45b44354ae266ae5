// In place of the workloads whose libraries the build did not find.
#include "validation/cupti/workloads.hpp"

namespace warpline {

#if !WARPLINE_CUDNN
std::unique_ptr<Workload> attention_workload(const Attention& /*attention*/,
                                             const Streams& /*streams*/) {
  throw Unsupported("the harness was built without a cuDNN that has the fused attention operation");
}
std::string cudnn_version() { return "no cuDNN"; }
#endif

#if !WARPLINE_CUDNN_FRONTEND
std::unique_ptr<Workload> masked_attention_workload(const Attention& /*attention*/,
                                                    const Card& /*card*/,
                                                    const Streams& /*streams*/) {
  throw Unsupported(
      "causal, window and pass backward need cuDNN's frontend, which the harness was built "
      "without");
}
#endif

#if !WARPLINE_NCCL
std::unique_ptr<Workload> collective_workload(const Collective& /*collective*/,
                                              const Streams& /*streams*/) {
  throw Unsupported("the harness was built without NCCL");
}
std::string nccl_version() { return "no NCCL"; }
#endif

}  // namespace warpline
