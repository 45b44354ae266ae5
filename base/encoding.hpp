#pragma once

#include <string>
#include <string_view>

namespace warpline {

/// Converts UTF-8, UTF-16 or Windows-1252 text to UTF-8 with "\n" line ends. The input may have a
/// byte-order mark and any line ends. Throws InputError on binary data.
std::string decode_text(std::string_view bytes);

/// Whether the bytes start as UTF-16 does.
bool is_utf16(std::string_view bytes);

/// The ASCII characters in the start of a file, which are the same in any of those encodings. They
/// are enough to tell its format, even where the start ends within a character.
std::string ascii_in(std::string_view start);

}  // namespace warpline
