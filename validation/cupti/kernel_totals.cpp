#include "validation/cupti/kernel_totals.hpp"

#include <fmt/core.h>

#include "base/cell.hpp"

namespace warpline {

void KernelTotals::add(const Activity& activity) {
  for (const KernelRecord& kernel : activity.kernels) {
    Total& total = totals_[{kernel.name, kernel.grid}];
    ++total.launches;
    total.nanoseconds += kernel.end_ns - kernel.start_ns;
  }
  if (device_.empty()) device_ = activity.device;
  lost_ += activity.lost;
}

std::string KernelTotals::csv() const {
  std::string text = "name,launches,measured_us,op,hw,grid\n";
  if (lost_ > 0) text += fmt::format("# Incomplete: CUPTI lost {}\n", counted(lost_, "record"));
  for (const auto& [key, total] : totals_) {
    const auto& [name, grid] = key;
    append_csv_row(text, std::array<Cell, 6>{
                             name, total.launches,
                             Number{real(total.nanoseconds) / real(total.launches) / 1e3, 12},
                             Cell(), device_, fmt::format("{}x{}x{}", grid[0], grid[1], grid[2])});
  }
  return text;
}

}  // namespace warpline
