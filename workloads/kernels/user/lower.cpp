#include "workloads/kernels/user/lower.hpp"

#include <fmt/core.h>

#include "models/peaks.hpp"
#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/user/traffic.hpp"
#include "workloads/kernels/user/values.hpp"

namespace warpline {
namespace {

constexpr Lane kPipelineLane = kMostRoles;
constexpr std::size_t kSolverPhases = 4;  // the capacities of Kernel::phases and Phase::steps
constexpr std::size_t kSolverSteps = 14;
constexpr Count kLargestMmaSide = 65536;
constexpr Count kSchedulers = 4;  // of an SM, each with a quarter of every pipe

/// All MMAs of all CTAs.
struct MmaTotals {
  double flop = 0;                 ///< before padding
  double peak_seconds = 0;         ///< that they take at the datasheet's rates
  Demand pipe_work;                ///< `flop` in the unit of the pipe that runs it
  double active_work = 0;          ///< tensor work, weighted by its type's energy
  double issued = 0;               ///< tensor work, with padding
  double largest = 0;              ///< FLOP of the largest MMA
  DataType type = DataType::fp32;  ///< of the largest MMA
};

class DescribedLowering {
 public:
  DescribedLowering(const KernelDescription& description, const Calculator& values,
                    const Platform& platform, Lowered& lowered)
      : description_(description),
        values_(values),
        platform_(platform),
        gpu_(platform.gpu()),
        lowered_(lowered),
        kernel_(&lowered.kernels.add()),
        grid_(place_described_kernel(*kernel_, description, values, platform)),
        traffic_(description, grid_, values, gpu_) {
    kernel_->name = "described";
  }

  void lower(Count replay_copies) {
    bool last_ran = false;
    for (const PhaseFormulas& phase : description_.phases) last_ran = add_phase(phase, last_ran);
    if (kernel_->phases.empty()) values_.refuse(description_.phases.front().trips, "no phase runs");
    traffic_.charge(replay_copies);
    for (const auto& [step, waits] : dram_waits_)
      step->chain += load_latency(traffic_.cold()) * waits;
    finish();
  }

 private:
  [[nodiscard]] double amount(const Formula& formula) const {
    return values_.within(formula, 0, kLargestAmount);
  }

  /// If the current Kernel has no room for the phase, continues in a new Kernel that is fused to
  /// the same launch. A second uneven loop (one whose CTAs differ in length) needs a new Kernel
  /// too.
  void make_room(const PhaseFormulas& phase) {
    const bool is_last = &phase == &description_.phases.back();
    const Cadence next = is_last ? Cadence::once : (&phase + 1)->cadence;
    const bool is_loop = next == Cadence::between || phase.longest_trips.is_given();
    const std::size_t needed = is_loop || next == Cadence::trailing ? 2 : 1;
    const bool has_loop = std::ranges::find(kernel_->phases, Cadence::between, &Phase::cadence) !=
                          kernel_->phases.end();
    if (kernel_->phases.size() + needed <= kSolverPhases && !(is_loop && has_loop)) return;
    if (lowered_.kernels.size() == kMaxKernels)
      values_.refuse(phase.trips, "the kernel has too many uneven loops");
    kernel_ = &lowered_.kernels.add(*kernel_);
    kernel_->phases.truncate(0);
    kernel_->fused = true;
    kernel_->loop = {};
  }

  /// False if the phase does not run. `follows` says whether the one before it did.
  bool add_phase(const PhaseFormulas& formulas, bool follows) {
    const double trips = values_.holds(formulas.when) ? amount(formulas.trips) : 0;
    if (trips == 0) return false;
    Cadence cadence = formulas.cadence;
    if (cadence > Cadence::once && !follows) cadence = Cadence::every_wave;
    if (cadence <= Cadence::once) {
      make_room(formulas);
    } else if (kernel_->phases[kernel_->phases.size() - 1].cadence == Cadence::between) {
      if (cadence == Cadence::trailing)
        values_.refuse(formulas.trips,
                       "after an uneven loop, cadence may be between but not trailing");
      kernel_->phases.truncate(kernel_->phases.size() - 1);  // drop describe_loop()'s empty phase
    }
    Phase& phase = kernel_->add_phase(formulas.name, cadence, trips);
    double groups = 1;
    for (const StepFormulas& step : formulas.steps) {
      if (!values_.holds(step.when)) continue;
      add_step(phase, step);
      groups = std::max(groups, grid_.roles.at(step.role).groups);
    }
    if (cadence != Cadence::every_wave) return true;
    if (!is_dispatched_ && !values_.holds(description_.launch.persistent)) {
      (phase.steps.empty() ? phase.steps.add() : phase.steps[0]).work[Resource::dispatch] =
          1 / trips;
      is_dispatched_ = true;
    }
    if (formulas.cadence == Cadence::every_wave) describe_loop(formulas, trips, groups);
    return true;
  }

