// A parsed kernel file, whose formulas are not evaluated yet. The members have the names of the
// file's keys, which docs/kernel-files.md explains.
#pragma once

#include <array>
#include <deque>

#include "sim/kernel.hpp"
#include "workloads/kernels/user/formula.hpp"
#include "workloads/kernels/user/gpu_values.hpp"

namespace warpline {

/// A size, which the user may override, or a value that is derived from others.
struct NamedFormula {
  std::string name;
  std::size_t slot = 0;
  Formula formula;
  bool is_size = false;
  Kind kind = Kind::count;  ///< of a size: count, quantity, flag, or choice for a data type
};

struct KernelConstant {
  std::string name;
  std::size_t slot = 0;
  Dimension unit = Dimension::none;
  /// By MmaKind: the file's entry, with the constant's bare name as its key, and its value.
  std::array<std::optional<std::pair<Entry, double>>, 3> on_family;

  [[nodiscard]] const auto& given_on(const GpuSpec& gpu) const {
    return on_family.at(static_cast<std::size_t>(gpu.tensor.instruction));
  }
  /// A constant that the file gives only for other families is 0.
  [[nodiscard]] double on(const GpuSpec& gpu) const {
    return given_on(gpu) ? given_on(gpu)->second : 0;
  }
};

struct LaunchFormulas {
  std::array<Formula, 3> grid{{{1}, {1}, {1}}};  ///< rows, columns and batches
  std::array<Formula, 2> cluster{{{1}, {1}}};    ///< rows and columns
  Formula threads;
  Formula registers{32};
  Formula smem;
  Formula tmem;
  Formula persistent;
  Formula ctas_per_sm;
  Formula sms;
  Formula band;
  Formula drift;
  Formula hidden_launch;
  Formula flop;
};

struct RoleFormulas {
  std::string name;
  Formula warps;
  Formula registers;
  Formula groups{1};
};

/// The CTAs that read the same bytes of a tensor.
enum class Sharing : std::uint8_t { none, row, column, batch, all };

struct TensorFormulas {
  std::string name;
  Sharing shared = Sharing::none;
  Formula bytes;
  Formula tiled;
  Formula strided;
  Formula warm;
};

/// What carries a load or a store.
enum class Carrier : std::uint8_t { registers, copy, tma };

struct TransferFormulas {
  bool is_store = false;
  std::optional<std::size_t> tensor;
  Carrier via = Carrier::registers;
  Formula bytes;
  Formula width{16};
  Formula hit;
  Formula multicast;
  Formula split{1};
};

struct MmaFormulas {
  Formula m;
  Formula n;
  Formula k;
  Formula dtype;
  Formula count{1};
  Formula sync;
  Formula pair;
  Formula a_in_smem{1};
  Formula reads_smem{1};
};

struct InstructionFormulas {
  Formula fma;
  Formula fma_pairs;
  Formula alu;
  Formula imul;
  Formula wide_imul;
  Formula sfu;
  Formula other;
};

struct WaitFormulas {
  Formula cycles;
  Formula mma;
  Formula copy;
  Formula l2;
  Formula dram;
};

struct StepFormulas {
  std::size_t role = 0;
  Formula when{1};
  Formula times{1};
  Formula stages;
  Formula in_flight{1};
  Formula exclusive;
  Formula in_order;
  Formula smem;
  Formula tmem;
  std::vector<MmaFormulas> mmas;
  std::vector<TransferFormulas> transfers;
  InstructionFormulas instructions;
  WaitFormulas wait;
};

struct PhaseFormulas {
  std::string name;
  Cadence cadence = Cadence::every_wave;
  Formula when{1};
  Formula trips{1};
  Formula longest_trips;
  Formula sorted_run{1};
  std::vector<StepFormulas> steps;
};

/// A lane for each role, and one for the pipelined copies.
inline constexpr std::size_t kMostRoles = kMaxLanes - 1;
/// The solver takes only a few phases at a time, and a trailing or between phase must stay with the
/// phase before it.
inline constexpr std::size_t kMostPhases = 2 * kMaxKernels;
inline constexpr std::size_t kLongestKernelFile = std::size_t{1} << 20U;

class KernelDescription {
 public:
  /// `source` is the file's path, or what else errors should call the text. Throws InputError.
  KernelDescription(std::string toml, std::string source);

  /// Null if the file has no such size.
  [[nodiscard]] const NamedFormula* size(std::string_view name) const;
  [[nodiscard]] Names size_names() const;

  std::string text;
  std::string path;
  std::string title;                ///< its `name`, or else the file's stem
  std::vector<std::string> names;   ///< that its formulas read, by slot
  std::deque<GpuValue> gpu_values;  ///< those that its formulas read
  std::vector<KernelConstant> constants;
  std::vector<NamedFormula> named;  ///< each reads only those before it
  LaunchFormulas launch;
  std::vector<RoleFormulas> roles;  ///< the steps with no role share one that has no name
  std::vector<TensorFormulas> tensors;
  std::vector<PhaseFormulas> phases;
};

}  // namespace warpline
