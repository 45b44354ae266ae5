// Turns the rows of a table into cases, each on its platform.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/table.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/setting_columns.hpp"
#include "workloads/unread_columns.hpp"

namespace warpline {

/// NAME = TEXT, as a flag or a study file gives it.
struct Assignment {
  std::string name;
  std::string text;
};

/// What the command line says for every row. It wins over the row's own cells.
struct Overrides {
  std::string hw;
  std::vector<Assignment> parameters;
  std::vector<Assignment> settings;  ///< of hardware keys
};

struct BoundCase {
  Case item;
  std::shared_ptr<const Platform> platform;
  std::optional<Case> beside;  ///< starts with it, on a second stream
};

/// With a `beside` case, the time and the energy cover both. The rest describes the first alone.
Prediction predict_on(const Platform& platform, const BoundCase& bound);
inline Prediction predict(const BoundCase& bound) { return predict_on(*bound.platform, bound); }

/// The case in a row's `beside` cell, which is written as for table_of_words(). Throws InputError.
std::optional<Case> read_beside(const Table& table, const TableRow& row);

/// Every name that marks a header of cases: op, hw and the operations' parameters.
Names case_columns();

/// "GPU" and "Data type" stand for hw and dtype.
void apply_column_aliases(Table& table);

/// Reads a file of cases, which may also have the `extra` columns. Throws InputError.
Table parse_cases(std::string_view text, std::string source, const Names& extra = {});

/// "gemm --m 64 --quantize-input" or "gemm m=64", as a table of one row. Throws InputError.
Table table_of_words(const std::string& text, const Names& extra = {});

/// Applies the `--set` values. Throws InputError.
void apply_settings(Platform& platform, const Overrides& overrides);

/// A row's cells are `op`, `hw`, the operation's parameters, and hardware keys (with a unit or a
/// factor in the cell, or under their setting_column). Other columns are left alone. A reader is
/// for one thread.
class CaseReader {
 public:
  /// A row with no `op` is of the `usual` operation, or else of the one that reads most of it.
  explicit CaseReader(Overrides overrides, const Operation* usual = nullptr)
      : overrides_(std::move(overrides)), usual_(usual) {}

  /// Throws an InputError that gives the row's place.
  BoundCase read(const Table& table, const TableRow& row);

  /// As read(), but it loads no platform, and its errors do not give the row's place.
  [[nodiscard]] Case read_case(const Table& table, const TableRow& row) const;

  /// A parameter's text for the row: the flag's, or else the cell's. It is empty if there is none.
  [[nodiscard]] std::string text_for(const FieldInfo& field, const Table& table,
                                     const TableRow& row) const;
  /// The row's GPU, with its hardware keys set. Unless `files` is empty, `prepare` first loads
  /// those recipe files into it. Rows that agree in all of that share one platform.
  std::shared_ptr<Platform> platform_for(const Table& table, const TableRow& row,
                                         const std::string& files,
                                         const std::function<void(Platform&)>& prepare);
  /// Makes the next row reload its hardware and recipe files.
  void forget_files();

  /// A warning for each cell of a kernel's row that may describe the work, and is not read. The
  /// texts last until the reader is given other columns.
  [[nodiscard]] Names unread_cells(const Table& table, const TableRow& row) const;
  /// The columns that the rows of `op` leave unread. `consumer` is called once for each header.
  template <class Consumer>
  const UnreadCells& unread_columns(std::string_view op, const Table& table,
                                    Consumer consumer) const {
    auto& known = layout_of(table).unread;
    const auto found = known.find(op);
    return (found != known.end() ? found : known.try_emplace(op, table, consumer()).first)->second;
  }
  /// The warnings of misspelt_columns(), then every row's unread_cells(), each once and with its
  /// place.
  [[nodiscard]] std::vector<std::string> column_warnings(const Table& table,
                                                         const Names& also_read = {}) const;
  /// The same, where no flag overrides a cell.
  [[nodiscard]] static std::vector<std::string> suspect_columns(const Table& table);

 private:
  /// Where a parameter's text comes from: a flag, or else a cell.
  struct Source {
    const Field<Case>* field = nullptr;
    std::optional<std::string> flag;
    std::size_t column = 0;
  };
  /// What a header means. Rows are many and headers few, so it is worked out once.
  struct Layout {
    std::vector<std::string> columns;
    std::vector<SettingColumn> settings;
    std::map<const Operation*, std::vector<Source>> sources;  ///< filled in on first use
    std::map<std::string_view, UnreadCells> unread;           ///< likewise, by op
    /// Of a row with no `op`, by which of its cells are filled.
    std::map<std::vector<bool>, const Operation*> inferred;
  };

  Layout& layout_of(const Table& table) const;
  const std::vector<Source>& sources_of(const Operation& operation, const Table& table) const;
  const UnreadCells& unread_by(const Operation& operation, const Table& table) const;
  [[nodiscard]] const Operation& operation_for(const Table& table, const TableRow& row) const;
  void apply_cells(Platform& platform, const Table& table, const TableRow& row) const;

  Overrides overrides_;
  const Operation* usual_;
  mutable Layout layout_;  ///< of the last table read
  std::unordered_map<std::string, std::shared_ptr<Platform>> platforms_;  ///< by GPU and settings
};

}  // namespace warpline
