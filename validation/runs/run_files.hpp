// Files of whole runs that someone measured, whether of serving or of training.
#pragma once

#include "studies/question.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

struct RunKind {
  std::string_view study;  ///< that predicts such a run
  std::string_view noun;   ///< such as "serving runs"
  Names measured_columns;
  bool (*holds)(std::string_view head);  ///< whether `head` starts a file of such runs
};

struct RunRow {
  const Table& table;
  const TableRow& row;
  Question question;
  std::shared_ptr<const Model> model;

  [[nodiscard]] std::string_view cell(std::string_view column) const {
    return cell_of(table, row, column);
  }
  /// A figure above zero, or 0 if the cell is empty. Throws InputError.
  [[nodiscard]] double measured(std::string_view column) const;
};

/// The start of the first file. It is empty for standard input.
std::string head_of_first(const std::vector<std::string>& paths);
bool mentions_column(std::string_view head, std::string_view column);

/// A flag for each parameter of `serve` and `train` that the command lacks, for files that leave
/// them out.
void add_run_options(Command& command);
/// Throws an InputError if a flag of `serve` or `train` is given that the study `own` does not
/// take. `noun` says what the files hold.
void refuse_other_run_flags(const Arguments& arguments, std::string_view noun,
                            std::string_view own = "");

/// Calls `take` for each row. Flags win over the files' values, but --hw leaves out the rows of
/// other GPUs. Throws InputError, which gives the row's place.
void read_run_files(const RunKind& kind, const std::vector<std::string>& paths,
                    const Arguments& arguments, const Context& context,
                    const std::function<void(const RunRow&)>& take);

}  // namespace warpline
