// One design in a comparison: the base, or the base as changed by one --try.
#pragma once

#include "studies/compare/mix.hpp"
#include "studies/compare/work.hpp"

namespace warpline::comparison {

struct Candidate {
  std::string name;
  Overrides start;                  ///< its GPU before `changes`, and the parameters for every row
  std::vector<Assignment> changes;  ///< of hardware keys
  double price = 0;                 ///< of a GPU-hour; 0 if there is none
  bool has_own_price = false;
  std::shared_ptr<const Platform> platform;  ///< without a row's own hardware cells and recipes
};

/// `price` is as the user wrote it, or empty. Throws InputError.
Candidate base_candidate(Overrides overrides, std::string_view price);

/// Parses one --try. `change` is a list separated by ';'. Each piece is a GPU, a hardware file,
/// KEY=VALUE for a hardware key or a parameter, `price=` or `name=`. Errors are InputErrors that
/// quote `change`.
Candidate candidate_of(std::string_view change, const Candidate& base, const Mix& mix);

/// Throws InputError if no job of the mix takes the parameter, or if one cannot read its value.
void check_parameter(const Assignment& given, const Mix& mix);

/// Reads a mix's jobs as they run on one candidate.
class CandidateReader {
 public:
  CandidateReader(const Mix& mix, const Candidate& candidate)
      : mix_(mix), candidate_(candidate), reader_(candidate.start) {}

  /// Throws InputError.
  Work read(std::size_t job);

 private:
  const Mix& mix_;
  const Candidate& candidate_;
  CaseReader reader_;
  std::map<std::shared_ptr<const Platform>, std::shared_ptr<const Platform>> changed_;
};

}  // namespace warpline::comparison
