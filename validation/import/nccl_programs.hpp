// The programs of nccl-tests, and which of them a log says it ran.
#pragma once

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace warpline {

struct NcclProgram {
  std::string_view name;  ///< without its "_perf"
  std::string_view kind;  ///< the model's; empty if it has none
  Count passes = 0;       ///< see BusRatio; 0 where the ratio does not tell the ranks
};

/// Looks up by name or by kind; null if there is none.
const NcclProgram* find_nccl_program(std::string_view name);

/// Infers the program from the lines before a table.
class ProgramNames {
 public:
  void take(const Names& words, bool in_table);
  [[nodiscard]] bool empty() const { return surest_.empty(); }
  /// Null unless one is named more surely than any other.
  [[nodiscard]] const NcclProgram* program() const;
  /// Those that are named most surely.
  [[nodiscard]] const Names& candidates() const { return surest_; }

 private:
  enum class Mention : std::uint8_t { passing, command, start };

  Mention mention_ = Mention::passing;
  Names surest_;
};

}  // namespace warpline
