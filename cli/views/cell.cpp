#include "cli/views/cell.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace warpline {
namespace {

constexpr int kTimeDigits = 7;
constexpr int kPercentDigits = 4;

constexpr auto kPowersOfTen = [] {
  std::array<double, 23> powers{1};  // all exact
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

template <class... Arguments>
void append_chars(std::string& out, Arguments... arguments) {
  std::array<char, 32>
      text;  // NOLINT(cppcoreguidelines-pro-type-member-init): hot, and written next
  out.append(text.data(), std::to_chars(text.begin(), text.end(), arguments...).ptr);
}

/// Scales to an integer and places the point, which is several times faster than "%g".
void append_number(std::string& out, Number number) {
  const double size = std::abs(number.value);
  if (size >= 1e15 || (size < 1e-6 && size > 0) || std::isnan(size)) {
    if (number.digits == 0) return append_chars(out, number.value);
    return append_chars(out, number.value, std::chars_format::general, number.digits);
  }
  if (number.digits == 0 || size == 0)
    return append_chars(out, number.value, std::chars_format::fixed);

  const double least = kPowersOfTen[static_cast<std::size_t>(number.digits - 1)];
  std::size_t decimals = 0;
  while (size * kPowersOfTen[decimals] < least) ++decimals;
  auto scaled = static_cast<std::uint64_t>(std::llrint(size * kPowersOfTen[decimals]));
  for (; decimals > 0 && scaled % 10 == 0; --decimals) scaled /= 10;

  std::array<char, 32> text;  // NOLINT(cppcoreguidelines-pro-type-member-init): as above
  char* first = text.end();
  for (std::size_t place = 0; scaled > 0 || place <= decimals; ++place, scaled /= 10) {
    if (place == decimals && place > 0) *--first = '.';
    *--first = static_cast<char>('0' + scaled % 10);
  }
  if (number.value < 0) *--first = '-';
  out.append(first, static_cast<std::size_t>(text.end() - first));
}

}  // namespace

Number microseconds(double seconds) { return {seconds / kMicro, kTimeDigits}; }
Number percent(double share) { return {share * kPercent, kPercentDigits}; }

Cell cell_of(const FieldInfo& field, const Value& value, std::string& storage) {
  if (field.kind == Kind::flag) return std::get<bool>(value);
  if (field.kind == Kind::count) return std::get<Count>(value);
  if (field.kind == Kind::quantity) return Number{std::get<double>(value), 12};
  storage = field.format(value);
  return storage;
}

void append_plain(std::string& out, const Cell& cell) {
  if (const auto* number = std::get_if<Number>(&cell)) return append_number(out, *number);
  if (const auto* count = std::get_if<Count>(&cell)) return append_chars(out, *count);
  if (const auto* text = std::get_if<std::string_view>(&cell)) out += *text;
  if (const auto* flag = std::get_if<bool>(&cell)) out += *flag ? "true" : "false";
}

void append_csv(std::string& out, const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (text == nullptr || text->empty()) return append_plain(out, cell);
  const char first = text->front();
  const bool formula = (first == '=' || first == '+' || first == '-' || first == '@' ||
                        first == '\t' || first == '\r') &&
                       !parse_number(*text);
  const bool quoted = std::ranges::any_of(
      *text, [](char c) { return c == ',' || c == '"' || c == ';' || (c >= 0 && c < ' '); });
  if (quoted) out += '"';
  if (formula) out += '\'';
  if (!quoted) {
    out += *text;
    return;
  }
  for (const char c : *text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' ' || c == '\x7F'; }, ' ');
  return result;
}

}  // namespace warpline
