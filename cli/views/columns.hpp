// The columns of a prediction: inputs first, then results.
#pragma once

#include "cli/views/rows.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {

/// The results that every operation has, from time_us and limiter on.
const Columns& summary_columns();
/// Writes one cell for each of those.
void fill_summary(std::span<Cell> cells, const Case& item, const Prediction& prediction,
                  const Platform& platform);

/// One operation's whole row: op, hw, its parameters, changed hardware keys, the summary, the
/// recipe's choices, each resource's utilisation, and `error`. Cells last until they are set again.
class ResultRow {
 public:
  static constexpr std::size_t kFirstInput = 2;  ///< after op and hw

  ResultRow(const Operation& operation, std::span<const Platform::Key> settings);
  ResultRow(const ResultRow&) = delete;
  ResultRow& operator=(const ResultRow&) = delete;
  ~ResultRow() = default;

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const Cells& cells() const { return cells_; }

  void set_inputs(const Case& item, const Platform& platform);
  /// By its place in the operation's schema, or among the settings after those.
  void set_input(std::size_t index, const FieldInfo& field, const Value& value);
  void set_results(const Case& item, const Prediction& prediction, const Platform& platform);
  void set_error(const Case& item, std::string_view reason);

 private:
  const Operation& operation_;
  std::vector<Platform::Key> settings_;
  Columns columns_;
  Cells cells_;
  std::vector<std::string> storage_;
  std::size_t impl_column_ = 0;
  std::size_t first_result_ = 0;
};

}  // namespace warpline
