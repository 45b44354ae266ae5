// What a command takes and does, apart from any parser of command lines.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "workloads/case_table.hpp"

namespace warpline {

inline constexpr int kExitFailed = 1;  ///< a gate was not met, or the output could not be written
inline constexpr int kExitBadInput = 2;

inline constexpr std::string_view kWarningStart = "warpline: warning: ";

struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool err_is_terminal = false;
  bool out_is_terminal = false;

  void warn(std::string_view message) const;
};

enum class Arity : std::uint8_t {
  value,        ///< --name VALUE
  values,       ///< the same, any number of times
  flag,         ///< --name, or --name true|false
  positional,   ///< required
  positionals,  ///< any number
};

struct Option {
  std::string name;  ///< with underscores; the flag has dashes
  std::string help;
  std::string value_name = "VALUE";
  Arity arity = Arity::value;
  std::string group = "Options";
  char letter = 0;
  Names choices;  ///< values that the shell may offer

  [[nodiscard]] bool is_positional() const {
    return arity == Arity::positional || arity == Arity::positionals;
  }
};

/// What was given, in the order given.
struct Arguments {
  std::vector<Assignment> given;

  /// The last value given, if any.
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  /// The option's value as `field` reads it.
  [[nodiscard]] std::optional<Value> parse(const FieldInfo& field) const;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< the words after "warpline"
  std::vector<Option> options;
  std::vector<Command> children;
  std::function<int(const Arguments&, const Console&)> run;
};

/// Standard output, or a file that appears whole on finish().
class Output {
 public:
  Output(const Console& console, const std::optional<std::string>& path);

  /// Throws std::system_error if the text cannot be written.
  void write(std::string_view text);
  void finish();

 private:
  std::ostream& stream_;
  std::optional<AtomicFile> file_;
};

/// Writes a command's whole result to --output, or to standard output.
void emit(std::string_view text, const Arguments& arguments, const Console& console);

/// The text of a file, or of standard input for "-".
std::string read_input(const std::string& path, const Console& console);
std::string input_name(const std::string& path);

}  // namespace warpline
