// What a command takes and does, apart from any parser of command lines.
#pragma once

#include "base/file.hpp"
#include "studies/answer.hpp"
#include "workloads/case_table.hpp"

namespace warpline {

struct RecordedStep;

/// What a command may use besides its arguments.
struct Context {
  std::istream& in;   ///< what a file named "-" reads
  std::ostream& out;  ///< what an output named "-" writes to
  std::function<void(std::string_view)> warn;
  std::function<void(Count done, Count total)> progress = [](Count, Count) {};
  /// Who the answer is for. For a table or a page, a command may omit columns that are not shown.
  enum class Reader : std::uint8_t { program, table, page } reader = Reader::program;
  /// Receives the notes of a streamed answer; see Command::stream.
  std::function<void(std::string_view)> note = [](std::string_view) {};

  /// What `predict` read, so that a page of several GPUs reads its file once.
  mutable std::shared_ptr<const Table> cases;
  /// The order and the dependencies of those cases, if they come from a trace.
  mutable std::shared_ptr<const RecordedStep> step;

  void warn_of(const Sentences& warnings) const {
    for (const std::string& warning : warnings) warn(warning);
  }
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
  Kind kind = Kind::text;

  [[nodiscard]] bool is_positional() const {
    return arity == Arity::positional || arity == Arity::positionals;
  }
};

/// A command's arguments, in the order given.
struct Arguments {
  std::vector<Assignment> given;

  /// The last value given, if any.
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  /// The option's value as `field` reads it.
  [[nodiscard]] std::optional<Value> parse(const FieldInfo& field) const;
  [[nodiscard]] bool flag(std::string name) const;
  [[nodiscard]] Count count(std::string name, Count usual, Rule rule = {}) const;
  /// Removes every value of that name, and returns them.
  std::vector<std::string> take(std::string_view name);
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< the words after "warpline"
  std::vector<Option> options;
  std::function<Answer(Arguments, const Context&)> run;  ///< none if it only groups its children
  std::vector<Command> children;
  enum class Prints : std::uint8_t {
    table,
    csv,
    by_extension,  ///< CSV if the output is named .csv, or else a table
    page,
  } prints = Prints::table;  ///< unless --format is given
  bool has_page = true;
  bool has_timeline = false;
  bool writes_output = false;  ///< `output` names a file that it produces, not its answer's file
  /// Streams CSV or JSON, for rows that may be too many to hold or are needed at once. If this run
  /// needs no streaming, it returns an ordinary answer instead.
  std::function<std::optional<Answer>(const Arguments&, const Context&, Style)> stream;
  /// Extra options that depend on the arguments, such as the sizes that a kernel file declares.
  std::function<std::vector<Option>(const Arguments&)> further_options;

  /// Null if the command has no such option.
  Option* option(std::string_view option_name);
};

/// Standard output, or a file that is put in place atomically by finish().
class Output {
 public:
  Output(const Context& context, const std::optional<std::string>& path);

  /// Throws std::system_error if the text cannot be written.
  void write(std::string_view text);
  void finish();

 private:
  std::ostream& stream_;
  std::optional<AtomicFile> file_;
};

/// The text of a file, or of the context's input for "-".
std::string read_input(const std::string& path, const Context& context);
std::string input_name(const std::string& path);

}  // namespace warpline