  /// The solver takes uneven CTAs only in a loop that a `between` phase follows.
  void describe_loop(const PhaseFormulas& formulas, double trips, double groups) {
    const bool is_last = &formulas == &description_.phases.back();
    if (is_last || (&formulas + 1)->cadence != Cadence::between) {
      if (!formulas.longest_trips.is_given()) return;
    }
    kernel_->loop.contenders = groups;
    if (!formulas.longest_trips.is_given()) return;
    kernel_->loop.longest = values_.within(formulas.longest_trips, trips, kLargestAmount) / trips;
    kernel_->loop.sorted_run =
        values_.whole(formulas.sorted_run, 1, static_cast<Count>(kMostElements));
    kernel_->add_phase(formulas.name, Cadence::between);
  }

  [[nodiscard]] Instructions instructions_of(const InstructionFormulas& mix) const {
    return {.fma = amount(mix.fma),
            .alu = amount(mix.alu),
            .imul = amount(mix.imul),
            .sfu = amount(mix.sfu),
            .other = amount(mix.other),
            .fma_pairs = amount(mix.fma_pairs),
            .wide_imul = amount(mix.wide_imul)};
  }

  Step& new_step(Phase& phase, const StepFormulas& formulas, const Step& like) const {
    if (phase.steps.size() < kSolverSteps) return phase.steps.add(like);
    values_.refuse(
        {.place = formulas.when.place.substr(0, formulas.when.place.rfind(':'))},
        fmt::format("a phase may have {} steps at most, and one that is in_order counts as two",
                    kSolverSteps));
  }

  void add_step(Phase& phase, const StepFormulas& formulas) {
    const double times = amount(formulas.times);
    if (times == 0) return;
    const LaunchedRole& role = grid_.roles.at(formulas.role);
    const Instructions mix = instructions_of(formulas.instructions) * times;
    const auto [busiest, others] = values_.holds(formulas.in_order)
                                       ? in_order(mix, gpu_.sm)
                                       : std::pair(demand_of(mix), Demand());

    // Work is given for the whole CTA, but each of a role's warp groups waits separately.
    const double stages =
        formulas.stages.is_given() ? values_.within(formulas.stages, 1, kLargestAmount) : 1;
    const bool is_pipelined = stages > 1;
    Step blank{.lane = is_pipelined ? kPipelineLane : static_cast<Lane>(formulas.role),
               .exclusive = values_.holds(formulas.exclusive)};
    double turns = is_pipelined ? 1 : role.groups;
    if (!is_pipelined && busiest[Resource::issue] > 0)  // few warps reach only their own schedulers
      turns = std::min(turns, real(role.warps) / real(kSchedulers));
    blank.in_flight = turns * values_.within(formulas.in_flight, 1, kLargestAmount) *
                      std::max(stages - 1, 1.0);  // one stage is being used
    if (others[Resource::issue] > 0) new_step(phase, formulas, blank).work = others;

    Step& step = new_step(phase, formulas, blank);
    step.work = busiest;
    step.work[Resource::smem] += amount(formulas.smem) * times;
    step.work[Resource::tmem] += amount(formulas.tmem) * times;
    if (step.work[Resource::tmem] > 0 && gpu_.tmem.size == 0)
      values_.refuse(formulas.tmem, platform_.name() + " has no tensor memory");
    const double waits = times * turns;
    add_waits(step, formulas.wait, waits);
    const double trips =
        phase.trips * (phase.cadence == Cadence::once ? real(grid_.wave) / real(grid_.ctas()) : 1);
    for (const MmaFormulas& mma : formulas.mmas)
      step.work += mma_work(mma, role.warps, times, trips * real(grid_.ctas()));
    for (const TransferFormulas& transfer : formulas.transfers)
      traffic_.add({&step, &transfer, amount(transfer.bytes) * times, trips, waits});
  }

  void add_waits(Step& step, const WaitFormulas& wait, double times) {
    step.chain[Wait::cycle] = amount(wait.cycles) * times;
    step.chain[Wait::mma] = amount(wait.mma) * times;
    step.chain[Wait::async_copy] = amount(wait.copy) * times;
    step.chain[Wait::l2] = amount(wait.l2) * times;
    if (wait.dram.is_given()) dram_waits_.emplace_back(&step, amount(wait.dram) * times);
  }

  [[nodiscard]] DataType type_of(const MmaFormulas& mma) const {
    const auto type = static_cast<DataType>(values_.whole(mma.dtype, 0, kCountOf<DataType> - 1));
    at_place(mma.dtype.place, [&] { platform_.require(type); });
    return type;
  }

