// The program: arguments in; a result and an exit status out.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace warpline {

inline constexpr int kExitFailed = 1;  ///< a limit was missed, or the output could not be written
inline constexpr int kExitBadInput = 2;

struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool err_is_terminal = false;
  bool out_is_terminal = false;
};

/// `words` are those after the program's name.
int run_app(std::vector<std::string> words, const Console& console);

/// Tells glibc to keep more freed memory. A block's kernels need more than it keeps by default, so
/// each point of a sweep would page-fault it in again. This affects the whole process, so the
/// library does not call it.
void keep_freed_memory();

}  // namespace warpline
