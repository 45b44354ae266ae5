#include "workloads/kernels/user/launch.hpp"

#include <bit>
#include <cmath>

#include <fmt/core.h>

#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/occupancy.hpp"

namespace warpline {
namespace {

constexpr Count kMostCtaThreads = 1024;   // CUDA Programming Guide, compute capabilities
constexpr Count kRegisterAllocation = 8;  // a warp gets its registers 256 at a time
constexpr Count kLargestFootprint = Count{1} << 40U;  // far past any SM, and safe from overflow
constexpr Count kLargestGrid = Count{1} << 48U;

/// tcgen05.alloc takes a power of two of columns, from 32.
Count allocated_tmem(double bytes) {
  constexpr std::uint64_t kFewestColumns = 32;
  constexpr Count kColumnBytes = kTmemLanes * static_cast<Count>(kFloatBytes);
  const auto columns = static_cast<std::uint64_t>(std::ceil(bytes / real(kColumnBytes)));
  return columns == 0
             ? 0
             : static_cast<Count>(std::bit_ceil(std::max(columns, kFewestColumns))) * kColumnBytes;
}

class GridPlacer {
 public:
  GridPlacer(const KernelDescription& description, const Calculator& values,
             const Platform& platform)
      : launch_(description.launch),
        roles_(description.roles),
        values_(values),
        platform_(platform) {}

  LaunchedGrid place(Kernel& kernel) {
    read_grid(kernel);
    read_threads(kernel.footprint);
    const double most_bytes = real(kLargestFootprint);
    kernel.footprint.smem_bytes =
        static_cast<Count>(std::ceil(values_.within(launch_.smem, 0, most_bytes))) +
        platform_.gpu().smem.reserved;
    kernel.footprint.tmem_bytes = allocated_tmem(values_.within(launch_.tmem, 0, most_bytes));
    kernel.most_per_sm = values_.whole(launch_.ctas_per_sm, 0, kMostCtaThreads);
    kernel.most_sms = values_.whole(launch_.sms, 0, kLargestFootprint);
    kernel.one_per_sm = values_.holds(launch_.persistent) && kernel.most_per_sm == 0;
    kernel.hidden_launch = values_.within(launch_.hidden_launch, 0, 1);
    const Occupancy fit = occupancy(kernel, platform_.machine());
    if (fit.misfit != Misfit::none) refuse(fit.misfit, kernel);
    grid_.wave = std::min(fit.wave, kernel.ctas);
    return grid_;
  }

 private:
  void read_grid(Kernel& kernel) {
    grid_.rows = values_.whole(launch_.grid[0], 1, kLargestGrid);
    grid_.columns = values_.whole(launch_.grid[1], 1, kLargestGrid);
    grid_.batches = values_.whole(launch_.grid[2], 1, kLargestGrid);
    const double ctas = real(grid_.rows) * real(grid_.columns) * real(grid_.batches);
    if (ctas > real(kLargestGrid))
      values_.refuse(launch_.grid[0],
                     fmt::format("it has {:.3g} CTAs, and the most is 2^48", ctas));
    grid_.cluster_rows = values_.whole(launch_.cluster[0], 1, kMostCtaThreads);
    grid_.cluster_columns = values_.whole(launch_.cluster[1], 1, kMostCtaThreads);
    // A grid is a whole number of clusters.
    grid_.rows = round_up(grid_.rows, grid_.cluster_rows);
    grid_.columns = round_up(grid_.columns, grid_.cluster_columns);
    if (real(grid_.rows) * real(grid_.columns) * real(grid_.batches) > real(kLargestGrid))
      values_.refuse(launch_.cluster[0], "whole clusters take the grid past 2^48 CTAs");
    grid_.band = values_.within(launch_.band, 0, real(kLargestGrid));
    grid_.drift = values_.within(launch_.drift, 0, 1);
    kernel.ctas = grid_.ctas();
    kernel.cluster = grid_.cluster_rows * grid_.cluster_columns;
  }

  [[nodiscard]] Count thread_registers(const Formula& formula) const {
    const Count registers = values_.whole(formula, 1, kLargestFootprint);
    const Count most = platform_.gpu().sm.thread_registers;
    if (registers <= most) return round_up(registers, kRegisterAllocation);
    values_.refuse(formula, fmt::format("a thread needs {} registers, and may have {} on {}",
                                        registers, most, platform_.name()));
  }

  /// The CTA's threads are those of the roles, and any more that `threads` asks for.
  void read_threads(Footprint& footprint) {
    const Count usual_registers = thread_registers(launch_.registers);
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      const RoleFormulas& role = roles_[i];
      const Count warps = values_.whole(role.warps, 0, kLargestGrid);
      grid_.roles.at(i) = {warps, values_.within(role.groups, 1, real(kMostCtaThreads))};
      footprint.threads += warps * kWarpThreads;
      if (footprint.threads > kMostCtaThreads) refuse_threads(role.warps, footprint.threads);
      const bool has_own = role.registers.is_given() && warps > 0;
      footprint.registers +=
          warps * kWarpThreads * (has_own ? thread_registers(role.registers) : usual_registers);
      if (has_own && !launch_.registers.is_given()) registers_from_ = &role.registers;
    }
    if (launch_.threads.is_given() || footprint.threads == 0) {
      const Count threads = values_.whole(launch_.threads, 1, kLargestGrid);
      if (threads > kMostCtaThreads) refuse_threads(launch_.threads, threads);
      const Count more = round_up(threads, kWarpThreads) - footprint.threads;
      if (more < 0) {
        values_.refuse(launch_.threads, fmt::format("it is {}, and the roles' warps have {}",
                                                    threads, footprint.threads));
      }
      footprint.threads += more;
      footprint.registers += more * usual_registers;
    }
    for (LaunchedRole& role : grid_.roles)
      role.warps = or_else(role.warps, footprint.threads / kWarpThreads);
  }

  [[noreturn]] void refuse_threads(const Formula& formula, Count threads) const {
    values_.refuse(formula,
                   fmt::format("the kernel does not fit: it needs {} threads, and a CTA may "
                               "have {}",
                               threads, kMostCtaThreads));
  }

  [[noreturn]] void refuse(Misfit misfit, const Kernel& kernel) const {
    const Formula& cause = misfit == Misfit::smem        ? launch_.smem
                           : misfit == Misfit::tmem      ? launch_.tmem
                           : misfit == Misfit::registers ? *registers_from_
                           : misfit == Misfit::threads
                               ? launch_.threads
                               : launch_.cluster[grid_.cluster_columns > 1 ? 1 : 0];
    std::string detail;
    if (misfit == Misfit::smem) {
      const Count reserved = platform_.gpu().smem.reserved;
      detail = fmt::format("; that is {} of its own, and {} that the system reserves",
                           kernel.footprint.smem_bytes - reserved, reserved);
    } else if (misfit == Misfit::registers) {
      detail = fmt::format("; it has {} threads", kernel.footprint.threads);
    }
    values_.refuse(cause, fmt::format("the kernel does not fit on {}: it {}{}", platform_.name(),
                                      describe(misfit, kernel, platform_.machine()), detail));
  }

  const LaunchFormulas& launch_;
  const std::vector<RoleFormulas>& roles_;
  const Calculator& values_;
  const Platform& platform_;
  const Formula* registers_from_ = &launch_.registers;  ///< the line to blame for too many
  LaunchedGrid grid_;
};

}  // namespace

LaunchedGrid place_described_kernel(Kernel& kernel, const KernelDescription& description,
                                    const Calculator& values, const Platform& platform) {
  return GridPlacer(description, values, platform).place(kernel);
}

}  // namespace warpline
