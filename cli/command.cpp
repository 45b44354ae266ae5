#include "cli/command.hpp"

#include <cerrno>
#include <ostream>
#include <system_error>

#include "base/cell.hpp"

namespace warpline {

void Console::warn(std::string_view message) const {
  err << kWarningStart << printable(message) << '\n';
}

std::optional<std::string> Arguments::find(std::string_view name) const {
  const std::vector<std::string> texts = all(name);
  if (texts.empty()) return std::nullopt;
  return texts.back();
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> texts;
  for (const Assignment& assignment : given) {
    if (assignment.name == name) texts.push_back(assignment.text);
  }
  return texts;
}

std::optional<Value> Arguments::parse(const FieldInfo& field) const {
  const std::optional<std::string> text = find(field.name);
  if (!text) return std::nullopt;
  return field.parse(*text);
}

Output::Output(const Console& console, const std::optional<std::string>& path)
    : stream_(console.out) {
  if (!path || *path == "-" || *path == "/dev/stdout") return;
  InputLog::note("/dev/stdin");
  if (InputLog::holds(*path))
    throw InputError("output '" + *path + "' is one of the inputs; name a new file");
  file_.emplace(*path);
}

void Output::write(std::string_view text) {
  if (file_) return file_->write(text);
  if (stream_.write(text.data(), std::ssize(text)).flush()) return;
  throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void Output::finish() {
  if (file_) file_->commit();
}

void emit(std::string_view text, const Arguments& arguments, const Console& console) {
  Output output(console, arguments.find("output"));
  output.write(text);
  output.finish();
}

std::string read_input(const std::string& path, const Console& console) {
  return path == "-" ? read_text(console.in, input_name(path)) : read_text(path);
}

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace warpline
