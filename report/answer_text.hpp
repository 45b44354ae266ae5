// An answer as text for people, as CSV or as JSON.
#pragma once

#include "studies/answer.hpp"

namespace warpline {

std::string answer_text(const Answer& answer, Style style);

/// The members of the details' JSON object on one line, without its braces.
std::string json_members(const Details& details);

}  // namespace warpline
