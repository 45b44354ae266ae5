// A table's columns that change the hardware or a recipe, row by row.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/table.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// Whether a column's name starts like a hardware or recipe key, even if the rest is misspelt.
bool is_setting(std::string_view column);

/// The column that holds a hardware key's plain numbers: "dram.bandwidth_bytes_per_s".
std::string setting_column(const Platform::Key& key);

struct SettingColumn {
  std::size_t place = 0;  ///< among the table's columns
  /// Its title ends in a unit, so it may be some key's setting_column().
  bool names_unit = false;
  std::optional<Platform::Key> plain_key;  ///< that key, if it is a hardware key

  /// Sets the key to the row's cell. Throws InputError.
  void apply(const Table& table, const TableRow& row, Platform& platform) const;
};

std::vector<SettingColumn> setting_columns(const Table& table);

/// A warning, if a column that nothing reads was probably meant as a hardware key.
std::optional<std::string> misspelt_setting(const Table& table, const std::string& column);

}  // namespace warpline
