#include "workloads/setting_columns.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace warpline {
namespace {

const std::vector<Platform::Key>& hardware_keys() {
  static const auto keys = [] {
    std::vector<Platform::Key> all;
    for (const FieldInfo& field : GpuSpec::schema().fields())
      all.push_back({field.name, &field, 0, all.size()});
    return all;
  }();
  return keys;
}

std::optional<Platform::Key> key_with_plain_column(std::span<const Platform::Key> keys,
                                                   const std::string& column) {
  for (const Platform::Key& key : keys) {
    if (key.field->is_numeric() && column != key.name && column.starts_with(key.name) &&
        column == setting_column(key))
      return key;
  }
  return std::nullopt;
}

bool ends_in_unit(std::string_view column) {
  for (auto unit = static_cast<int>(Dimension::none) + 1;
       unit <= static_cast<int>(Dimension::energy); ++unit) {
    if (column.ends_with(column_suffix(static_cast<Dimension>(unit)))) return true;
  }
  return false;
}

std::string with_dots_as_underscores(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

}  // namespace

bool is_setting(std::string_view column) {
  const std::size_t dot = column.find('.');
  if (dot == std::string_view::npos || dot + 1 == column.size()) return false;
  const std::string_view section = column.substr(0, dot + 1);
  return section == "recipes." || std::ranges::any_of(GpuSpec::schema().fields(), [&](auto& field) {
           return field.name.starts_with(section);
         });
}

std::string setting_column(const Platform::Key& key) {
  return key.name + std::string(column_suffix(key.field->rule.unit));
}

void SettingColumn::apply(const Table& table, const TableRow& row, Platform& platform) const {
  const std::string& title = table.columns[place];
  const std::string& cell = row.cells[place];
  const auto set_plain = [&](const Platform::Key& key) {
    const double number = at_place(
        title, [&] { return parse_quantity(table.plain_number(cell, false), Dimension::none); });
    platform.set(key, key.field->from_number(number, cell));
  };
  if (plain_key) return set_plain(*plain_key);
  if (names_unit && title.starts_with("recipes.")) {  // its keys depend on the GPU
    if (const auto key = key_with_plain_column(platform.keys(), title)) return set_plain(*key);
  }
  platform.set(title, table.plain_number(cell, false));
}

std::vector<SettingColumn> setting_columns(const Table& table) {
  std::vector<SettingColumn> found;
  for (std::size_t place = 0; const std::string& column : table.columns) {
    if (is_setting(column))
      found.push_back(
          {place, ends_in_unit(column), key_with_plain_column(hardware_keys(), column)});
    ++place;
  }
  return found;
}

std::optional<std::string> misspelt_setting(const Table& table, const std::string& column) {
  const bool among_settings = std::ranges::any_of(table.columns, is_setting);
  const bool dotted = contains(column, '.');
  std::vector<std::string> titles;
  for (const Platform::Key& key : hardware_keys()) titles.push_back(key.name);
  // Measurements record such columns as power_limit_w, so those count only among real settings.
  if (among_settings || dotted) {
    for (const Platform::Key& key : hardware_keys()) titles.push_back(setting_column(key));
  }
  const auto same =
      std::ranges::find(titles, with_dots_as_underscores(column), with_dots_as_underscores);
  std::string_view meant = same != titles.end() ? std::string_view(*same) : "";
  if (meant.empty() && (among_settings || dotted))
    meant = nearest(column, Names(titles.begin(), titles.end()));
  if (meant.empty() && !(among_settings && dotted)) return std::nullopt;
  return fmt::format(
      "{}: column '{}' is not used; {}", table.source, column,
      meant.empty() ? "it is no hardware key" : fmt::format("did you mean '{}'?", meant));
}

}  // namespace warpline
