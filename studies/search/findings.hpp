// What a search found, whatever the operation, and how that is shown.
#pragma once

#include "studies/explanation.hpp"
#include "workloads/case_table.hpp"

namespace warpline {

/// One way to build the kernel, scored on the search's shapes.
struct Finding {
  std::vector<Value> settings;  ///< asked of each shape's recipe, or Unset
  std::vector<Value> used;      ///< what the kernels ran with; as `settings` where shapes disagree
  double seconds = 0;           ///< geometric mean
  Amounts<Limiter> shares;      ///< of a shape's time, on average
  double joules = 0;            ///< geometric mean
};

struct SearchedSetting {
  const FieldInfo* field = nullptr;
  bool in_table = true;  ///< show it in the text's table, if the findings differ in it
};

struct Findings {
  std::string_view noun;  ///< for a finding, such as "variant"
  std::string_view title;
  std::vector<SearchedSetting> settings;  ///< in the order of a Finding's
  std::vector<BoundCase> shapes;
  std::vector<std::string> recipes;  ///< that the shapes start from
  std::vector<Finding> best;         ///< fastest first; never empty
  std::vector<Finding> lineage;      ///< from the recipe, if it can run, to the best
  Count tried = 0;
  Count feasible = 0;
};

/// A row for each of the best, with every setting.
Rows finding_rows(const Findings& findings);

/// A row for each step from the recipe to the best.
Rows step_rows(const Findings& findings);

/// Shows both tables, with only the settings in which the findings differ.
void explain_findings(const Findings& findings, Explanation& out);

}  // namespace warpline
