#include "models/peaks.hpp"

#include "models/tensor_core.hpp"

namespace warpline {

double peak_flops(const GpuSpec& gpu, DataType type) {
  const double sms = real(gpu.sm.count);
  if (type == DataType::fp32) return 2 * gpu.sm.fma_rate * sms * gpu.clock.max;
  const double gain = is_fp4(type) ? gpu.tensor.wide_fp4_gain : 1;
  return gpu.tensor.rate * tensor_ratio(gpu.tensor, type) * gain * sms * gpu.clock.datasheet;
}

}  // namespace warpline
