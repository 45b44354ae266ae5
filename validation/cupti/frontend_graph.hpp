// Masked and backward attention, as graphs of NVIDIA's cuDNN frontend. Its headers are slow to
// compile, so only frontend_graph.cpp includes them.
#pragma once

#include <memory>
#include <unordered_map>

#include <cudnn.h>

#include "workloads/kernels/attention/problem.hpp"

namespace warpline {

class FrontendGraph {
 public:
  /// Each tensor is [batch, heads, tokens, size]; `statistics` has one float for each query.
  enum Role : std::uint8_t {
    query = 1,
    key,
    value,
    result,
    statistics,
    result_gradient,
    query_gradient,
    key_gradient,
    value_gradient
  };
  using Pointers = std::unordered_map<std::int64_t, void*>;  ///< by role

  /// If `shape` is a backward problem, its forward pass also writes the softmax statistics.
  /// Building the graph needs no GPU. Throws Unsupported if the frontend refuses the problem on a
  /// GPU of that compute capability.
  FrontendGraph(const AttentionShape& shape, Pass pass, Count capability);
  FrontendGraph(const FrontendGraph&) = delete;
  FrontendGraph& operator=(const FrontendGraph&) = delete;
  ~FrontendGraph();

  /// Builds cuDNN's operation graph. The handle may be null. lower(), choose_engine() and run()
  /// throw Unsupported or MeasureError.
  void lower(cudnnHandle_t handle);
  /// Takes the heuristic's first engine that builds, and returns the bytes of its workspace.
  Count choose_engine();
  void run(cudnnHandle_t handle, Pointers pointers, void* workspace) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpline
