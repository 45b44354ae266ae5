// Counts SASS instructions by the pipe that runs them, and by what they move or multiply.
#pragma once

#include <string>

#include "models/data_type.hpp"
#include "models/sm.hpp"
#include "validation/sass/listing.hpp"

namespace warpline {

using PipeCount = double Instructions::*;

/// Each with its key in a kernel's file.
inline constexpr auto kSassPipes = std::to_array<std::pair<std::string_view, PipeCount>>({
    {"fma", &Instructions::fma},
    {"fma_pairs", &Instructions::fma_pairs},
    {"alu", &Instructions::alu},
    {"imul", &Instructions::imul},
    {"wide_imul", &Instructions::wide_imul},
    {"sfu", &Instructions::sfu},
    {"other", &Instructions::other},
});

struct SassMma {
  MmaKind kind = MmaKind::mma_sync;
  Count m = 0;  ///< of one CTA; m and n are 0 if the code works them out as it runs
  Count n = 0;
  Count k = 0;
  DataType dtype = DataType::bf16;
  bool a_in_smem = true;
  bool pair = false;

  auto operator<=>(const SassMma&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A load or a store of global memory by each thread.
struct SassAccess {
  enum class Way : std::uint8_t { load, copy, store } way = Way::load;
  Count width = 0;  ///< bytes

  auto operator<=>(const SassAccess&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// What one thread runs in one pass through some code.
struct SassMix {
  Count instructions = 0;
  Instructions pipes;  ///< all but the MMAs and the accesses
  std::map<SassMma, Count> mmas;
  std::map<SassAccess, Count> accesses;
  Count smem_bytes = 0;
  Count tmem_bytes = 0;
  Count tma_loads = 0;
  Count tma_stores = 0;
  Count barriers = 0;  ///< of the whole CTA
  Count polls = 0;     ///< of a barrier in shared memory, or sleeps
  Count fp64 = 0;
  std::map<std::string_view, Count> unknown;  ///< opcodes, which count as `other`

  void add(const SassMix& more);
  [[nodiscard]] Count bytes(SassAccess::Way way) const;
  [[nodiscard]] bool has_mma(MmaKind kind) const;
  /// Whether it multiplies matrices or moves global memory.
  [[nodiscard]] bool does_bulk_work() const {
    return !mmas.empty() || !accesses.empty() || tma_loads + tma_stores > 0;
  }
};

/// Counts a function's instructions, which must be given in order. It tracks the constants in
/// registers, because a tcgen05 MMA reads its shape from a register.
class SassCounter {
 public:
  void count(const SassInstruction& instruction, SassMix& mix);

 private:
  [[nodiscard]] std::optional<SassMma> tcgen05_mma(const SassInstruction& instruction) const;
  bool count_mma(const SassInstruction& instruction, SassMix& mix) const;
  void follow_constant(const SassInstruction& instruction);

  std::map<std::string_view, std::uint64_t> constants_;  ///< by register
};

}  // namespace warpline
