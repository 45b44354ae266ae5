// What a hardware file says. spec.cpp gives each field's meaning and unit; all are in base units.
#pragma once

#include <cstdint>

#include "base/schema.hpp"

namespace warpline {

/// The family of matrix instructions. It settles where operands and accumulators live.
enum class MmaKind : std::uint8_t {
  mma_sync,  ///< one warp; everything in registers
  wgmma,     ///< four warps; operands in shared memory, accumulators in registers
  tcgen05,   ///< one thread, for one SM or a pair; accumulators in tensor memory
};
const Choices& choices_of(MmaKind);

struct ClockSpec {
  double max = 0;
  double tensor_share = 1;
  double datasheet = 0;
  double min = 0;
};

struct SmSpec {
  Count count = 0;
  Count per_gpc = 0;
  Count max_cluster = 0;
  Count max_ctas = 0;
  Count max_threads = 0;
  Count registers = 0;
  Count thread_registers = 0;
  double register_bandwidth = 0;
  double issue_rate = 0;
  double fma_rate = 0;
  double alu_rate = 0;
  double imul_rate = 0;
  double exp_rate = 0;
  double overlap_loss = 0;
};

struct TensorSpec {
  MmaKind instruction = MmaKind::mma_sync;
  double rate = 0;
  double tf32_ratio = 0;
  double fp8_ratio = 0;
  double fp4_ratio = 0;
  double wide_fp4_gain = 1;
  double sync_ratio = 1;
  double accumulator_cost = 1;
  bool block_scales = false;
  Count shape_m = 0;
  Count step_n = 0;
  Count max_n = 0;
  Count depth = 0;
  double latency = 0;
};

struct SmemSpec {
  Count size = 0;
  Count reserved = 0;
  double bandwidth = 0;
  double fill_share = 0;
  double copy_latency = 0;
};

struct TmemSpec {
  Count size = 0;
  double bandwidth = 0;
};

struct L2Spec {
  double size = 0;
  double usable = 0;
  double reuse_reach = 0;
  double bandwidth = 0;
  double port_bandwidth = 0;
  double port_write_bandwidth = 0;
  double write_cost = 1;
  double edge_cost = 0;
  double narrow_request = 0;
  double latency = 0;
};

struct DramSpec {
  double size = 0;
  double bandwidth = 0;
  double efficiency = 0;
  double strided_cost = 1;
  double latency = 0;
};

struct LaunchSpec {
  double kernel = 0;
  double graph = 0;
  double cta = 0;
};

struct PowerSpec {
  double limit = 0;
  double burst = 0;
  double settle = 0;
  double idle = 0;
  double reference_clock = 0;
  double voltage_slope = 0;
  double tensor_energy = 0;
  double fp8_activity = 1;
  double fp4_activity = 1;
  double instruction_energy = 0;
  double smem_energy = 0;
  double l2_energy = 0;
  double dram_energy = 0;
};

/// The defaults are for files that give only the datasheet's figures; they are near H100's.
struct NvlinkSpec {
  double bandwidth = 0;
  Count domain = 0;
  double efficiency = 0.8;
  double switch_share = 0;
  double latency = 0.8e-6;
};

struct NetworkSpec {
  double bandwidth = 0;
  double efficiency = 0.95;
  double latency = 5e-6;
};

struct GpuSpec {
  ClockSpec clock;
  SmSpec sm;
  TensorSpec tensor;
  SmemSpec smem;
  TmemSpec tmem;
  L2Spec l2;
  DramSpec dram;
  LaunchSpec launch;
  PowerSpec power;
  NvlinkSpec nvlink;
  NetworkSpec network;

  static const Schema<GpuSpec>& schema();
};

}  // namespace warpline
