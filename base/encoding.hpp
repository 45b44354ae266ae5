#pragma once

#include <string>
#include <string_view>

namespace warpline {

/// Text as editors and spreadsheets save it (UTF-8, UTF-16 or Windows-1252, with or without a
/// byte-order mark, with any line ends) as plain UTF-8 with "\n". Throws InputError on binary data.
std::string decode_text(std::string_view bytes);

/// Whether the bytes start as UTF-16 does.
bool is_utf16(std::string_view bytes);

}  // namespace warpline
