// Operations on one GPU, each with its prediction, and what they add up to.
#pragma once

#include "studies/advice.hpp"
#include "studies/ceilings.hpp"
#include "studies/evidence.hpp"
#include "workloads/case_table.hpp"
#include "workloads/plan/plan.hpp"

namespace warpline {

struct Analysed {
  /// Throws InputError.
  Analysed(BoundCase bound_case, std::string label, double call_count = 1, double measured = 0);

  BoundCase bound;
  std::string name;  ///< its problem, if it has no other
  std::string problem;
  double calls;
  double measured_seconds;  ///< of one call; 0 if there is none
  Estimate estimate;
  Roofline roofline;
  DataType dtype;  ///< of its arithmetic
  std::string impl;
  bool validated;
  /// In seconds. It has one if the kernel was scored near this case, perhaps under other
  /// conditions.
  std::optional<ErrorInterval> interval;

  [[nodiscard]] double total_seconds() const { return calls * estimate.seconds; }
  /// Its useful FLOP, or with no GEMM those of the FMA pipe. 0 for a transfer.
  [[nodiscard]] double flop() const;
};

struct Analysis {
  std::string label;  ///< its GPU, and what else tells it from the others on the page
  std::vector<Analysed> operations;
  std::string_view phase;   ///< those of one phase share their axes
  bool is_partial = false;  ///< of a profile, some of whose kernels have no model

  std::vector<BreakdownItem> path;      ///< from the datasheet's time to the predicted one
  std::vector<HardwareChange> changes;  ///< the most helpful first
  std::size_t sampled = 0;              ///< operations that those two were worked out from
  std::vector<Ceiling> compute;
  std::vector<Ceiling> memory;
  /// For a what-if, the same operations in the same order, without the change. It has ceilings,
  /// but no path and no changes.
  std::shared_ptr<const Analysis> before;

  /// Adds a plan's operations. Those with the same name and problem become one, with more calls.
  void add(const Plan& plan, const std::shared_ptr<const Platform>& platform);
  /// Puts the longest operation first, and fills in `path` and the members after it. There is a
  /// `before` if --set changed the platform, and every operation runs without that.
  void complete();
  [[nodiscard]] const Platform& platform() const { return *operations.front().bound.platform; }
  [[nodiscard]] double seconds() const;
  [[nodiscard]] Amounts<Limiter> attributed() const;
};

/// Two runs of the same operations, in the same order, as one analysis with no path or changes.
Analysis what_if(Analysis before, Analysis after);

/// The platform with each value that was set put back.
Platform without_changes(const Platform& platform);

/// The most GPUs, or variants of one, that a page compares.
inline constexpr std::size_t kMostCompared = 16;

/// Adds the operation to the analysis of its GPU, which it starts if there is none. Throws
/// InputError.
void file_under_gpu(std::vector<Analysis>& analyses, Analysed one);

/// The problem in a few words, with any that runs beside it.
std::string described(const BoundCase& bound);

double total_seconds(std::span<const Analysed> operations);

}  // namespace warpline
