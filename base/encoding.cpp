#include "base/encoding.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>

#include <iconv.h>

#include "base/error.hpp"

namespace warpline {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// The bytes as UTF-8, or nothing if they are not in `encoding`.
std::optional<std::string> convert(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text;
  text.reserve(bytes.size());
  char* from = const_cast<char*>(bytes.data());  // iconv() does not write to it
  std::size_t unread = bytes.size();
  std::array<char, 1U << 14U> piece{};
  for (bool is_full = true; is_full;) {
    char* to = piece.data();
    std::size_t room = piece.size();
    is_full = iconv(converter, &from, &unread, &to, &room) == SIZE_MAX && errno == E2BIG;
    text.append(piece.data(), to);
  }
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  return text;
}

/// The UTF-16 variant, or null. With no byte-order mark, a zero in the first two bytes gives it
/// away.
const char* utf16_order(std::string_view bytes) {
  const bool pair = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (pair && bytes[1] == 0)) return "UTF-16LE";
  return bytes.starts_with("\xFE\xFF") || (pair && bytes[0] == 0) ? "UTF-16BE" : nullptr;
}

std::optional<std::string> to_utf8(std::string_view bytes) {
  if (const char* order = utf16_order(bytes)) return convert(bytes, order);
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c <= '~'; }))
    return std::string(bytes);
  if (auto text = convert(bytes, "UTF-8")) return text;
  return convert(bytes, "WINDOWS-1252");
}

/// Turns "\r\n" and a lone "\r" into "\n".
void unify_line_ends(std::string& text) {
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t i = kept; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

}  // namespace

bool is_utf16(std::string_view bytes) { return utf16_order(bytes) != nullptr; }

std::string ascii_in(std::string_view start) {
  std::string text(start);
  std::erase_if(text, [](unsigned char c) { return c == 0 || c > '~'; });
  return text;
}

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04")) {
    throw InputError("this is a workbook or a zip archive; save it as CSV");
  }
  std::optional<std::string> utf8 = to_utf8(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) throw InputError("this is not a text file");
  std::string text = *std::move(utf8);
  std::string_view rest = text;
  while (rest.starts_with(kUtf8Mark)) rest.remove_prefix(kUtf8Mark.size());
  text.erase(0, text.size() - rest.size());
  if (text.ends_with('\x1A')) text.pop_back();  // DOS's end-of-file mark
  unify_line_ends(text);
  return text;
}

}  // namespace warpline
