// The L2 and DRAM demand of a described kernel's loads and stores. Hit rates depend on all
// transfers together, so the transfers are collected first, and charged to their steps at the end.
#pragma once

#include "models/memory.hpp"
#include "workloads/kernels/user/launch.hpp"

namespace warpline {

/// The most bytes, instructions or trips that one formula may give.
inline constexpr double kLargestAmount = 1e18;

class KernelTraffic {
 public:
  /// A load or a store of one CTA.
  struct Transfer {
    Step* step = nullptr;
    const TransferFormulas* formulas = nullptr;
    double bytes = 0;  ///< in each trip
    double trips = 0;  ///< of the mean CTA
    double waits = 0;  ///< times per trip that the step waits for its loads
  };

  KernelTraffic(const KernelDescription& description, const LaunchedGrid& grid,
                const Calculator& values, const GpuSpec& gpu);

  /// The transfers of one step must be added consecutively.
  void add(const Transfer& transfer);
  /// Adds the traffic and the waits to the steps. Throws InputError.
  void charge(Count replay_copies);

  /// Each byte that is read, once, and each that is written, once.
  [[nodiscard]] double operand_bytes() const { return read_bytes_ + written_bytes_; }
  /// The share of first touches that miss L2.
  [[nodiscard]] double cold() const { return cold_; }

 private:
  /// All reads, or all writes, of one tensor. Bytes are one CTA's, unless marked.
  struct Flow {
    const TensorFormulas* tensor = nullptr;  ///< none for a transfer that names no tensor
    bool is_store = false;
    double hit = 0;    ///< the share that the file says L2 has
    double asked = 0;  ///< requested, including bytes past the tensor's edge
    double moved = 0;
    double panel = 0;     ///< the part of the tensor that the CTA covers
    double sharers = 1;   ///< CTAs that cover the same part
    double distinct = 0;  ///< of all CTAs
    double first_miss = 0;
    double dram = 0;  ///< of all CTAs

    [[nodiscard]] Sharing sharing() const {
      return tensor == nullptr ? Sharing::none : tensor->shared;
    }
  };

  void measure(Flow& flow) const;
  [[nodiscard]] double sharers_of(Sharing sharing) const;
  [[nodiscard]] double panel_bytes(Sharing sharing) const;
  [[nodiscard]] PanelGrid drifting(PanelGrid grid, double edge) const;
  [[nodiscard]] double reread_panels() const;
  [[nodiscard]] double reread_whole(Sharing sharing) const;
  void spread(double bytes, Sharing one, Sharing other);
  void add_misses();
  void charge(const Transfer& transfer, const Flow& flow) const;

  const LaunchedGrid& grid_;
  const Calculator& values_;
  const GpuSpec& gpu_;
  double ctas_;
  std::vector<Flow> flows_;  ///< each tensor's reads and writes, and then the transfers with none
  std::vector<std::pair<Transfer, std::size_t>> transfers_;  ///< each with its flow's index
  double loop_trips_ = 1;                                    ///< of the load that moves most
  double most_loaded_ = 0;
  double read_bytes_ = 0;
  double written_bytes_ = 0;
  double cold_ = 1;
};

}  // namespace warpline
