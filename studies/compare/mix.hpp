// The work that is compared: a table's rows, each with a weight.
#pragma once

#include "studies/study.hpp"

namespace warpline::comparison {

/// What a profile says of one row of its table.
struct ProfiledRow {
  double calls = 0;
  double seconds = 0;  ///< of all its calls; 0 if the profile has no durations
  bool has_case = false;
  std::string kernel;  ///< its name, made short
};

/// One row of the table.
struct Item {
  double weight = 1;
  std::optional<std::size_t> job;  ///< in Mix::jobs; none if a profile's kernel has no model
  double profiled_seconds = 0;     ///< of `weight` calls
  std::string kernel;
};

/// The work that one or more identical rows ask for. It is solved once for all of them.
struct Job {
  std::size_t row = 0;  ///< the first such row
  double weight = 0;    ///< the sum over those rows
  const StudyInfo* op = nullptr;
  std::string description;
};

struct Mix {
  std::shared_ptr<const Table> table;
  std::vector<Item> items;  ///< one for each row of the table
  std::vector<Job> jobs;
  bool is_profile = false;

  [[nodiscard]] std::string_view cell(std::size_t row, std::string_view column) const {
    return cell_of(*table, table->rows[row], column);
  }
  [[nodiscard]] std::string place(std::size_t row) const { return table->place(table->rows[row]); }
  /// What people call the row: its name or else its case, in at most a few words.
  [[nodiscard]] std::string label(std::size_t row) const;

  /// Of the items that have no model.
  [[nodiscard]] double unmodelled_calls() const;
  [[nodiscard]] double unmodelled_seconds() const;
  /// The unmodelled share of the profile's time; 0 if the profile has no durations.
  [[nodiscard]] double unmodelled_share() const;

  /// Makes the items of these jobs count as having no model. Throws InputError if no weight is
  /// left.
  void unmodel(const std::vector<bool>& is_refused);
};

/// `profile` has a member for each row, or none if the table is no profile. `overrides` are the
/// flags that hold for every row. Throws InputError for a bad row or weight.
Mix mix_of(std::shared_ptr<const Table> table, std::span<const ProfiledRow> profile,
           const Overrides& overrides);

}  // namespace warpline::comparison
