// Rows as an HTML table, and as the JSON from which the page's script sorts and saves them.
#pragma once

#include "base/rows.hpp"

namespace warpline {

/// The first rows, without the columns that are empty in all. The page's script draws the rest.
std::string table_html(const Rows& rows);
/// The rows as JSON that is safe inside a script element.
std::string rows_json(const Rows& rows);

}  // namespace warpline
