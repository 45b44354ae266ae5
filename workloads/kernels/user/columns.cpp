#include "workloads/kernels/user/columns.hpp"

#include <filesystem>
#include <set>

#include "workloads/kernels/user/sizes.hpp"

namespace warpline {

void read_size_cells(UserKernel& kernel, const Table& table, const TableRow& row,
                     std::span<const Assignment> flags) {
  if (!kernel.description) return;
  for (std::size_t i = 0; i < table.columns.size() && table.columns[i] != "limiter"; ++i) {
    std::string_view name = table.columns[i];
    const bool is_marked = name.starts_with(kSizesPrefix);
    if (is_marked) name.remove_prefix(kSizesPrefix.size());
    if (row.cells[i].empty()) continue;
    const std::optional<FieldInfo> field = size_field(kernel, name);
    if (!field && is_marked) throw InputError(unknown("size", name, size_names(kernel)), "sizes");
    if (!field) continue;
    const std::string text = !field->is_numeric() ? row.cells[i] : at_key(name, [&] {
      return table.plain_number(row.cells[i], field->kind == Kind::count);
    });
    set_size(kernel, *field, field->parse(text));
  }
  for (const auto& [name, text] : flags) {
    if (name == "sizes") UserKernel::schema().assign(kernel, name, text);
    if (const auto field = size_field(kernel, name)) set_size(kernel, *field, field->parse(text));
  }
}

std::vector<std::string> size_columns(const Table& table) {
  if (!table.find("file") && !table.find("toml")) return {};
  std::set<std::string> names;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const TableRow& row : table.rows) {
    const std::string_view op = cell_of(table, row, "op");
    const std::string_view file = cell_of(table, row, "file");
    const std::string_view toml = cell_of(table, row, "toml");
    const bool is_kernel =
        op.empty() ? is_kernel_reference(file) || !toml.empty() : canonical_name(op) == "kernel";
    if (!is_kernel || !seen.emplace(file, toml).second) continue;
    try {
      UserKernel kernel;
      load_kernel_file(kernel, std::string(file),
                       std::filesystem::path(table.source).parent_path());
      UserKernel::schema().assign(kernel, "toml", toml);
      for (const std::string_view name : size_names(kernel)) names.emplace(name);
    } catch (const InputError&) {
      // Reading the row as a case reports it, with the row's line.
    }
  }
  for (const std::string& column : table.columns) {
    if (column.starts_with(kSizesPrefix)) names.insert(column);
  }
  return {names.begin(), names.end()};
}

}  // namespace warpline
