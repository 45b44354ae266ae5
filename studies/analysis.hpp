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
  std::string name;  ///< defaults to `problem`
  std::string problem;
  double calls;
  double measured_seconds;  ///< of one call; 0 if there is none
  Estimate estimate;
  Roofline roofline;
  DataType dtype;  ///< of its arithmetic
  std::string impl;
  bool validated;
  /// In seconds. Set if the kernel was measured near this case, even under other run conditions.
  std::optional<ErrorInterval> interval;

  [[nodiscard]] double total_seconds() const { return calls * estimate.seconds; }
  /// The useful FLOP of its GEMMs or, if it has none, the FMA pipe's FLOP. 0 for a transfer.
  [[nodiscard]] double flop() const;
};

struct Analysis {
  std::string label;  ///< its GPU, and what else tells it from the others on the page
  std::vector<Analysed> operations;
  std::string_view phase;   ///< analyses of the same phase share their charts' axes
  bool is_partial = false;  ///< from a profile in which some kernels have no model

  std::vector<BreakdownItem> path;      ///< from the datasheet's time to the predicted one
  std::vector<HardwareChange> changes;  ///< the most helpful first
  std::size_t sampled = 0;              ///< operations behind `path` and `changes`
  std::vector<Ceiling> compute;
  std::vector<Ceiling> memory;
  /// For a what-if: the same operations in the same order, on the unchanged hardware. Its ceilings
  /// are filled in, but not its `path` or `changes`.
  std::shared_ptr<const Analysis> before;

  /// Adds a plan's operations. Those with the same name and problem become one, with more calls.
  void add(const Plan& plan, const std::shared_ptr<const Platform>& platform);
  /// Sorts the operations, longest first, and fills in `path` and the members after it. Sets
  /// `before` if --set changed the platform and every operation also runs on the unchanged one.
  void complete();
  [[nodiscard]] const Platform& platform() const { return *operations.front().bound.platform; }
  [[nodiscard]] double seconds() const;
  [[nodiscard]] Amounts<Limiter> attributed() const;
};

/// Joins two analyses of the same operations, in the same order. Fills in the ceilings, but not
/// `path` or `changes`.
Analysis what_if(Analysis before, Analysis after);

/// The platform with every --set change undone.
Platform without_changes(const Platform& platform);

/// The most GPUs, or variants of one, that a page compares.
inline constexpr std::size_t kMostCompared = 16;

/// Adds the operation to its GPU's analysis, which is created if needed. Throws InputError.
void file_under_gpu(std::vector<Analysis>& analyses, Analysed one);

/// The problem in a few words, followed by any case that runs beside it.
std::string described(const BoundCase& bound);

double total_seconds(std::span<const Analysed> operations);

}  // namespace warpline
