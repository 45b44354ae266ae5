// The text that `cuobjdump -sass` and `nvdisasm` print. The results point into that text.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"

namespace warpline {

struct SassInstruction {
  std::uint64_t address = 0;
  std::string_view predicate;  ///< "!P0" of "@!P0"; empty if it always runs
  std::string_view opcode;     ///< with its modifiers, as "LDG.E.128"
  std::string_view operands;

  /// The opcode without its modifiers.
  [[nodiscard]] std::string_view base() const { return opcode.substr(0, opcode.find('.')); }
  [[nodiscard]] bool has(std::string_view modifier) const;
};

struct SassFunction {
  std::string_view name;
  std::string_view architecture;  ///< such as "sm_90a"; empty if the listing does not say
  std::string_view text;
  Count registers = 0;   ///< of a thread; 0 if the listing does not say
  Count smem_bytes = 0;  ///< static, as the listing states it

  /// 90 for sm_90a, and 0 for none.
  [[nodiscard]] Count generation() const;
};

struct SassCode {
  std::vector<SassInstruction> instructions;
  std::map<std::string_view, std::size_t> labels;  ///< the place of the instruction after each
};

/// Whether `head` starts a SASS listing.
bool is_sass(std::string_view head);

/// The functions that have instructions, in the listing's order.
std::vector<SassFunction> sass_functions(std::string_view listing);

/// Throws InputError if the function has over a million instructions.
SassCode code_of(const SassFunction& function);

/// What follows the mark, up to one of the `ends`; empty if the mark is absent.
std::string_view word_after(std::string_view line, std::string_view mark, std::string_view ends);

/// A number in hexadecimal, with or without its 0x, or nothing.
std::optional<std::uint64_t> hexadecimal(std::string_view text);

}  // namespace warpline
