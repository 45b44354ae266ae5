// Builds PyTorch traces by hand. Times are in microseconds.
#pragma once

#include <fmt/core.h>

#include "tests/support/app.hpp"

namespace warpline::traced {

/// Events end in a comma. `arguments` are JSON members.
inline std::string event(std::string_view category, std::string_view name, double start,
                         double duration, std::string_view arguments) {
  return fmt::format(
      R"({{"ph":"X","cat":"{}","name":"{}","pid":1,"tid":1,"ts":{},"dur":{},"args":{{{}}}}},)",
      category, name, start, duration, arguments);
}

/// A call of CUDA's runtime.
inline std::string call(std::string_view name, int correlation, double start, double duration = 1) {
  return event("cuda_runtime", name, start, duration,
               fmt::format(R"("correlation":{})", correlation));
}

inline std::string kernel(std::string_view name, int correlation, double start, double duration,
                          int stream = 7, std::string_view grid = "1,1,1", int threads = 128) {
  return event("kernel", name, start, duration,
               fmt::format(R"("correlation":{},"stream":{},"grid":[{}],"block":[{},1,1])",
                           correlation, stream, grid, threads));
}

/// An operator's arguments. Types and values have a ; between each two, and "bf16" is spelt out.
inline std::string inputs(std::string_view sizes, std::string_view types,
                          std::string_view values = "", std::string_view strides = "") {
  const auto quoted = [](std::string_view list) {
    std::vector<std::string> items;
    for (const std::string_view item : split(list, ';'))
      items.push_back(fmt::format(R"("{}")", item == "bf16" ? "c10::BFloat16" : item));
    return list.empty() ? "" : join(items, ",");
  };
  return fmt::format(
      R"("Input Dims":[{}],"Input type":[{}],"Concrete Inputs":[{}],"Input Strides":[{}])", sizes,
      quoted(types), quoted(values), strides);
}

inline std::string of(const std::string& events, std::string_view gpu = "NVIDIA H100 80GB HBM3") {
  return fmt::format(R"({{"traceEvents":[{}{{"ph":"M"}}],"deviceProperties":[{{"name":"{}"}}]}})",
                     events, gpu);
}

/// An operator at `start`, which launches these kernels of 5 us. Correlations follow from the
/// times.
inline std::string operator_call(std::string_view name, const std::string& arguments,
                                 const Names& kernels, int start = 100,
                                 std::string_view grid = "1,1,1", int threads = 128) {
  std::string events = event("cpu_op", name, start, 90, arguments);
  for (const std::string_view one : kernels) {
    start += 10;
    events +=
        call("cudaLaunchKernel", start, start) + kernel(one, start, start + 2, 5, 7, grid, threads);
  }
  return events;
}

/// The cells of a row under these names, with a space between each two, and - for an empty one.
inline std::string cells(const Outcome& outcome, std::string_view names, std::size_t row = 0) {
  const Names header = split(std::string_view(outcome.out).substr(0, outcome.out.find('\n')), ',');
  std::vector<std::string> found;
  for (const std::string_view name : split(names, ' ')) {
    const std::string cell = contains(header, name) ? outcome.column(name).at(row) : "";
    found.push_back(cell.empty() ? "-" : cell);
  }
  return join(found, " ");
}

}  // namespace warpline::traced
