// The CSV and JSON forms that loads, placements and assignments come in. All throw an InputError
// that gives the place.
#pragma once

#include <functional>
#include <utility>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/table.hpp"

namespace warpline {

/// The columns, and their other spellings: layer_id for layer, say.
Names with_aliases(Names known);

/// A table of ids and amounts.
class Records {
 public:
  Records(std::string_view text, const std::string& source, const Names& known);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] bool has(std::string_view column) const { return table_.find(column).has_value(); }
  void require(const Names& columns) const;
  void for_each(const std::function<void(const TableRow&)>& take) const;

  [[nodiscard]] Count id(const TableRow& row, std::string_view column) const;
  /// Zero or more.
  [[nodiscard]] double amount(const TableRow& row, std::string_view column) const;

 private:
  Table table_;
};

/// Throws unless the number is whole, and small enough for a layer, an expert or a GPU.
Count as_id(std::string_view what, double number);

bool is_json(std::string_view text);

/// Each row with its layer, and all of one length.
using NumberRows = std::vector<std::pair<Count, std::vector<double>>>;

/// The array under `key`, or the whole document if it is one: a row, a row for each layer, or a
/// list of such tables. No number is negative.
NumberRows read_number_rows(std::string_view text, const std::string& source, std::string_view key);

struct RouteRecord {
  Count layer = 0;
  Counts experts;
  std::vector<double> weights;  ///< may be empty
};

/// JSON lines, of which those with `topk_ids` are tokens. Returns any line's `num_experts`, or 0.
Count read_route_lines(std::string_view text, const std::string& source,
                       const std::function<void(const RouteRecord&)>& take);

}  // namespace warpline
