// A table's rows written back, each followed by its results.
#pragma once

#include "studies/question.hpp"
#include "validation/measurements.hpp"

namespace warpline {

/// Parameters are written in canonical form. A flag or --set value that has no column in the file
/// gets a new one. The returned cells are valid until the next call.
class EchoedRow {
 public:
  /// `whole_studies` are the table's studies other than kernels. Each adds its result columns.
  EchoedRow(const Table& table, const Overrides& overrides,
            std::span<const StudyInfo* const> whole_studies = {});

  /// A --set column's title depends on the key's unit, which only a platform knows.
  void name_settings(const Overrides& overrides, const Platform& platform);

  [[nodiscard]] const Columns& columns() const { return columns_; }
  const Cells& cells(const TableRow& row, const BoundCase& bound, const Prediction& prediction);
  /// For a row that is a whole study.
  const Cells& cells(const TableRow& row, const Question& question, const Answer& answer);
  /// For a profile's row that has no prediction.
  const Cells& cells(const TableRow& row);

 private:
  struct Input {
    std::string name;
    std::optional<std::size_t> cell;  ///< none if a flag gives the value
    std::optional<Platform::Key> key;
    bool is_measured = contains(measured_columns(), name);
    const Field<Case>* field = nullptr;  ///< of the operation that was last echoed
  };

  void add_override(const std::string& name);
  /// `parameter` is the input's parsed value, if the row's case or study has such a parameter.
  Cell echo(const Input& input, const TableRow& row, const Platform& platform,
            const std::optional<Cell>& parameter, std::string& storage) const;

  const Table& table_;
  bool is_recording_;
  const Operation* operation_ = nullptr;
  std::vector<Input> inputs_;
  Columns columns_;
  Cells cells_;
  std::vector<std::string> storage_;
  std::size_t first_counter_result_ = 0;  ///< among the results; 0 if no row is of `counters`
  std::string missing_counters_;
  std::string notes_;
};

}  // namespace warpline
