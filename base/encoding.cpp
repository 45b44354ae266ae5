#include "base/encoding.hpp"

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
  std::string input(bytes);
  std::string text(3 * input.size(), '\0');  // no byte grows to more than three
  char* from = input.data();
  char* to = text.data();
  std::size_t unread = input.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

/// Without a mark, UTF-16 shows in the zero half of its first character.
const char* utf16_order(std::string_view bytes) {
  const bool pair = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (pair && bytes[1] == 0)) return "UTF-16LE";
  return bytes.starts_with("\xFE\xFF") || (pair && bytes[0] == 0) ? "UTF-16BE" : nullptr;
}

std::optional<std::string> to_utf8(std::string_view bytes) {
  if (const char* order = utf16_order(bytes)) return convert(bytes, order);
  if (auto text = convert(bytes, "UTF-8")) return text;
  return convert(bytes, "WINDOWS-1252");
}

}  // namespace

bool is_utf16(std::string_view bytes) { return utf16_order(bytes) != nullptr; }

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04")) {
    throw InputError("this is a workbook or a zip archive; save it as CSV");
  }
  const std::optional<std::string> utf8 = to_utf8(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) throw InputError("this is not a text file");
  std::string_view rest = *utf8;
  while (rest.starts_with(kUtf8Mark)) rest.remove_prefix(kUtf8Mark.size());
  if (rest.ends_with('\x1A')) rest.remove_suffix(1);  // DOS's end-of-file mark

  std::string text;
  text.reserve(rest.size());
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] != '\r') {
      text += rest[i];
    } else if (!rest.substr(i + 1).starts_with('\n')) {
      text += '\n';
    }
  }
  return text;
}

}  // namespace warpline
