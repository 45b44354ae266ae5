#include "workloads/kernels/counted/anchor.hpp"

#include <cmath>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/counted/root.hpp"

namespace warpline {
namespace {

constexpr Count kUsualCtaThreads = 256;
constexpr Count kRegisterGrain = 8;  // a thread's registers are allocated in eights
/// A kernel with no work and no launch would have no power either, so a search starts above zero.
constexpr double kLeastShare = 1e-12;

/// What a usual tile asks of shared memory and the issue slots, for each FLOP.
Demand operand_demand(const TensorSpec& tensor, DataType type) {
  const MmaTile tile{
      .m = 128, .n = 256, .k = 128, .warps = 8, .paired = tensor.instruction == MmaKind::tcgen05};
  return mma_demand(tile, tensor, type) * (1 / (2 * real(tile.m * tile.n * tile.k)));
}

}  // namespace

AnchoredLaunch::AnchoredLaunch(const CountedKernel& launch, const Platform& platform,
                               const Supposition& supposed)
    : launch_(launch),
      profiled_(profiled_hardware(launch, platform)),
      demand_(counted_demand(launch, profiled_, supposed.busy)),
      ctas_(or_else(launch.ctas, profiled_.spec.sm.count)),
      memory_share_(launch.memory_stall_pct.value_or(supposed.waits_on_memory ? kPercent : 0) /
                    kPercent) {
  const Machine& machine = profiled_.machine;
  waves_ = ceil_div(ctas_, occupancy(grid_on(profiled_.spec), machine).wave);
  // Sets one unknown so that the solver gives the measured time. False if even `most` is too
  // little.
  const auto reaches_with = [&](double& unknown, double most) {
    unknown = zero_between(kLeastShare * most, most, [&](double value) {
      unknown = value;
      const Kernel kernel = kernel_on(profiled_.spec, ctas_);
      return solve({&kernel, 1}, machine, {.locked_mhz = launch.profiled_mhz}).seconds -
             demand_.seconds;
    });
    return unknown < most;
  };
  if (launch.profiled_us > 0 && reaches_with(work_share_, 1)) return;
  if (supposed.busy && reaches_with(suspected_share_, 1)) return;
  // More waiting lowers the power, which may raise the clock and shorten the waits. So the search
  // goes well past the measured time.
  reaches_with(waiting_seconds_, 4 * demand_.seconds);
}

bool AnchoredLaunch::is_ported_to(const GpuSpec& gpu) const {
  return demand_.uses_tensor_cores && gpu.tensor.instruction != profiled_.spec.tensor.instruction;
}

/// A CTA that is too large for the GPU is taken to be rebuilt to fill an SM.
Kernel AnchoredLaunch::grid_on(const GpuSpec& gpu) const {
  const Count threads = round_up(or_else(launch_.threads, kUsualCtaThreads), kWarpThreads);
  const Footprint asked{.threads = threads,
                        .registers = threads * round_up(launch_.registers, kRegisterGrain),
                        .smem_bytes = launch_.smem_bytes + gpu.smem.reserved};
  const Count largest_cluster =
      std::min({gpu.sm.max_cluster, gpu.sm.per_gpc / 2, gpu.sm.count / 2});
  return {.name = "profiled",
          .cluster = launch_.cluster <= largest_cluster ? or_else(launch_.cluster, 1) : 1,
          .footprint = least(asked, {gpu.sm.max_threads, gpu.sm.registers, gpu.smem.size})};
}

/// Normally the grid is unchanged, and so are its partial waves. It scales with the SM count if it
/// was sized to fill the SMs in one wave, if the kernel is ported, or if the profile has no
/// register count from which to work out its waves.
Count AnchoredLaunch::ctas_on(const GpuSpec& gpu, const Machine& machine) const {
  const Occupancy there = occupancy(grid_on(profiled_.spec), profiled_.machine);
  const bool was_sized = ctas_ <= there.ctas_per_sm * profiled_.spec.sm.count &&
                         (ctas_ % there.sms == 0 || ctas_ % profiled_.spec.sm.count == 0);
  if (launch_.registers > 0 && !was_sized && !is_ported_to(gpu)) return ctas_;
  const Count sms = occupancy(grid_on(gpu), machine).sms;
  return ctas_ < there.sms ? std::min(ctas_, sms) : ceil_div(ctas_ * sms, there.sms);
}

Demand AnchoredLaunch::work_on(const GpuSpec& gpu) const {
  Demand work = demand_.known * work_share_ + demand_.suspected * suspected_share_;
  const DataType type = tensor_type(launch_);
  const double flop = work[Resource::tensor] * tensor_ratio(profiled_.spec.tensor, type);
  if (flop == 0) return work;
  work[Resource::tensor] = pipe_work(flop, gpu.tensor, type);
  if (!is_ported_to(gpu)) return work;
  // Each family of matrix instructions reads its operands, and is issued, in its own way.
  const Demand before = operand_demand(profiled_.spec.tensor, type);
  const Demand after = operand_demand(gpu.tensor, type);
  for (const Resource resource : {Resource::smem, Resource::issue}) {
    const double for_operands = std::min(work[resource], flop * before[resource]);
    work[resource] += for_operands * (after[resource] / before[resource] - 1);
  }
  return work;
}

Kernel AnchoredLaunch::kernel_on(const GpuSpec& gpu, Count ctas) const {
  Kernel kernel = grid_on(gpu);
  kernel.ctas = ctas;
  kernel.among_tensor_kernels = demand_.uses_tensor_cores;
  kernel.tensor_activity = tensor_activity(gpu, tensor_type(launch_));
  kernel.hidden_launch = 1 - work_share_;
  Demand work = work_on(gpu);
  work[Resource::dispatch] = work_share_ * real(ctas_);
  kernel.add_phase("counted work", Cadence::every_wave).add_step(0).work = work * (1 / real(ctas));
  if (waiting_seconds_ > 0) add_waits(kernel);
  return kernel;
}

/// Time in which the SMs had no active warp is charged once. The rest of the latency belongs to the
/// CTAs, and is charged in each wave.
void AnchoredLaunch::add_waits(Kernel& kernel) const {
  const Machine& machine = profiled_.machine;
  const double idle = demand_.seconds * (1 - launch_.active_pct.value_or(kPercent) / kPercent);
  const double once = std::clamp(idle - machine.kernel_launch_seconds, 0.0, waiting_seconds_);
  const double each = (waiting_seconds_ - once) / real(waves_) * real(ctas_) / real(kernel.ctas);

  const Latency load = load_latency(1 - launch_.l2_hit_pct.value_or(0) / kPercent);
  Latency& chain = kernel.add_phase("latency", Cadence::every_wave).add_step(0).chain;
  chain = load * (each * memory_share_ / (load * machine.wait_seconds).sum());
  chain[Wait::cycle] = each * (1 - memory_share_) * demand_.clock_hz;
  if (once > 0) {
    kernel.add_phase("start and tail", Cadence::once).add_step(0).chain[Wait::cycle] =
        once * demand_.clock_hz;
  }
}

void AnchoredLaunch::lower(const Platform& platform, Lowered& lowered) const {
  const GpuSpec& gpu = platform.gpu();
  const DataType type = tensor_type(launch_);
  if (demand_.uses_tensor_cores) platform.require(type);
  lowered.kernels.add(kernel_on(gpu, ctas_on(gpu, platform.machine())));
  const Demand work = work_on(gpu);
  lowered.roofline = memory_roofline(work[Resource::dram], gpu);
  if (work[Resource::tensor] > 0) {
    lowered.roofline.pipe_work = work[Resource::tensor];
    lowered.roofline.flop = work[Resource::tensor] * tensor_ratio(gpu.tensor, type);
    lowered.roofline.peak_flops = peak_flops(gpu, type);
    lowered.dtype = type;
  }
  lowered.impl = "counters";
  lowered.plain = false;
}

std::optional<TimeRange> range_of_times(const Case& item, const Platform& platform,
                                        double predicted_seconds) {
  const auto& launch = std::get<CountedKernel>(item.problem);
  if (launch.profiled_us == 0) return std::nullopt;
  std::vector<Supposition> suppositions;
  for (const Resource resource : uncounted_resources(launch)) {
    if (resource != Resource::tensor || supports(platform.gpu(), tensor_type(launch)))
      suppositions.push_back({.busy = resource});
  }
  if (!launch.memory_stall_pct) suppositions.push_back({.waits_on_memory = true});
  TimeRange range{predicted_seconds, predicted_seconds};
  for (const Supposition& supposed : suppositions) {
    Lowered lowered;
    AnchoredLaunch(launch, platform, supposed).lower(platform, lowered);
    const double seconds = solve(lowered.kernels, platform.machine(), item.run).seconds;
    range = {std::min(range.fastest, seconds), std::max(range.slowest, seconds)};
  }
  return range;
}

}  // namespace warpline
