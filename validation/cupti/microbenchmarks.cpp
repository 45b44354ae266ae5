// Small kernels that measure a card for its hardware file.
#include "validation/cupti/gpu.hpp"
#include "validation/cupti/kernels.hpp"

namespace warpline {
namespace {

using device::Element;

constexpr Count kRuns = 9;

/// The median time of a launch, after one warm-up.
double median_seconds(Gpu& gpu, const std::function<void()>& launch) {
  launch();
  gpu.take_records();
  for (Count run = 0; run < kRuns; ++run) launch();
  std::vector<double> samples;
  for (const KernelRecords& run : split_runs(gpu.take_records(), kRuns))
    samples.push_back(span_seconds(run));
  return summary_of(samples).median;
}

double read_rate(Gpu& gpu, Count bytes, unsigned passes) {
  const DeviceTensor data = DeviceTensor::random(Element::e4m3, bytes);
  return real(bytes) * passes / median_seconds(gpu, [&] {
           device::read_all(gpu.stream(), Gpu::read_ctas(), data.data(), data.word_count(), passes);
         });
}

double load_latency(Gpu& gpu, bool cold) {
  constexpr unsigned kSteps = 8192;
  constexpr unsigned kStride = 64;  // words; two cache lines, so no load prefetches the next
  const DeviceTensor zeros(Element::fp32, Count{kSteps} * kStride);
  return median_seconds(gpu,
                        [&] {
                          if (cold) gpu.flush_cache();
                          device::chase(gpu.stream(), zeros.data(), kSteps, kStride);
                        }) /
         kSteps;
}

double pipe_rate(Gpu& gpu, device::Pipe pipe) {
  const DeviceTensor cycles(Element::fp32, 2);
  median_seconds(gpu, [&] { device::fill_pipe(gpu.stream(), pipe, cycles.data()); });
  return real(device::kPipeInstructions) / real(cycles.words(0, 1).front());
}

/// The time from one kernel's end to the next, in a graph of empty kernels replayed back to back.
double empty_period(Gpu& gpu, Count kernels, Count replays) {
  const auto replay = gpu.capture([&] {
    for (Count i = 0; i < kernels; ++i) device::do_nothing(gpu.stream());
  });
  replay();
  gpu.take_records();
  gpu.hold();
  for (Count i = 0; i < replays; ++i) replay();
  return summary_of(periods(split_runs(gpu.take_records(), kernels * replays))).median;
}

}  // namespace

std::vector<CardValue> measure_card(Gpu& gpu) {
  constexpr double kKilo = 1e3;
  constexpr Count kStreamedBytes = Count{1} << 31;
  const auto reported = [](cudaDeviceAttr attribute) { return real(gpu_attribute(attribute)); };
  std::size_t free = 0;
  std::size_t memory = 0;
  check_cuda(cudaMemGetInfo(&free, &memory), "cudaMemGetInfo");
  const double peak = 2 * kKilo * reported(cudaDevAttrMemoryClockRate) *
                      reported(cudaDevAttrGlobalMemoryBusWidth) / kBitsInByte;
  const Count l2_bytes = gpu_attribute(cudaDevAttrL2CacheSize);
  const double launch = empty_period(gpu, 256, 4);
  const std::string said = "the CUDA runtime";
  const std::string pipe = "independent instructions on one SM";
  return {{"sm.count", reported(cudaDevAttrMultiProcessorCount), false, said},
          {"sm.max_threads", reported(cudaDevAttrMaxThreadsPerMultiProcessor), false, said},
          {"clock.max", kKilo * reported(cudaDevAttrClockRate), false, said},
          {"smem.size", reported(cudaDevAttrMaxSharedMemoryPerMultiprocessor), false, said},
          {"l2.size", real(l2_bytes), false, said},
          {"dram.size", static_cast<double>(memory), false, said},
          {"dram.bandwidth", peak, false, said + ": the memory's clock and bus"},
          {"dram.efficiency", read_rate(gpu, kStreamedBytes, 1) / peak, true, "reading 2 GiB"},
          {"dram.latency", load_latency(gpu, true), true, "dependent loads after a flush"},
          {"l2.bandwidth", read_rate(gpu, l2_bytes / 4, 256), true,
           "reading a quarter of L2 many times", true},
          {"l2.latency", load_latency(gpu, false), true, "dependent loads"},
          {"sm.fma_rate", pipe_rate(gpu, device::Pipe::fma), true, pipe},
          {"sm.alu_rate", pipe_rate(gpu, device::Pipe::alu), true, pipe},
          {"sm.imul_rate", pipe_rate(gpu, device::Pipe::imul), true, pipe},
          {"sm.exp_rate", pipe_rate(gpu, device::Pipe::exp), true, pipe},
          {"launch.kernel", launch, true, "empty kernels in a graph, while CUPTI records"},
          {"launch.graph", empty_period(gpu, 1, 64) - launch, true,
           "replays of a graph of one, less that"}};
}

}  // namespace warpline
