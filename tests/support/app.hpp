// Runs the program's commands in this process.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "warpline/warpline.hpp"

namespace warpline {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// A column of the output, read as CSV.
  [[nodiscard]] std::vector<std::string> column(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name, std::size_t row = 0) const;
};

/// `line` is split at spaces.
Outcome run_line(std::string_view line, const std::string& input = "");

/// Flags such as "--head-dim 64 --causal", as the library takes them.
Parameters parameters_of(std::string_view flags);

/// Sweeps a study of examples/, and expects every point to run.
Outcome run_study(const std::string& name);
/// A profile's text, through `import`, as CSV.
Outcome imported(const std::string& text, const std::string& flags = "");

/// Expects exit status 2, no result, and a message with each of the parts.
void expect_refused(const Outcome& outcome, std::initializer_list<std::string_view> parts);

}  // namespace warpline
