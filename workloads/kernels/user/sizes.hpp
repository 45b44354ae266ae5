// A kernel's file and its named sizes, as the parameters of a case. Functions throw InputError.
#pragma once

#include <optional>

#include "workloads/kernels/user/problem.hpp"

namespace warpline {

class Platform;

/// The prefix of a size's column name: JSON's "sizes": {"m": 64} becomes the column "sizes.m".
inline constexpr std::string_view kSizesPrefix = "sizes.";

/// The files of examples/kernels, which are compiled in and go by their stems.
Names example_kernels();
/// Whether the text is the path of a TOML file, or an example's name.
bool is_kernel_reference(std::string_view text);

/// Reads a file or an example. If its text is unchanged, the previous parse is reused.
std::shared_ptr<const KernelDescription> description_at(const std::string& path);
/// A relative path is looked for in `folder` first.
void load_kernel_file(UserKernel& kernel, const std::string& reference,
                      const std::string& folder = "");

/// Whether a size of that name would be taken for an option or a result.
bool is_reserved_size(std::string_view name);

/// The size as a parameter, or nothing if the kernel's file has no such size.
std::optional<FieldInfo> size_field(const UserKernel& kernel, std::string_view name);
Names size_names(const UserKernel& kernel);

void set_size(UserKernel& kernel, const FieldInfo& field, const Value& value);
/// What was given, or else the file's default. It is Unset if that is an expression.
Value get_size(const UserKernel& kernel, const FieldInfo& field);
/// The value that a prediction on this GPU uses for each field; Unset for a size that the file
/// lacks.
std::vector<Value> used_sizes(const UserKernel& kernel, std::span<const FieldInfo> fields,
                              const Platform& platform);
/// Converts a formula's result to a Value of the field's kind; Unset if it is not valid for that
/// kind.
Value size_value(const FieldInfo& field, double number);

/// The names and texts in "m=64,n=8K". An item with no = is one more value of a sweep's list.
std::vector<std::pair<std::string, std::string>> split_sizes(std::string_view text);

}  // namespace warpline
