// Collectives by NCCL, out of place and in FP16, with every GPU in this one process.

#include <fmt/core.h>
#include <nccl.h>

#include "validation/cupti/kernels.hpp"
#include "validation/cupti/workloads.hpp"

namespace warpline {
namespace {

using device::Element;

void check_nccl(ncclResult_t status, std::string_view call) {
  if (status != ncclSuccess)
    throw MeasureError(fmt::format("{} failed: {}", call, ncclGetErrorString(status)));
}

/// Communicators take seconds to set up, so they last as long as the process.
const std::vector<ncclComm_t>& communicators(Count gpus) {
  static std::map<Count, std::vector<ncclComm_t>> known;
  if (!known.contains(gpus)) {
    std::vector<ncclComm_t> ranks(as_size(gpus));
    check_nccl(ncclCommInitAll(ranks.data(), static_cast<int>(gpus), nullptr), "ncclCommInitAll");
    known[gpus] = ranks;
  }
  return known[gpus];
}

/// Makes a GPU current for this scope, and then switches back to GPU 0.
struct OnGpu {
  explicit OnGpu(Count gpu) { check_cuda(cudaSetDevice(static_cast<int>(gpu)), "cudaSetDevice"); }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() { cudaSetDevice(0); }
};

class CollectiveWorkload final : public Workload {
 public:
  CollectiveWorkload(const Collective& collective, const Streams& streams)
      : problem_(collective), streams_(streams), communicators_(communicators(collective.gpus)) {}
  CollectiveWorkload(const CollectiveWorkload&) = delete;
  CollectiveWorkload& operator=(const CollectiveWorkload&) = delete;
  ~CollectiveWorkload() override {
    for (const Rank& rank : ranks_) cudaStreamSynchronize(rank.stream.get());
  }

  void add_copy() override {
    for (Count gpu = 0; gpu < problem_.gpus; ++gpu) {
      const OnGpu current(gpu);
      ranks_.push_back(
          {DeviceTensor::constant(Element::fp16, elements(),
                                  device::encode(Element::fp16, static_cast<float>(gpu + 1))),
           {Element::fp16, elements()},
           new_stream()});
    }
  }

  void launch(Count /*copy*/, int stream) override {
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    ncclResult_t status = ncclSuccess;
    for (std::size_t gpu = 0; gpu < ranks_.size() && status == ncclSuccess; ++gpu)
      status = call(ranks_[gpu], communicators_[gpu],
                    gpu == 0 ? streams_.at(as_size(stream)) : ranks_[gpu].stream.get());
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
    check_nccl(status, name(problem_.kind));
  }

  void check() override {
    const Count received =
        problem_.kind == CollectiveKind::reduce_scatter ? elements() / problem_.gpus : elements();
    require_close(ranks_.front().output.reader()(received - 1, 1),
                  std::array{collective_result(problem_.kind, problem_.gpus)}, 0);
  }

  [[nodiscard]] bool is_collective() const override { return true; }

  void hold_peers() override {
    for (Count gpu = 1; gpu < problem_.gpus; ++gpu) {
      const OnGpu current(gpu);
      device::hold(ranks_[as_size(gpu)].stream.get());
    }
  }

 private:
  struct Rank {
    DeviceTensor input;
    DeviceTensor output;
    Stream stream;
  };

  [[nodiscard]] Count elements() const { return problem_.bytes / 2; }

  ncclResult_t call(const Rank& rank, ncclComm_t group, cudaStream_t stream) const {
    const auto* input = reinterpret_cast<const std::uint16_t*>(rank.input.data());
    auto* output = reinterpret_cast<std::uint16_t*>(rank.output.data());
    const std::size_t share = as_size(elements() / problem_.gpus);
    if (problem_.kind == CollectiveKind::all_reduce)
      return ncclAllReduce(input, output, as_size(elements()), ncclHalf, ncclSum, group, stream);
    if (problem_.kind == CollectiveKind::all_gather)
      return ncclAllGather(input, output, share, ncclHalf, group, stream);
    if (problem_.kind == CollectiveKind::reduce_scatter)
      return ncclReduceScatter(input, output, share, ncclHalf, ncclSum, group, stream);
    ncclResult_t status = ncclSuccess;
    for (int peer = 0; peer < problem_.gpus && status == ncclSuccess; ++peer) {
      status = ncclSend(input + as_size(peer) * share, share, ncclHalf, peer, group, stream);
      if (status == ncclSuccess)
        status = ncclRecv(output + as_size(peer) * share, share, ncclHalf, peer, group, stream);
    }
    return status;
  }

  Collective problem_;
  Streams streams_;
  const std::vector<ncclComm_t>& communicators_;
  std::vector<Rank> ranks_;
};

}  // namespace

std::unique_ptr<Workload> collective_workload(const Collective& collective,
                                              const Streams& streams) {
  return std::make_unique<CollectiveWorkload>(collective, streams);
}

std::string nccl_version() {
  int version = 0;
  ncclGetVersion(&version);
  return "NCCL " + dotted_version(version);
}

}  // namespace warpline
