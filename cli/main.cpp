#include <csignal>
#include <iostream>

#include <unistd.h>

#include "cli/app.hpp"

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_DFL);  // a closed pipe ends the program quietly, whoever started it
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is reported, as a full disk is
  warpline::keep_freed_memory();
  std::ios::sync_with_stdio(false);
  return warpline::run_app(
      {words + 1, words + count},
      {std::cin, std::cout, std::cerr, ::isatty(STDERR_FILENO) == 1, ::isatty(STDOUT_FILENO) == 1});
}