  /// `all_trips` is how often the whole grid runs the step.
  Demand mma_work(const MmaFormulas& mma, Count warps, double times, double all_trips) {
    const double count = amount(mma.count) * times;
    if (count == 0) return {};
    const DataType type = type_of(mma);
    const TensorSpec tensor = values_.holds(mma.sync) ? sync_view(gpu_.tensor) : gpu_.tensor;
    const bool is_sync = tensor.instruction == MmaKind::mma_sync;
    const bool a_in_smem = values_.holds(mma.a_in_smem);
    const MmaTile tile{.m = values_.whole(mma.m, 1, kLargestMmaSide),
                       .n = values_.whole(mma.n, 1, kLargestMmaSide),
                       .k = values_.whole(mma.k, 1, static_cast<Count>(kLargestSide)),
                       .warps = warps,
                       .paired = values_.holds(mma.pair),
                       .a_in_smem = a_in_smem,
                       .rows_only = !a_in_smem};
    if (tile.paired && (tensor.instruction != MmaKind::tcgen05 || kernel_->cluster % 2 != 0)) {
      values_.refuse(mma.pair, fmt::format("a pair of CTAs needs tcgen05 and an even cluster; this "
                                           "is {} in a cluster of {}",
                                           name(tensor.instruction), kernel_->cluster));
    }
    const double sums = real(tile.m) * real(tile.n) * kFloatBytes;
    if (const double room = real(gpu_.sm.registers) * kRegisterBytes + real(gpu_.tmem.size);
        sums > room) {
      values_.refuse(mma.m,
                     fmt::format("the FP32 sums of a {} x {} tile take {} bytes, and an SM's "
                                 "registers and tensor memory hold {}",
                                 tile.m, tile.n, sums, room));
    }
    Demand work = mma_demand(tile, tensor, type) * count;
    if (!values_.holds(mma.reads_smem)) {
      if (is_sync && type != DataType::fp32)
        work[Resource::issue] -= work[Resource::smem] / (kVectorBytes * real(kWarpThreads));
      work[Resource::smem] = 0;
    }

    const double flop = 2 * real(tile.m) * real(tile.n) * real(tile.k) * count * all_trips;
    const double useful = pipe_work(flop, gpu_.tensor, type);
    totals_.flop += flop;
    totals_.peak_seconds += flop / peak_flops(gpu_, type);
    totals_.issued += work[Resource::tensor] * all_trips;
    totals_.pipe_work[pipe_of(type)] += useful;
    if (type != DataType::fp32) totals_.active_work += useful * tensor_activity(gpu_, type);
    if (flop > totals_.largest) totals_.type = type;
    totals_.largest = std::max(totals_.largest, flop);
    return work;
  }

  void finish() {
    const Formula& stated = description_.launch.flop;
    // At least a byte, so that a kernel that moves nothing still has an intensity.
    Roofline& roofline = lowered_.roofline =
        memory_roofline(std::max(traffic_.operand_bytes(), 1.0), gpu_);
    roofline.flop =
        stated.is_given() ? values_.within(stated, 0, square(kLargestAmount)) : totals_.flop;
    roofline.pipe = pipe_of(totals_.type);
    roofline.pipe_work = pipe_work(roofline.flop, gpu_.tensor, DataType::fp32);
    if (totals_.flop > 0) {
      const double useful = roofline.flop / totals_.flop;
      roofline.peak_flops = totals_.flop / totals_.peak_seconds;
      roofline.pipe_work = totals_.pipe_work[roofline.pipe] * useful;
      lowered_.dtype = totals_.type;
      for (Kernel& kernel : lowered_.kernels) {
        // Padding multiplies zeros, which switch few transistors.
        if (totals_.issued > 0)
          kernel.tensor_activity = totals_.active_work * std::min(useful, 1.0) / totals_.issued;
        kernel.among_tensor_kernels = totals_.issued > 0;  // its parts share one clock
      }
      start_cold(lowered_.kernels, traffic_.cold());
    }
    lowered_.memory_bytes = traffic_.operand_bytes();
    lowered_.impl = kOwnImpl;
    lowered_.plain = false;
  }

  const KernelDescription& description_;
  const Calculator& values_;
  const Platform& platform_;
  const GpuSpec& gpu_;
  Lowered& lowered_;
  Kernel* kernel_;  ///< the part that takes the next phase
  LaunchedGrid grid_;
  KernelTraffic traffic_;
  MmaTotals totals_;
  /// Waits for a first touch, which are shorter in a benchmark loop that L2 holds.
  std::vector<std::pair<Step*, double>> dram_waits_;
  bool is_dispatched_ = false;  ///< a phase has been charged for starting the CTAs
};

}  // namespace

void lower_user_kernel(const UserKernel& kernel, Count replay_copies, const Platform& platform,
                       Lowered& lowered) {
  const KernelDescription& description = description_of(kernel);
  Calculator values(description.names);
  assign_values(values, kernel, platform);
  DescribedLowering(description, values, platform, lowered).lower(replay_copies);
}

}  // namespace warpline
