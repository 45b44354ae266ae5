#include "studies/command.hpp"

#include <algorithm>
#include <cerrno>
#include <ostream>
#include <system_error>

namespace warpline {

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

bool Arguments::flag(std::string name) const {
  return parse({std::move(name), "", Kind::flag}) == Value(true);
}

Count Arguments::count(std::string name, Count usual, Rule rule) const {
  return std::get<Count>(parse({std::move(name), "", Kind::count, rule}).value_or(usual));
}

std::vector<std::string> Arguments::take(std::string_view name) {
  std::vector<std::string> texts = all(name);
  std::erase_if(given, [&](const Assignment& assignment) { return assignment.name == name; });
  return texts;
}

Option* Command::option(std::string_view option_name) {
  const auto found = std::ranges::find(options, option_name, &Option::name);
  return found == options.end() ? nullptr : &*found;
}

Output::Output(const Context& context, const std::optional<std::string>& path)
    : stream_(context.out) {
  if (!path || *path == "-" || *path == "/dev/stdout") return;
  InputLog::note("/dev/stdin");
  if (InputLog::holds(*path))
    throw InputError("output '" + *path + "' is one of the inputs; name a new file", "output");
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

std::string read_input(const std::string& path, const Context& context) {
  return path == "-" ? read_text(context.in, input_name(path)) : read_text(path);
}

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace warpline
