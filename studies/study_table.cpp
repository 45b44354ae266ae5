// The table of studies.
#include "studies/kernel.hpp"
#include "studies/study.hpp"

namespace warpline {

// Each is defined in the file of its name. A unity build may compile that file together with this.
// NOLINTBEGIN(readability-redundant-declaration)
StudyInfo block_study();
StudyInfo corun_study();
StudyInfo dropout_study();
StudyInfo moe_study();
StudyInfo serve_study();
StudyInfo train_study();
// NOLINTEND(readability-redundant-declaration)

std::span<const StudyInfo> studies() {
  static const std::vector<StudyInfo> all = [] {
    std::vector<StudyInfo> list;
    for (const Operation& operation : operations()) list.push_back(kernel_study(operation));
    for (const auto make :
         {block_study, corun_study, dropout_study, moe_study, serve_study, train_study})
      list.push_back(make());
    return list;
  }();
  return all;
}

const StudyInfo& study_named(std::string_view name, std::string_view what) {
  const auto found = std::ranges::find(studies(), canonical_name(name), &StudyInfo::name);
  if (found != studies().end()) return *found;
  Names names;
  for (const StudyInfo& info : studies()) names.emplace_back(info.name);
  throw InputError(unknown(what, name, names), std::string(what));
}

}  // namespace warpline
