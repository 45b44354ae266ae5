#include <iostream>

#include <unistd.h>

#include "cli/app.hpp"

int main(int count, char** words) {
  std::ios::sync_with_stdio(false);
  return warpline::run_app(
      {words + 1, words + count},
      {std::cin, std::cout, std::cerr, ::isatty(STDERR_FILENO) == 1, ::isatty(STDOUT_FILENO) == 1});
}
