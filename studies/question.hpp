// A study with its parameters and its GPU, read from a command's flags or from a table's row.
#pragma once

#include "studies/study.hpp"

namespace warpline {

struct Question {
  const StudyInfo* info = nullptr;
  std::shared_ptr<Study> study;
  std::shared_ptr<const Platform> platform;
  /// The row has an unread cell that may describe the work, so the answer is not marked validated.
  bool is_partly_read = false;
};

/// The command that runs the study once.
Command study_command(const StudyInfo& info);

/// One flag for each of the study's parameters that the command does not have yet.
void add_parameter_options(Command& command, const StudyInfo& info);

/// The study that a row's `op` names, if that is not a kernel. Throws InputError.
const StudyInfo* whole_study_in(const Table& table, const TableRow& row);

/// A row of any study or kernel. For a study, a relative path is looked for beside the table's file
/// first, and a model also in the folder `models` there. Throws an InputError that gives the row's
/// place.
Question read_question(CaseReader& reader, const Table& table, const TableRow& row);

/// CaseReader::unread_cells() for a row of any study or kernel. Throws InputError.
Names unread_cells(const CaseReader& reader, const Table& table, const TableRow& row);

/// CaseReader::column_warnings() for a table of any studies and kernels. Throws InputError.
Sentences warnings_of_columns(const CaseReader& reader, const Table& table);

/// Whether a parameter's value may be the path of a file.
bool names_files(std::string_view parameter);

/// The answer as one row, without the slow details. Throws InputError.
Answer brief_answer(const Question& question);

}  // namespace warpline
