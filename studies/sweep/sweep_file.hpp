// A sweep kept in a TOML file.
#pragma once

#include <string>
#include <vector>

#include "studies/sweep/grid.hpp"

namespace warpline {

/// Any `gpus` replace the file's. Throws an InputError that gives the line of any key or value that
/// the sweep would refuse.
SweepRequest read_sweep_file(const std::string& path, const StudyInfo& info,
                             const std::vector<std::string>& gpus);

/// The study that the file's `command` names. Throws InputError.
const StudyInfo& study_of_file(const std::string& path);

}  // namespace warpline
