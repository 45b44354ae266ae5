#include <csignal>
#include <iostream>

#include <unistd.h>

#include "cli/app.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_DFL);  // a closed pipe ends the program quietly, whoever started it
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is reported, as a full disk is
#ifdef __GLIBC__
  // A block's kernels take more memory than glibc keeps once it is freed, so each point of a sweep
  // would fault it in again.
  constexpr int kKeptBytes = 4 << 20;
  ::mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  ::mallopt(M_MMAP_THRESHOLD, kKeptBytes);
#endif
  std::ios::sync_with_stdio(false);
  return warpline::run_app(
      {words + 1, words + count},
      {std::cin, std::cout, std::cerr, ::isatty(STDERR_FILENO) == 1, ::isatty(STDOUT_FILENO) == 1});
}
