// Operations on one GPU, each with its prediction, and what they add up to.
#pragma once

#include "studies/advice.hpp"
#include "workloads/case_table.hpp"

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

  [[nodiscard]] double total_seconds() const { return calls * estimate.seconds; }
  /// The useful ones; or where it has no product, those of the FMA pipe. 0 for a transfer.
  [[nodiscard]] double flop() const;
};

struct StandIn {
  const Analysed* operation;
  double calls;  ///< its own, or as many as take the time of all that it stands for
};

struct Analysis {
  std::string label;  ///< its GPU, and what else tells it from the others on the page
  std::vector<Analysed> operations;
  std::string_view phase;   ///< those of one phase share their axes
  bool is_partial = false;  ///< of a profile, some of whose kernels have no model

  /// Puts the longest first.
  void sort();
  [[nodiscard]] const Platform& platform() const { return *operations.front().bound.platform; }
  [[nodiscard]] double seconds() const;
  [[nodiscard]] Amounts<Limiter> attributed() const;
  /// All of a few operations. Of many, the next two take a sample with the same total time, since
  /// each operation costs them dozens of predictions.
  [[nodiscard]] std::vector<StandIn> sample() const;
  [[nodiscard]] std::vector<BreakdownItem> path() const;
  /// Fastest first.
  [[nodiscard]] std::vector<HardwareChange> changes() const;
};

double total_seconds(std::span<const Analysed> operations);

}  // namespace warpline
