#include "validation/import/nsight_cases.hpp"

#include <cmath>

#include <fmt/core.h>

#include "models/tensor_core.hpp"

namespace warpline {
namespace {

/// A DRAM bandwidth derived from counters may differ from the datasheet's by this fraction.
constexpr double kSameBandwidth = 0.1;

/// The type of the tensor cores' inputs, if the kernel's name says that it uses them.
std::optional<DataType> tensor_type_in(std::string_view kernel, bool is_known_to_use_them) {
  const std::string name = lowercase(kernel);
  const auto has = [&](const Names& marks) {
    return std::ranges::any_of(marks, [&](auto mark) { return name.find(mark) != name.npos; });
  };
  const bool is_on_cuda_cores = has({"sgemm", "dgemm", "gemmk1", "gemv", "simt", "ffma"});
  if (!is_known_to_use_them &&
      (is_on_cuda_cores || !has({"gemm", "nvjet", "xmma", "wmma", "tensorop", "matmul",
                                 "flash_fwd_k", "flash_bwd_dq", "flashattn", "fmha", "sdpa"})))
    return std::nullopt;
  // After "nvjet" and any architecture, a letter gives each operand's type; q is E4M3.
  if (has({"e2m1", "fp4", "_f4"})) return DataType::nvfp4;
  if (has({"e4m3", "e5m2", "fp8", "_f8", "_qq"})) return DataType::fp8;
  if (has({"int8", "_s8_", "_i8", "imma"})) return DataType::int8;
  if (has({"tf32"})) return DataType::tf32;
  return has({"bf16", "bfloat16"}) || !has({"f16", "fp16", "half"}) ? DataType::bf16
                                                                    : DataType::fp16;
}

bool gives_demand(const CountedKernel& launch) {
  if (launch.profiled_us > 0)
    return !launch.counts.empty() || !launch.percents.empty() || launch.sm_pct || launch.memory_pct;
  return std::ranges::any_of(launch.counts, [](const auto& count) { return count.second > 0; });
}

}  // namespace

ProfiledGpu::ProfiledGpu(std::string_view device, std::vector<GpuDescription> launches)
    : name(gpu_shelf().builtin_name(device)) {
  if (!name.empty()) return;
  GpuDescription gpu = launches.front();
  std::erase_if(launches, [](const GpuDescription& one) { return one.dram_bandwidth == 0; });
  std::ranges::sort(launches, {}, &GpuDescription::dram_bandwidth);
  if (!launches.empty()) gpu.dram_bandwidth = launches[launches.size() / 2].dram_bandwidth;
  name = most_alike_gpu(gpu);
  if (name.empty()) return;
  const GpuSpec& spec = shared_platform(name)->gpu();
  if (gpu.sms != spec.sm.count) sms = gpu.sms;
  if (std::abs(gpu.dram_bandwidth / spec.dram.bandwidth - 1) > kSameBandwidth)
    dram_bandwidth = kGiga * std::round(gpu.dram_bandwidth / kGiga);
}

Facts counted_facts(CountedKernel launch, std::string_view kernel, const ProfiledGpu& gpu) {
  if (!gives_demand(launch)) return {};
  launch.profiled_on = gpu.name;
  launch.profiled_sms = gpu.sms;
  launch.profiled_dram_bandwidth = gpu.dram_bandwidth;
  const auto busy = launch.percents.find(Resource::tensor);
  const bool has_percent = busy != launch.percents.end();
  if (!has_percent || busy->second > 0)
    launch.dtype = tensor_type_in(kernel, has_percent || launch.counts.contains(Resource::tensor));
  // A kernel may store a narrow type that the GPU cannot multiply, and widen it first.
  if (launch.dtype && !gpu.name.empty() &&
      !supports(shared_platform(gpu.name)->gpu(), *launch.dtype))
    launch.dtype = DataType::bf16;

  Facts facts{{"op", "counters"}};
  static const CountedKernel blank;
  for (const auto& field : CountedKernel::schema().fields()) {
    const Value value = field.get(launch);
    if (value == field.get(blank)) continue;
    if (!field.is_numeric()) {
      facts.push_back({field.name, field.format(value)});
    } else if (field.refusal(as_number(value), "").empty()) {
      const int digits = field.name.ends_with("_pct") ? 4 : 12;
      facts.push_back({field.name, fmt::format("{:.{}g}", as_number(value), digits)});
    }
  }
  return facts;
}

}  // namespace warpline
