// The full answer for one case: its time, and why.
#pragma once

#include <string>

#include "cli/views/columns.hpp"

namespace warpline {

std::string answer_for_people(const Case& item, const Prediction& prediction,
                              const Platform& platform);

/// One object: the row's columns, then `breakdown`, `attribution`, `hardware_changes` and `notes`.
std::string answer_as_json(const ResultRow& row, const Case& item, const Prediction& prediction,
                           const Platform& platform);

}  // namespace warpline
