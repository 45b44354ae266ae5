#include "validation/cupti/gpu.hpp"

#include <chrono>
#include <thread>

#include <fmt/core.h>

#include "validation/cupti/kernels.hpp"
#include "validation/cupti/workloads.hpp"
#include "validation/harness/plan.hpp"

namespace warpline {
namespace {

constexpr Count kFirstCapability = 80;
constexpr Count kFlushedCaches = 4;
constexpr std::size_t kBufferBytes = 8U << 20U;

std::string cuda_version(int version) {
  return fmt::format("{}.{}", version / 1000, version / 10 % 100);
}

Card card_here() {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, 0), "cudaGetDeviceProperties");
  int gpus = 0;
  int driver = 0;
  check_cuda(cudaGetDeviceCount(&gpus), "cudaGetDeviceCount");
  check_cuda(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  return {
      properties.name, 10 * properties.major + properties.minor, gpus,
      fmt::format("driver for CUDA {}; CUDA {}; {}; {}; {}", cuda_version(driver),
                  cuda_version(CUDART_VERSION), cublas_version(), cudnn_version(), nccl_version())};
}

std::string bus_id_here() {
  std::array<char, 32> text{};
  check_cuda(cudaDeviceGetPCIBusId(text.data(), text.size(), 0), "cudaDeviceGetPCIBusId");
  return text.data();
}

/// The mask kernel's grid depends only on the SMs, so any built-in GPU can supply the rest.
Platform platform_here() {
  Platform platform(gpu_shelf().names().front());
  platform.set("sm.count", std::to_string(gpu_attribute(cudaDevAttrMultiProcessorCount)));
  platform.set("sm.max_threads",
               std::to_string(gpu_attribute(cudaDevAttrMaxThreadsPerMultiProcessor)));
  return platform;
}

}  // namespace

std::string missing_gpu() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    return "there is no NVIDIA driver";
  int gpus = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&gpus); status != cudaSuccess || gpus == 0) {
    return fmt::format(
        "no GPU can be used: {} (the driver is for CUDA {}, and this is built for {})",
        cudaGetErrorString(status), cuda_version(driver), cuda_version(CUDART_VERSION));
  }
  const Card card = card_here();
  return card.capability >= kFirstCapability ? ""
                                             : fmt::format("'{}' is older than Ampere", card.name);
}

int gpu_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, 0), "cudaDeviceGetAttribute");
  return value;
}

std::shared_ptr<Gpu::Inbox> Gpu::open_inbox() {
  auto inbox = std::make_shared<Inbox>();
  start_recording(kBufferBytes, [inbox](Activity more) {
    const std::scoped_lock lock(inbox->mutex);
    inbox->activity.add(std::move(more));
  });
  return inbox;
}

Gpu::Gpu()
    : inbox_(open_inbox()),
      card_(card_here()),
      platform_(platform_here()),
      sensor_(bus_id_here()),
      streams_{new_urgent_stream(), new_stream()},
      flushed_(DeviceTensor::random(device::Element::e4m3,
                                    kFlushedCaches * gpu_attribute(cudaDevAttrL2CacheSize))) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  event_.reset(event);
}

std::unique_ptr<Workload> Gpu::workload(const Case& item) {
  const Streams streams{streams_[0].get(), streams_[1].get()};
  if (const auto* gemm = std::get_if<Gemm>(&item.problem))
    return is_roomy(item) ? roomy_workload(*gemm, card_, streams) : gemm_workload(*gemm, streams);
  if (const auto* attention = std::get_if<Attention>(&item.problem)) {
    const AttentionShape shape(*attention);
    return shape.causal || shape.window > 0 || shape.backward()
               ? masked_attention_workload(*attention, card_, streams)
               : attention_workload(*attention, streams);
  }
  if (const auto* rng = std::get_if<Rng>(&item.problem))
    return mask_workload(*rng, platform_, streams);
  if (const auto* cast = std::get_if<Quantize>(&item.problem)) return cast_workload(*cast, streams);
  const auto& collective = std::get<Collective>(item.problem);
  gpus_used_ = std::max(gpus_used_, collective.gpus);
  return collective_workload(collective, streams);
}

std::function<void()> Gpu::capture(const std::function<void()>& launch) const {
  check_cuda(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed),
             "cudaStreamBeginCapture");
  std::exception_ptr failure;
  try {
    launch();
  } catch (const std::exception&) {
    failure = std::current_exception();  // the stream must leave capture first
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream(), &captured);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  if (failure) std::rethrow_exception(failure);
  check_cuda(status, "cudaStreamEndCapture");
  cudaGraphExec_t built = nullptr;
  check_cuda(cudaGraphInstantiate(&built, captured, 0), "cudaGraphInstantiate");
  return [own = std::shared_ptr<CUgraphExec_st>(built, cudaGraphExecDestroy), on = stream()] {
    check_cuda(cudaGraphLaunch(own.get(), on), "cudaGraphLaunch");
  };
}

std::function<void()> Gpu::graph_of(Workload& workload, Count copies) {
  return capture([&] {
    for (Count copy = 0; copy < copies; ++copy) workload.launch(copy, 0);
  });
}

unsigned Gpu::read_ctas() {
  return 4 * static_cast<unsigned>(gpu_attribute(cudaDevAttrMultiProcessorCount));
}

void Gpu::order(std::size_t first, std::size_t next) {
  check_cuda(cudaEventRecord(event_.get(), streams_.at(first).get()), "cudaEventRecord");
  check_cuda(cudaStreamWaitEvent(streams_.at(next).get(), event_.get()), "cudaStreamWaitEvent");
}

// Flushes by reading, since dirty lines would be written back while the case is timed.
void Gpu::flush_cache() {
  order(1, 0);
  device::flush(stream(), read_ctas(), flushed_.data(), flushed_.word_count());
  order(0, 1);
}

void Gpu::hold() {
  order(1, 0);
  device::hold(stream());
  order(0, 1);
}

void Gpu::rest(double seconds) {
  check_cuda(cudaGetLastError(), "a launch");
  check_cuda(cudaDeviceSynchronize(), "a kernel");
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

KernelRecords Gpu::take_records() {
  rest(0);
  // Another GPU's unfinished record would hold a whole buffer back.
  for (int gpu = static_cast<int>(gpus_used_) - 1; gpu >= 0; --gpu) {
    check_cuda(cudaSetDevice(gpu), "cudaSetDevice");
    check_cuda(cudaDeviceSynchronize(), "a kernel");
  }
  const Count dropped = flush_records();
  const std::scoped_lock lock(inbox_->mutex);
  Activity activity = std::exchange(inbox_->activity, {});
  if (dropped + activity.lost > 0)
    throw MeasureError("CUPTI dropped " + counted(dropped + activity.lost, "record"));
  std::erase_if(activity.kernels, [](const KernelRecord& record) {
    return record.device != 0 || record.name.find(device::kFlushName) != std::string::npos ||
           record.name.find(device::kHoldName) != std::string::npos;
  });
  return std::move(activity.kernels);
}

void Gpu::spin(Count cycles) {
  order(1, 0);
  device::spin(stream(), cycles);
}

MetricValues Gpu::count(const std::function<void()>& launch) {
  take_records();
  set_recording(false);
  try {
    if (!metrics_) metrics_ = open_counters();
    MetricValues values = metrics_->collect(
        [&] {
          flush_cache();
          rest(0);
        },
        launch);
    set_recording(true);
    return values;
  } catch (const MeasureError& error) {
    rest(0);  // throws if the device is lost
    set_recording(true);
    throw Unsupported(error.what());
  }
}

}  // namespace warpline
