#include "base/table_file.hpp"

#include <filesystem>
#include <fstream>
#include <tuple>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/table.hpp"

namespace warpline {
namespace {

bool names_a_column(std::string_view line, const Names& known) {
  return std::ranges::any_of(kSeparators, [&](char separator) {
    return std::ranges::any_of(split(line, separator), [&](std::string_view title) {
      std::string name(title);
      std::erase(name, '"');
      return contains(known, column_name(name));
    });
  });
}

}  // namespace

void require_header(const std::string& path, const Names& known) {
  constexpr std::size_t kStartBytes = std::size_t{1} << 20U;
  std::error_code has_no_size;  // as a pipe
  const std::uintmax_t size = std::filesystem::file_size(path, has_no_size);
  if (has_no_size || size <= kStartBytes || size > kLongestText) return;
  std::string start(kStartBytes, ' ');
  open_input(path).read(start.data(), std::ssize(start));
  if (contains(start, '\0') && !is_utf16(start)) return;  // read_text() soon says what it is
  start = decode_text(ascii_in(start));
  Names lines = split(trim(start), '\n');
  if (lines.front().starts_with('{') || lines.front().starts_with('[')) return;
  lines.resize(std::min(lines.size(), kLastHeaderLine));
  if (std::ranges::none_of(lines, [&](auto line) { return names_a_column(line, known); }))
    std::ignore = parse_table(start, path, known);  // which says what is missing
}

}  // namespace warpline
