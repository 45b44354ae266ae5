// Predicts a decode GEMM, and then again with twice the DRAM bandwidth.
#include <iostream>

#include <warpline/warpline.hpp>

int main(int count, char** words) {
  try {
    for (const std::string factor : {"1x", "2x"}) {
      const warpline::Result result = warpline::run("gemm", {{"hw", count > 1 ? words[1] : "h100"},
                                                             {"m", "16"},
                                                             {"n", "8192"},
                                                             {"k", "8192"},
                                                             {"set", "dram.bandwidth=" + factor}});
      std::cout << factor << ' ' << result.number("time_us") << " us, limited by "
                << result.text("limiter") << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
