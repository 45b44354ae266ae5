#include "studies/sweep/sweep_file.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "base/file.hpp"
#include "studies/question.hpp"
#include "workloads/kernels/user/sizes.hpp"

namespace warpline {
namespace {

constexpr std::string_view kSetPrefix = "set.";

const StudyInfo& study_in(const std::vector<Entry>& entries, const std::string& path) {
  const auto found = std::ranges::find(entries, "command", &Entry::key);
  if (found == entries.end()) {
    throw InputError(fmt::format("{}: command is missing, as in command = \"{}\"", path,
                                 studies().front().name));
  }
  return at_place(
      found->place, [&]() -> auto& { return study_named(found->joined(',')); });
}

/// The entry's values, with each path resolved against the sweep file's folder.
std::vector<std::string> references(const Entry& entry, const std::string& study) {
  const std::string list = entry.joined(',');
  std::vector<std::string> names;
  for (const std::string_view name : split(list, ',')) {
    names.emplace_back(is_path(name) ? std::filesystem::path(study).parent_path() / name : name);
  }
  return names;
}

void add_entry(SweepRequest& request, const Entry& entry, const std::string& path) {
  if (entry.key == "hw") {
    request.gpus = references(entry, path);
  } else if (names_files(entry.key) && !contains(entry.joined(','), ';')) {
    request.parameters.push_back({entry.key, join(references(entry, path), ",")});
  } else if (entry.key.starts_with(kSetPrefix)) {
    request.settings.push_back({entry.key.substr(kSetPrefix.size()), entry.joined(',')});
  } else if (entry.key.starts_with(kSizesPrefix)) {
    request.parameters.push_back({entry.key.substr(kSizesPrefix.size()), entry.joined(',')});
  } else if (entry.key != "command" && entry.key != "description") {
    request.parameters.push_back({entry.key, entry.joined(',')});
  }
}

}  // namespace

SweepRequest read_sweep_file(const std::string& path, const StudyInfo& info,
                             const std::vector<std::string>& gpus) {
  std::vector<Entry> entries = parse_document(read_text(path, kLongestToml), path);
  if (const StudyInfo& own = study_in(entries, path); &own != &info) {
    throw InputError(fmt::format("{}: this is a study of {}", path, own.name));
  }
  // Entries are validated one at a time, so that an error can give its line. Files are added first,
  // since sizes and --set keys may depend on them.
  const auto rank = [](const Entry& entry) {
    if (entry.key == "hw") return 0;
    return entry.key == "file" || entry.key == "toml" ? 1
           : entry.key.starts_with(kSetPrefix)        ? 3
                                                      : 2;
  };
  std::ranges::stable_sort(entries, {}, rank);
  SweepRequest request{.gpus = gpus};
  for (const Entry& entry : entries) {
    if (entry.key == "hw" && !gpus.empty()) continue;
    at_place(entry.place, [&] {
      add_entry(request, entry, path);
      return Grid(info, request).size();
    });
  }
  return request;
}

const StudyInfo& study_of_file(const std::string& path) {
  return study_in(parse_document(read_text(path, kLongestToml), path), path);
}

}  // namespace warpline
