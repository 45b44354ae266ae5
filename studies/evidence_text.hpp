// The sentences that say which measurements back an answer.
#pragma once

#include "base/cell.hpp"
#include "studies/evidence.hpp"

namespace warpline {

/// A kernel's measured error or, if it has none, how the case differs from all measurements.
std::string kernel_evidence(const Case& item, const Evidence& evidence, const Platform& platform);

/// What is known of the error on unmeasured hardware; empty for an unchanged GPU with measurements.
/// `families` are the kernel families to quote; an empty list means all.
std::string unmeasured_hardware(const Platform& platform, const Names& families = {});

/// For an answer that no measurement backs as a whole, such as "a whole step". It names the kernels
/// that were measured alone on this GPU.
std::string no_evidence_for(std::string_view whole, const Platform& platform);

/// The cells of time_low_us and time_high_us, which are empty if there is no interval.
inline std::array<Cell, 2> interval_cells(const std::optional<ErrorInterval>& seconds) {
  if (!seconds) return {};
  return {microseconds(seconds->low), microseconds(seconds->high)};
}

}  // namespace warpline
