#include "workloads/kernels/user/sizes.hpp"

#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/format.h>

#include "base/file.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels/user/description.hpp"
#include "workloads/kernels/user/values.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_kernel_files();

namespace {

constexpr std::string_view kKernelExtension = ".toml";
constexpr Rule kSizeRule = between(0, 1e15);

/// The descriptions that were parsed last. Rows of a table mostly name the same few files.
class DescriptionCache {
 public:
  std::shared_ptr<const KernelDescription> last(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_path_.find(path);
    return found == by_path_.end() ? nullptr : found->second;
  }

  std::shared_ptr<const KernelDescription> parsed(std::string_view text, const std::string& path) {
    constexpr std::size_t kMostKept = 64;
    if (auto kept = last(path); kept && kept->text == text) return kept;
    auto description = std::make_shared<const KernelDescription>(std::string(text), path);
    const std::scoped_lock lock(mutex_);
    if (by_path_.size() >= kMostKept) by_path_.clear();
    return by_path_[path] = std::move(description);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const KernelDescription>> by_path_;
};

DescriptionCache& description_cache() {
  static DescriptionCache cache;
  return cache;
}

const EmbeddedFile* example_kernel(std::string_view name) {
  for (const EmbeddedFile& file : builtin_kernel_files()) {
    if (file.path.substr(0, file.path.size() - kKernelExtension.size()) == name) return &file;
  }
  return nullptr;
}

FieldInfo size_field_of(std::string name, Kind kind) {
  return {std::move(name), "a size that the kernel's file names", kind, kSizeRule,
          kind == Kind::choice ? &choices_of(DataType{}) : nullptr};
}

/// `sizes` may come before the file, so each value's spelling tells its kind.
void set_sizes(UserKernel& kernel, const Value& list) {
  for (const auto& [name, text] : split_sizes(std::get<std::string>(list))) {
    const std::string word = lowercase(text);
    const bool is_word = !word.empty() && word.front() >= 'a' && word.front() <= 'z';
    const std::optional<double> number = parse_number(word);
    Kind kind = number && *number != std::floor(*number) ? Kind::quantity : Kind::count;
    if (is_word) kind = word == "true" || word == "false" ? Kind::flag : Kind::choice;
    const FieldInfo field = size_field(kernel, name).value_or(size_field_of(name, kind));
    set_size(kernel, field, field.parse(text));
  }
}

Value get_sizes(const UserKernel& kernel) {
  std::vector<std::string> items;
  items.reserve(kernel.sizes.size());
  for (const auto& [name, value, kind] : kernel.sizes) {
    const FieldInfo field = size_field_of(name, kind);
    items.push_back(field.is_numeric() ? fmt::format("{}={}", name, value)
                                       : name + '=' + field.format(size_value(field, value)));
  }
  return join(items, ",");
}

void set_toml(UserKernel& kernel, const Value& value) {
  const auto& text = std::get<std::string>(value);
  if (text.empty()) return;
  if (!kernel.file.empty()) throw InputError("give either file or toml, and not both", "toml");
  kernel.description = description_cache().parsed(text, "toml");
}

}  // namespace

const Schema<UserKernel>& UserKernel::schema() {
  static const auto schema =
      Schema<UserKernel>()
          .add({{"file", "a TOML file that describes a kernel, or an example's name", Kind::text,
                 automatic()},
                [](UserKernel& kernel, const Value& value) {
                  load_kernel_file(kernel, std::get<std::string>(value));
                },
                [](const UserKernel& kernel) { return Value(kernel.file); }})
          .add({{"toml", "such a file's text, in place of file", Kind::text, automatic()},
                set_toml,
                [](const UserKernel& kernel) {
                  const bool is_inline = kernel.description && kernel.file.empty();
                  return Value(is_inline ? kernel.description->text : "");
                }})
          .add(
              {{"sizes",
                "values for the file's sizes, as in m=64,n=8K; each is also a parameter by its own "
                "name",
                Kind::text, automatic()},
               set_sizes,
               get_sizes});
  return schema;
}

Names example_kernels() {
  Names names;
  for (const EmbeddedFile& file : builtin_kernel_files())
    names.push_back(file.path.substr(0, file.path.size() - kKernelExtension.size()));
  return names;
}

bool is_kernel_reference(std::string_view text) {
  return text.ends_with(kKernelExtension) || example_kernel(text) != nullptr;
}

std::shared_ptr<const KernelDescription> description_at(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  if (!is_path(path) && !std::filesystem::is_regular_file(status)) {
    const EmbeddedFile* example = example_kernel(path);
    if (example != nullptr) return description_cache().parsed(example->text, path);
    throw InputError(fmt::format("cannot read '{}': it is no file, nor one of the examples ({})",
                                 path, join(example_kernels())),
                     "file");
  }
  if (std::filesystem::is_fifo(status)) {  // which can be read only once
    if (auto kept = description_cache().last(path)) return kept;
  }
  return description_cache().parsed(read_text(path, kLongestKernelFile), path);
}

void load_kernel_file(UserKernel& kernel, const std::string& reference, const std::string& folder) {
  if (reference.empty()) return;
  if (kernel.description && kernel.file.empty())
    throw InputError("give either file or toml, and not both", "file");
  const std::filesystem::path beside = std::filesystem::path(folder) / reference;
  std::error_code ignored;
  const bool is_beside = !folder.empty() && std::filesystem::is_regular_file(beside, ignored);
  kernel.description = description_at(is_beside ? beside.string() : reference);
  kernel.file = reference;
}

bool is_reserved_size(std::string_view name) {
  static const Names taken{"op",      "hw",      "gpu",      "set",       "format",    "output",
                           "help",    "jobs",    "shard",    "study",     "metric",    "charts",
                           "error",   "limiter", "tflops",   "runner_up", "validated", "beside",
                           "stream",  "after",   "priority", "weight",    "kernel",    "launches",
                           "version", "notes",   "unused",   "clock_mhz"};
  const auto has_end = [&](std::string_view end) { return name.ends_with(end); };
  return contains(taken, name) ||
         std::ranges::any_of(Names{"_us", "_pct", "power_w", "energy_j"}, has_end) ||
         operation_of({UserKernel{}}).parameters.find(name) != nullptr;
}

std::optional<FieldInfo> size_field(const UserKernel& kernel, std::string_view name) {
  const NamedFormula* size = kernel.description ? kernel.description->size(name) : nullptr;
  return size == nullptr ? std::nullopt : std::optional(size_field_of(size->name, size->kind));
}

Names size_names(const UserKernel& kernel) {
  return kernel.description ? kernel.description->size_names() : Names();
}

void set_size(UserKernel& kernel, const FieldInfo& field, const Value& value) {
  auto found = std::ranges::find(kernel.sizes, field.name, &GivenSize::name);
  if (found == kernel.sizes.end()) found = kernel.sizes.insert(found, {field.name});
  const bool* flag = std::get_if<bool>(&value);
  found->value = flag != nullptr ? static_cast<double>(*flag) : as_number(value);
  found->kind = field.kind;
}

Value get_size(const UserKernel& kernel, const FieldInfo& field) {
  const auto given = std::ranges::find(kernel.sizes, field.name, &GivenSize::name);
  if (given != kernel.sizes.end()) return size_value(field, given->value);
  const NamedFormula* size = kernel.description ? kernel.description->size(field.name) : nullptr;
  if (size == nullptr || !size->formula.expression.number()) return Unset{};
  return size_value(field, *size->formula.expression.number());
}

std::vector<Value> used_sizes(const UserKernel& kernel, std::span<const FieldInfo> fields,
                              const Platform& platform) {
  const KernelDescription& description = description_of(kernel);
  Calculator values(description.names);
  assign_values(values, kernel, platform);
  std::vector<Value> used;
  used.reserve(fields.size());
  for (const FieldInfo& field : fields) {
    const NamedFormula* size = description.size(field.name);
    used.push_back(size == nullptr ? Unset{} : size_value(field, values.get(size->slot)));
  }
  return used;
}

Value size_value(const FieldInfo& field, double number) {
  if (field.kind == Kind::flag) return number != 0;
  if (field.kind == Kind::quantity) return number;
  const double most = field.choices == nullptr ? kSizeRule.max : real(kCountOf<DataType>) - 1;
  if (number < 0 || number > most || number != std::floor(number)) return Unset{};
  return static_cast<Count>(number);
}

std::vector<std::pair<std::string, std::string>> split_sizes(std::string_view text) {
  std::string list(text);
  std::ranges::replace_if(
      list, [](char c) { return c == ';' || c == ' '; }, ',');
  std::vector<std::pair<std::string, std::string>> sizes;
  for (const std::string_view item : split(list, ',')) {
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == 0 || (equals == std::string_view::npos && sizes.empty()))
      throw InputError(fmt::format("sizes takes NAME=VALUE, as in m=64,n=8K, not '{}'", text),
                       "sizes");
    if (equals == std::string_view::npos) {
      sizes.back().second.append(",").append(item);
    } else {
      sizes.emplace_back(canonical_name(item.substr(0, equals)), item.substr(equals + 1));
    }
  }
  return sizes;
}

}  // namespace warpline
