#include "hw/spec.hpp"

namespace warpline {
namespace {

using enum Dimension;

// The bounds are far outside any real part. They keep every product in the model finite.
constexpr Rule kClock = between(1e6, 1e12, frequency);
constexpr Rule kLinkRate = between(1e6, 1e18, byte_rate);
constexpr Rule kOptionalLinkRate = between(0, 1e18, byte_rate);
constexpr Rule kPipeRate = between(1e-3, 1e6, ops_per_cycle);
constexpr Rule kSmRate = between(1e-3, 1e9, bytes_per_cycle);
constexpr Rule kDelay = between(0, 1, duration);
constexpr Rule kEnergy = between(0, 1e-6, energy);
constexpr Rule kRatio = between(0, 1024);
constexpr Rule kShare = between(0.01, 1);
constexpr Rule kUnits = between(1, 1 << 20);

Schema<ClockSpec> clock_schema() {
  return Schema<ClockSpec>()
      .add("max", &ClockSpec::max, "SM clock when power allows", kClock)
      .add("tensor_share", &ClockSpec::tensor_share,
           "share of clock.max reached while tensor cores run", between(0.01, 1))
      .add("datasheet", &ClockSpec::datasheet, "SM clock behind the datasheet's tensor peaks",
           kClock)
      .add("min", &ClockSpec::min, "lowest SM clock that the power limit can force", kClock);
}

Schema<SmSpec> sm_schema() {
  return Schema<SmSpec>()
      .add("count", &SmSpec::count, "enabled SMs", kUnits)
      .add("per_gpc", &SmSpec::per_gpc, "SMs in a full GPC; a cluster cannot span GPCs", kUnits)
      .add("max_cluster", &SmSpec::max_cluster, "most CTAs in a cluster", kUnits)
      .add("max_ctas", &SmSpec::max_ctas, "most resident CTAs on an SM", kUnits)
      .add("max_threads", &SmSpec::max_threads, "most resident threads on an SM", kUnits)
      .add("registers", &SmSpec::registers, "32-bit registers in an SM", between(1, 1 << 30))
      .add("thread_registers", &SmSpec::thread_registers, "most registers for a thread", kUnits)
      .add("register_bandwidth", &SmSpec::register_bandwidth, "register reads plus writes", kSmRate)
      .add("issue_rate", &SmSpec::issue_rate, "thread instructions issued", kPipeRate)
      .add("fma_rate", &SmSpec::fma_rate, "FP32 fused multiply-adds", kPipeRate)
      .add("alu_rate", &SmSpec::alu_rate, "logic, comparisons and conversions", kPipeRate)
      .add("imul_rate", &SmSpec::imul_rate, "32-bit integer multiplies", kPipeRate)
      .add("exp_rate", &SmSpec::exp_rate, "exponentials and other special functions", kPipeRate)
      .add("overlap_loss", &SmSpec::overlap_loss,
           "time added when two overlapping bounds are equal, as a share of either",
           between(0, 0.5));
}

Schema<TensorSpec> tensor_schema() {
  return Schema<TensorSpec>()
      .add("instruction", &TensorSpec::instruction, "family of matrix instructions")
      .add("rate", &TensorSpec::rate, "dense BF16 rate of one SM; every type scales with it",
           between(1, 1e9, flop_per_cycle))
      .add("tf32_ratio", &TensorSpec::tf32_ratio, "TF32 rate relative to BF16; 0 if absent", kRatio)
      .add("fp8_ratio", &TensorSpec::fp8_ratio, "FP8 rate relative to BF16; 0 if absent", kRatio)
      .add("fp4_ratio", &TensorSpec::fp4_ratio, "FP4 rate relative to BF16; 0 if absent", kRatio)
      .add("int8_ratio", &TensorSpec::int8_ratio, "INT8 rate relative to BF16; 0 if absent", kRatio)
      .add("wide_fp4_gain", &TensorSpec::wide_fp4_gain,
           "further FP4 gain of the deeper two-CTA instruction, for recipes that use it",
           between(1, 1024))
      .add("sync_ratio", &TensorSpec::sync_ratio, "rate of mma.sync relative to tensor.rate",
           kShare)
      .add("accumulator_cost", &TensorSpec::accumulator_cost,
           "register bandwidth per accumulator byte, relative to an operand byte",
           between(0.01, 1024))
      .add("block_scales", &TensorSpec::block_scales, "tensor cores apply block scales themselves")
      .add("shape_m", &TensorSpec::shape_m, "rows of one SM's instruction at full rate", kUnits)
      .add("step_n", &TensorSpec::step_n, "step of an instruction's columns", kUnits)
      .add("max_n", &TensorSpec::max_n, "most columns of an instruction", kUnits)
      .add("depth", &TensorSpec::depth, "an instruction's K, in operand bytes",
           between(4, 4096, bytes))
      .add("latency", &TensorSpec::latency, "from an instruction's last input to its result",
           kCycles);
}

Schema<SmemSpec> smem_schema() {
  return Schema<SmemSpec>()
      .add("size", &SmemSpec::size, "shared memory of an SM", between(1, 1e12, bytes))
      .add("reserved", &SmemSpec::reserved, "shared memory that the system takes per CTA",
           between(0, 1e12, bytes))
      .add("bandwidth", &SmemSpec::bandwidth, "shared-memory bandwidth of an SM", kSmRate)
      .add("fill_share", &SmemSpec::fill_share,
           "cost of an asynchronously copied byte, relative to a read", between(0, 1))
      .add("copy_latency", &SmemSpec::copy_latency,
           "latency that an asynchronous copy and its barrier add", kCycles)
      .add("tma", &SmemSpec::tma, "TMA copies tiles, although tensor.instruction is mma_sync");
}

Schema<TmemSpec> tmem_schema() {
  return Schema<TmemSpec>()
      .add("size", &TmemSpec::size, "tensor memory of an SM; 0 if absent", between(0, 1e12, bytes))
      .add("bandwidth", &TmemSpec::bandwidth, "bandwidth between tensor memory and registers",
           between(0, 1e9, bytes_per_cycle));
}

Schema<L2Spec> l2_schema() {
  return Schema<L2Spec>()
      .add("size", &L2Spec::size, "L2 capacity", between(1, 1e15, bytes))
      .add("usable", &L2Spec::usable, "share of L2 after which half of single-use data is evicted",
           kShare)
      .add("reuse_reach", &L2Spec::reuse_reach,
           "share of L2 after which half of data shared by many CTAs is evicted", between(0.01, 4))
      .add("sm_bandwidth", &L2Spec::sm_bandwidth,
           "L2 bandwidth for each SM and cycle of clock.max, so that it grows with the chip",
           between(0, 1e12, bytes_per_cycle))
      .add("bandwidth", &L2Spec::bandwidth,
           "bandwidth from L2 to all SMs; follows l2.sm_bandwidth unless it is given", kLinkRate)
      .add("coalescing", &L2Spec::coalescing,
           "share of repeated reads that merge with another SM's on the way, and so spare L2",
           between(0, 1))
      .add("port_bandwidth", &L2Spec::port_bandwidth, "bandwidth from L2 to one SM", kSmRate)
      .add("port_write_bandwidth", &L2Spec::port_write_bandwidth, "bandwidth from an SM to L2",
           kSmRate)
      .add("write_cost", &L2Spec::write_cost, "cost of a written byte, relative to a read",
           between(1, 1024))
      .add("edge_cost", &L2Spec::edge_cost,
           "cost of copying a byte past a matrix's edge, relative to a real byte", kRatio)
      .add("narrow_request", &L2Spec::narrow_request,
           "port bandwidth that the copy engine takes for a request of under 128 B",
           between(0, 1e6, bytes))
      .add("latency", &L2Spec::latency, "latency of an L2 hit", kDelay);
}

Schema<DramSpec> dram_schema() {
  return Schema<DramSpec>()
      .add("size", &DramSpec::size, "memory capacity", between(1, 1e18, bytes))
      .add("bandwidth", &DramSpec::bandwidth, "peak memory bandwidth", kLinkRate)
      .add("efficiency", &DramSpec::efficiency, "share of the peak that streaming reaches", kShare)
      .add("strided_cost", &DramSpec::strided_cost,
           "cost of reading short pieces of many rows, relative to streaming", between(1, 100))
      .add("latency", &DramSpec::latency, "latency of an L2 miss", kDelay);
}

Schema<LaunchSpec> launch_schema() {
  return Schema<LaunchSpec>()
      .add("kernel", &LaunchSpec::kernel, "time of an empty kernel within a graph", kDelay)
      .add("sm_cta", &LaunchSpec::sm_cta, "time between two CTA starts on one SM",
           between(0, 1e18, cycles))
      .add("cta", &LaunchSpec::cta,
           "time between two CTA starts anywhere; follows launch.sm_cta unless it is given", kDelay)
      .add("graph", &LaunchSpec::graph, "time between two replays of a graph", kDelay);
}

Schema<PowerSpec> power_schema() {
  return Schema<PowerSpec>()
      .add("limit", &PowerSpec::limit, "power held under a long load", between(1, 1e12, power))
      .add("burst", &PowerSpec::burst, "extra power that a short load may draw",
           between(0, 1e12, power))
      .add("settle", &PowerSpec::settle, "time under load until half of the burst is gone",
           between(1e-9, 1e3, duration))
      .add("idle", &PowerSpec::idle, "power drawn whatever the work", between(0, 1e12, power))
      .add("reference_clock", &PowerSpec::reference_clock, "clock at which the energies hold",
           kClock)
      .add("voltage_slope", &PowerSpec::voltage_slope,
           "relative change in voltage for a relative change in clock", between(0, 1))
      .add("tensor_energy", &PowerSpec::tensor_energy, "energy per BF16 FLOP on random data",
           kEnergy)
      .add("fp8_activity", &PowerSpec::fp8_activity, "energy of an FP8 tensor cycle over BF16's",
           kRatio)
      .add("fp4_activity", &PowerSpec::fp4_activity, "energy of an FP4 tensor cycle over BF16's",
           kRatio)
      .add("instruction_energy", &PowerSpec::instruction_energy, "energy per warp instruction",
           kEnergy)
      .add("smem_energy", &PowerSpec::smem_energy, "energy per byte of shared memory", kEnergy)
      .add("l2_energy", &PowerSpec::l2_energy, "energy per byte between L2 and an SM", kEnergy)
      .add("dram_energy", &PowerSpec::dram_energy, "energy per byte between DRAM and L2", kEnergy)
      .add("hot_loss", &PowerSpec::hot_loss,
           "training: power that a hot GPU has less for its work than in a short benchmark",
           between(0, 1e12, power))
      .add("hot_limit", &PowerSpec::hot_limit,
           "training: under a limit below this, hot_loss shrinks in proportion",
           between(0, 1e12, power))
      .add("spread", &PowerSpec::spread,
           "training: standard deviation among GPUs of their power for the same work, as a share "
           "of the limit",
           between(0, 0.2));
}

Schema<NvlinkSpec> nvlink_schema() {
  return Schema<NvlinkSpec>()
      .add("bandwidth", &NvlinkSpec::bandwidth, "NVLink bandwidth per GPU, each way; 0 if absent",
           kOptionalLinkRate)
      .add("domain", &NvlinkSpec::domain, "GPUs that share NVLink switches", kUnits)
      .add("efficiency", &NvlinkSpec::efficiency, "share of nvlink.bandwidth that stores reach",
           kShare)
      .add("switch_share", &NvlinkSpec::switch_share,
           "rate of in-switch reduction relative to stores; 0 if absent", between(0, 1))
      .add("latency", &NvlinkSpec::latency, "time until a polling peer sees a store", kDelay);
}

Schema<NetworkSpec> network_schema() {
  return Schema<NetworkSpec>()
      .add("bandwidth", &NetworkSpec::bandwidth, "network bandwidth per GPU, each way", kLinkRate)
      .add("efficiency", &NetworkSpec::efficiency, "share of network.bandwidth that is payload",
           kShare)
      .add("latency", &NetworkSpec::latency, "time until a peer sees a posted write", kDelay);
}

Schema<PcieSpec> pcie_schema() {
  return Schema<PcieSpec>()
      .add("bandwidth", &PcieSpec::bandwidth,
           "PCIe bandwidth per GPU, each way, for transfers on a GPU without NVLink",
           kOptionalLinkRate)
      .add("domain", &PcieSpec::domain, "GPUs in one host", kUnits)
      .add("efficiency", &PcieSpec::efficiency, "share of pcie.bandwidth that stores reach", kShare)
      .add("latency", &PcieSpec::latency, "time until a polling peer sees a store", kDelay);
}

Schema<KernelsSpec> kernels_schema() {
  return Schema<KernelsSpec>().add(
      "tuning", &KernelsSpec::tuning,
      "how tiles and splits are chosen: retuned for changed hardware, by the library's unchanged "
      "rule, or the best found on any hardware");
}

}  // namespace

const Choices& choices_of(Tuning /*tag*/) {
  static const Choices choices{{"retuned", "library", "best"}};
  return choices;
}

const Choices& choices_of(MmaKind /*tag*/) {
  static const Choices choices{{"mma_sync", "wgmma", "tcgen05"}, {{"mma.sync", "mma_sync"}}};
  return choices;
}

const Schema<GpuSpec>& GpuSpec::schema() {
  static const auto schema = Schema<GpuSpec>()
                                 .nest("clock.", &GpuSpec::clock, clock_schema())
                                 .nest("sm.", &GpuSpec::sm, sm_schema())
                                 .nest("tensor.", &GpuSpec::tensor, tensor_schema())
                                 .nest("smem.", &GpuSpec::smem, smem_schema())
                                 .nest("tmem.", &GpuSpec::tmem, tmem_schema())
                                 .nest("l2.", &GpuSpec::l2, l2_schema())
                                 .nest("dram.", &GpuSpec::dram, dram_schema())
                                 .nest("launch.", &GpuSpec::launch, launch_schema())
                                 .nest("power.", &GpuSpec::power, power_schema())
                                 .nest("nvlink.", &GpuSpec::nvlink, nvlink_schema())
                                 .nest("network.", &GpuSpec::network, network_schema())
                                 .nest("pcie.", &GpuSpec::pcie, pcie_schema())
                                 .nest("kernels.", &GpuSpec::kernels, kernels_schema());
  return schema;
}

}  // namespace warpline
