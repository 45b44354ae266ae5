// A GPU as its hardware file describes it. Times are in seconds, sizes in bytes, clocks in Hz,
// power in watts and bandwidths in B/s, unless marked. A rate "/clk" is for one SM and cycle.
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

/// How kernels choose their tiles and splits. workloads/tuning.hpp has the rules.
enum class Tuning : std::uint8_t {
  retuned,  ///< as the library does on a real GPU, and tuned again for any change made to it
  library,  ///< by the library's unchanged rule, whatever the hardware
  best,     ///< the fastest that a search finds, on a real GPU too
};
const Choices& choices_of(Tuning);
inline constexpr std::string_view kTuningKey = "kernels.tuning";

struct ClockSpec {
  double max = 0;
  double tensor_share = 1;  ///< share of `max` reached while tensor cores run
  double datasheet = 0;     ///< the clock behind the datasheet's tensor peaks
  double min = 0;
};

struct SmSpec {
  Count count = 0;
  Count per_gpc = 0;
  Count max_cluster = 0;
  Count max_ctas = 0;
  Count max_threads = 0;
  Count registers = 0;  ///< 32-bit
  Count thread_registers = 0;
  double register_bandwidth = 0;  ///< B/clk
  double issue_rate = 0;          ///< thread instructions/clk, like every `_rate` here
  double fma_rate = 0;
  double alu_rate = 0;
  double imul_rate = 0;
  double exp_rate = 0;
  double overlap_loss = 0;  ///< time added when two bounds are equal, as a share of one
};

struct TensorSpec {
  MmaKind instruction = MmaKind::mma_sync;
  double rate = 0;  ///< dense BF16 FLOP/clk; each `_ratio` is relative to it
  double tf32_ratio = 0;
  double fp8_ratio = 0;
  double fp4_ratio = 0;
  double wide_fp4_gain = 1;     ///< extra FP4 speed of the two-CTA instruction
  double sync_ratio = 1;        ///< the rate of mma.sync
  double accumulator_cost = 1;  ///< register bandwidth per byte, relative to an operand
  bool block_scales = false;
  Count shape_m = 0;  ///< rows of a full-rate instruction
  Count step_n = 0;   ///< columns come in multiples of this
  Count max_n = 0;
  Count depth = 0;     ///< an instruction's K, in operand bytes
  double latency = 0;  ///< cycles
  double int8_ratio = 0;
};

struct SmemSpec {
  Count size = 0;
  Count reserved = 0;       ///< by the system, per CTA
  double bandwidth = 0;     ///< B/clk
  double fill_share = 0;    ///< cost of an asynchronously copied byte, relative to a read
  double copy_latency = 0;  ///< cycles
  bool tma = false;         ///< for mma.sync GPUs; later families always have TMA
};

struct TmemSpec {
  Count size = 0;
  double bandwidth = 0;  ///< B/clk
};

struct L2Spec {
  double size = 0;
  double usable = 0;          ///< share of `size` after which half of single-use data is evicted
  double reuse_reach = 0;     ///< `usable` for data that many CTAs read, which replacement favours
  double bandwidth = 0;       ///< of the whole GPU; see hw/totals.hpp
  double port_bandwidth = 0;  ///< B/clk
  double port_write_bandwidth = 0;  ///< B/clk
  double write_cost = 1;            ///< relative to a read
  double edge_cost = 0;             ///< of a byte past a matrix's edge, relative to a real one
  double narrow_request = 0;        ///< port bytes charged for a request under 128 B
  double latency = 0;
  double sm_bandwidth = 0;  ///< B/clk: `bandwidth` for each SM, at clock.max
  double coalescing = 0;    ///< share of shared lines' repeated reads that never reach L2
};

struct DramSpec {
  double size = 0;
  double bandwidth = 0;
  double efficiency = 0;    ///< share of `bandwidth` that streaming reaches
  double strided_cost = 1;  ///< cost of reading short pieces of many rows, relative to a stream
  double latency = 0;
};

struct LaunchSpec {
  double kernel = 0;  ///< an empty kernel within a graph
  double graph = 0;   ///< between replays of a graph
  double cta = 0;     ///< between the starts of two CTAs anywhere; see hw/totals.hpp
  double sm_cta = 0;  ///< cycles between the starts of two CTAs on one SM
};

struct PowerSpec {
  double limit = 0;
  double burst = 0;   ///< extra power for a short load
  double settle = 0;  ///< time until half of the burst is gone
  double idle = 0;
  double reference_clock = 0;     ///< the clock at which the energies hold
  double voltage_slope = 0;       ///< relative voltage change per relative clock change
  double tensor_energy = 0;       ///< J per BF16 FLOP
  double fp8_activity = 1;        ///< energy of a tensor cycle, relative to BF16
  double fp4_activity = 1;        ///< energy of a tensor cycle, relative to BF16
  double instruction_energy = 0;  ///< J per warp instruction
  double smem_energy = 0;         ///< J/B
  double l2_energy = 0;           ///< J/B
  double dram_energy = 0;         ///< J/B
  // For jobs that run for minutes on many GPUs; see models/long_run.hpp.
  double hot_loss = 0;   ///< W less for the work than in a benchmark of under a second
  double hot_limit = 0;  ///< W; under a lower limit the GPU is cooler, and loses less
  double spread = 0;     ///< standard deviation among GPUs of their power, as a share of the limit
};

/// The defaults are for files that give only the datasheet's figures; they are near H100's.
struct NvlinkSpec {
  double bandwidth = 0;  ///< per GPU, each way; 0 if absent
  Count domain = 0;      ///< GPUs that share switches
  double efficiency = 0.8;
  double switch_share = 0;  ///< relative rate of in-switch reduction; 0 if absent
  double latency = 0.8e-6;
};

struct NetworkSpec {
  double bandwidth = 0;  ///< per GPU, each way
  double efficiency = 0.95;
  double latency = 5e-6;
};

/// The link between the GPUs of one host, which carries their transfers if they have no NVLink.
struct PcieSpec {
  double bandwidth = 0;  ///< per GPU, each way; 0 if it is not described
  Count domain = 8;      ///< GPUs in one host
  double efficiency = 0.8;
  double latency = 2e-6;
};

struct KernelsSpec {
  Tuning tuning = Tuning::retuned;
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
  PcieSpec pcie;
  KernelsSpec kernels;

  [[nodiscard]] bool has_tma() const { return smem.tma || tensor.instruction != MmaKind::mma_sync; }

  static const Schema<GpuSpec>& schema();
};

}  // namespace warpline
