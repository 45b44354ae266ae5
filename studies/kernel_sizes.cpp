#include "studies/kernel_sizes.hpp"

#include <filesystem>
#include <map>
#include <mutex>

#include "studies/kernel.hpp"
#include "studies/options.hpp"
#include "studies/sweep/sweep_file.hpp"
#include "workloads/kernels/user/sizes.hpp"

namespace warpline {
namespace {

bool is_user_kernel(const StudyInfo& info) { return info.name == "kernel"; }

void add_size_fields(std::vector<FieldInfo>& fields, const UserKernel& kernel) {
  for (const std::string_view name : size_names(kernel)) {
    if (std::ranges::find(fields, name, &FieldInfo::name) == fields.end())
      fields.push_back(*size_field(kernel, name));
  }
}

/// Questions and grids hold pointers to their StudyInfo, so none is ever freed. Files whose sizes
/// have the same names and kinds share one.
const StudyInfo& study_with_sizes(std::vector<FieldInfo> sizes) {
  struct Kept {
    std::vector<FieldInfo> sizes;
    StudyInfo info;
  };
  static std::mutex mutex;
  static std::map<std::vector<std::pair<std::string, Kind>>, Kept> by_sizes;
  decltype(by_sizes)::key_type key;
  key.reserve(sizes.size());
  for (const FieldInfo& size : sizes) key.emplace_back(size.name, size.kind);
  const std::scoped_lock lock(mutex);
  const auto [found, is_new] = by_sizes.try_emplace(std::move(key), Kept{std::move(sizes)});
  Kept& kept = found->second;
  if (is_new) kept.info = kernel_study(operation_named("kernel"), kept.sizes);
  return kept.info;
}

}  // namespace

const StudyInfo& with_kernel_sizes(const StudyInfo& info, std::span<const Assignment> given) {
  if (!is_user_kernel(info)) return info;
  const auto last = std::find_if(given.rbegin(), given.rend(), [](const Assignment& one) {
    return (one.name == "file" || one.name == "toml") && !one.text.empty();
  });
  if (last == given.rend()) return info;
  std::error_code ignored;
  const bool is_one = last->name == "toml" || std::filesystem::exists(last->text, ignored);
  std::vector<FieldInfo> sizes;
  for (const std::string_view text : is_one ? Names{last->text} : split(last->text, ',')) {
    UserKernel kernel;
    UserKernel::schema().assign(kernel, last->name, text);
    add_size_fields(sizes, kernel);
  }
  return study_with_sizes(std::move(sizes));
}

const StudyInfo& with_kernel_sizes(const StudyInfo& info, const Case& item) {
  const auto* kernel = std::get_if<UserKernel>(&item.problem);
  if (kernel == nullptr) return info;
  std::vector<FieldInfo> sizes;
  add_size_fields(sizes, *kernel);
  return study_with_sizes(std::move(sizes));
}

std::vector<Assignment> study_parameters(const StudyInfo& info, std::span<const Assignment> given) {
  std::vector<Assignment> parameters;
  for (const Assignment& one : given) {
    if (one.name == "hw" || !info.has(one.name)) continue;
    if (one.name != "sizes" || !is_user_kernel(info)) {
      assign(parameters, one);
      continue;
    }
    const Names all = info.parameter_names();
    const Names sizes(all.begin() + std::ssize(operation_named("kernel").parameters.fields()),
                      all.end());
    for (const auto& [name, text] : split_sizes(one.text)) {
      if (!contains(sizes, name)) throw InputError(unknown("size", name, sizes), "sizes");
      assign(parameters, {name, text});
    }
  }
  return parameters;
}

void add_size_options(Command& command, const StudyInfo& info) {
  if (!is_user_kernel(info)) return;
  command.further_options = [&info](const Arguments& arguments) {
    std::vector<Assignment> given;
    if (const auto study = arguments.find("study"))
      given = read_sweep_file(*study, info, {}).parameters;
    given.insert(given.end(), arguments.given.begin(), arguments.given.end());
    const StudyInfo& sized = with_kernel_sizes(info, given);
    const std::unique_ptr<Study> defaults = sized.make();
    const auto file = std::ranges::find(given, "file", &Assignment::name);
    if (file != given.end() && !contains(file->text, ','))
      defaults->set(sized.find("file"), file->text);
    std::vector<Option> options;
    for (std::size_t i = info.parameters.size(); i < sized.parameters.size(); ++i) {
      options.push_back(option_of(*sized.parameters[i], defaults->get(i)));
      options.back().group = "Sizes";
    }
    return options;
  };
}

std::vector<Option> options_for(const Command& command, const Arguments& arguments) {
  std::vector<Option> options = command.options;
  if (command.further_options)
    std::ranges::move(command.further_options(arguments), std::back_inserter(options));
  return options;
}

}  // namespace warpline
