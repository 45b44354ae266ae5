// warpline's C++ interface: run a command, sweep a study, and render the result.
//
//   const warpline::Result result = warpline::run(
//       "gemm", {{"hw", "h100"}, {"m", "4096"}, {"n", "8192"}, {"k", "8192"}});
//   std::cout << result.number("time_us") << " us, limited by " << result.text("limiter");
//
// Every function may be called from several threads at once. Bad input throws InputError.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.hpp"      // InputError
#include "base/interrupt.hpp"  // InterruptCheck, which lets a caller stop a long run

namespace warpline {

struct Answer;

/// One flag of a command. The name is the CSV's ("head_dim"), and the value is written as on the
/// command line. A flag that may be repeated, such as `set`, is given once for each value.
struct Parameter {
  std::string name;
  std::string value;
};
using Parameters = std::vector<Parameter>;

/// One cell of a result. Numbers have the digits that the CSV has. An empty cell is std::monostate,
/// and text lives as long as its Result.
using ResultCell = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

/// What a command found. It is cheap to copy, and never changes.
class Result {
 public:
  explicit Result(std::shared_ptr<const Answer> answer) : answer_(std::move(answer)) {}

  /// The rows that the command prints as CSV.
  [[nodiscard]] const std::vector<std::string>& columns() const;
  [[nodiscard]] std::size_t size() const;
  /// These three throw std::out_of_range for a row or a column that the result does not have.
  [[nodiscard]] ResultCell at(std::size_t row, std::size_t column) const;
  /// NaN if the cell holds no number.
  [[nodiscard]] double number(std::string_view column, std::size_t row = 0) const;
  [[nodiscard]] std::string text(std::string_view column, std::size_t row = 0) const;

  /// Caveats about the answer, such as that an important kernel comes from a slow library.
  [[nodiscard]] std::vector<std::string> notes() const;
  /// Warnings about the input, which the command prints on standard error.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// The checks that failed, such as `validate --max-error`. The command then exits 1.
  [[nodiscard]] const std::vector<std::string>& failures() const;
  /// Which measurements back the answer, in a sentence or two.
  [[nodiscard]] const std::string& evidence() const;

 private:
  friend const Answer& answer_in(const Result& result) { return *result.answer_; }
  std::shared_ptr<const Answer> answer_;
};

/// Runs a command, named as on the command line: "serve", "sweep gemm", "hw show", "report model".
/// A file named "-" stands for `input`.
Result run(std::string_view command, const Parameters& parameters, std::string_view input = {});

/// Runs a study over a grid, in which any value may be a list ("a,b") or a range ("1:1000"). The
/// sink gets the rows in order, some at a time, so memory does not grow with the grid. It is never
/// called from two threads at once.
void sweep(std::string_view study, const Parameters& axes,
           const std::function<void(const Result& rows)>& sink);

enum class Rendering : std::uint8_t {
  table,  ///< the text that the command prints for people
  csv,
  json,
  html,      ///< the page that `report` writes
  svg,       ///< that page's first chart
  trace,     ///< the timeline as a Chrome trace, which Perfetto opens
  graphviz,  ///< the graph of operations in the DOT language
};

/// Throws InputError if the result has no chart or timeline for that rendering.
std::string render(const Result& result, Rendering rendering);

struct ParameterHelp {
  enum class Type : std::uint8_t {
    flag,
    count,     ///< a whole number, perhaps with a unit or a K
    quantity,  ///< a number, perhaps with a unit
    text,      ///< a name or a path
    list,      ///< items joined by '+'
  };
  std::string name;
  std::string help;
  Type type = Type::text;
  std::vector<std::string> choices;  ///< empty if any value of the type will do
  bool positional = false;
  bool repeatable = false;
};

struct CommandHelp {
  std::string name;  ///< as run() takes it
  std::string summary;
  std::vector<ParameterHelp> parameters;
  std::vector<std::string> examples;  ///< command lines, without the program's name
};

/// Every command that run() takes.
std::vector<CommandHelp> list_commands();

/// As in "0.1.0".
std::string_view version();

}  // namespace warpline
