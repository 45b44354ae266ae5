#include "base/cell.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

namespace warpline {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<double, 23> powers{1};  // all exact
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

double power_of_ten(int exponent) { return kPowersOfTen[static_cast<std::size_t>(exponent)]; }

constexpr int kFastDigits = 8;
constexpr bool kLittleEndian = std::endian::native == std::endian::little;

/// Room for any cell that is not text.
constexpr std::size_t kLongestNumber = 32;

template <class... Arguments>
char* put_chars(char* out, Arguments... arguments) {
  return std::to_chars(out, out + kLongestNumber, arguments...).ptr;
}

/// The eight decimal digits of a number under 10^8, one a byte, the first in the lowest.
[[gnu::always_inline]] inline std::uint64_t spread_digits(std::uint64_t number) {
  const std::uint64_t fours = number / 10'000 | (number % 10'000) << 32U;
  const std::uint64_t hundreds = (fours * 10'486 >> 20U) & 0x0000007F0000007FU;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16U;
  const std::uint64_t tens = (twos * 103 >> 10U) & 0x000F000F000F000FU;
  return tens | (twos - 10 * tens) << 8U;
}

/// Writes `scaled` / 10^`decimals`, for up to eight digits and seven decimals, without a branch on
/// its length. A sweep spends much of its time here.
[[gnu::always_inline]] inline char* put_decimal(char* out, std::uint64_t scaled, int decimals) {
  constexpr std::uint64_t kZeros = 0x3030303030303030U;
  const std::uint64_t digits = spread_digits(scaled);
  const int whole = kFastDigits - decimals;
  const int leading = std::min(std::countr_zero(digits) / 8, whole - 1);
  const int fraction = std::max(decimals - std::countl_zero(digits) / 8, 0);
  const std::uint64_t before = (digits | kZeros) >> (8U * static_cast<unsigned>(leading));
  const std::uint64_t after =
      (digits | kZeros) >> (8U * static_cast<unsigned>(whole % kFastDigits));
  std::memcpy(out, &before, sizeof before);
  out += whole - leading;
  *out = '.';
  std::memcpy(out + 1, &after, sizeof after);
  return out + fraction + static_cast<int>(fraction > 0);
}

[[gnu::always_inline]] inline char* put_count(char* out, Count count) {
  if (count >= 0 && count <= 9) {  // as most are
    *out = static_cast<char>('0' + count);
    return out + 1;
  }
  if (!kLittleEndian || count < 0 || count >= 100'000'000) return put_chars(out, count);
  return put_decimal(out, static_cast<std::uint64_t>(count), 0);
}

/// The decimals that give a size from 1e-6 to 1e15 that many significant digits.
int decimals_of(double size, int digits) {
  // The binary exponent, times log10(2), gives the decimal one or one less.
  const auto exponent = static_cast<int>(std::bit_cast<std::uint64_t>(size) >> 52U) - 1023;
  const int most = std::max(0, digits - 1 - ((exponent * 1233) >> 12));
  return std::max(0, most - static_cast<int>(size * power_of_ten(most) >= power_of_ten(digits)));
}

[[gnu::noinline]] char* put_any_number(char* out, Number number) {
  const double size = std::abs(number.value);
  if (!(size >= 1e-6 && size < 1e15)) {
    if (number.digits == 0) return put_chars(out, number.value);
    return put_chars(out, number.value, std::chars_format::general, number.digits);
  }
  if (number.digits == 0) return put_chars(out, number.value, std::chars_format::fixed);

  const int decimals = decimals_of(size, number.digits);
  const Count scaled = rounded(size * power_of_ten(decimals));
  if (number.value < 0) *out++ = '-';
  return put_chars(out, real(scaled) / power_of_ten(decimals), std::chars_format::fixed);
}

/// Writes what put_any_number() does, and quickly if that is positive and has at most eight digits.
[[gnu::always_inline]] inline char* put_number(char* out, Number number) {
  if (number.value == 0) return put_count(out, 0);
  if (!kLittleEndian || !(number.value >= 1e-6 && number.value < 9e7) || number.digits == 0 ||
      number.digits >= kFastDigits)
    return put_any_number(out, number);
  const int decimals = decimals_of(number.value, number.digits);
  if (decimals >= kFastDigits) return put_any_number(out, number);
  const Count scaled = rounded(number.value * power_of_ten(decimals));
  return put_decimal(out, static_cast<std::uint64_t>(scaled), decimals);
}

[[gnu::always_inline]] inline char* put_plain(char* out, const Cell& cell) {
  if (const auto* number = std::get_if<Number>(&cell)) return put_number(out, *number);
  if (const auto* count = std::get_if<Count>(&cell)) return put_count(out, *count);
  if (const auto* text = std::get_if<std::string_view>(&cell))
    return std::ranges::copy(*text, out).out;
  if (const auto* flag = std::get_if<bool>(&cell)) {
    return *flag ? std::copy_n("true", 4, out) : std::copy_n("false", 5, out);
  }
  return out;
}

/// What a character means in a CSV cell.
constexpr std::uint8_t kNeedsQuotes = 1;
constexpr std::uint8_t kStartsFormula = 2;
constexpr auto kCsvTraits = [] {
  std::array<std::uint8_t, 256> traits{};
  for (std::size_t c = 0; c < ' '; ++c) traits[c] = kNeedsQuotes;
  for (const char c : std::string_view(",\";"))
    traits[static_cast<unsigned char>(c)] = kNeedsQuotes;
  for (const char c : std::string_view("=+-@\t\r"))
    traits[static_cast<unsigned char>(c)] |= kStartsFormula;
  return traits;
}();

std::uint8_t csv_traits(char c) { return kCsvTraits[static_cast<unsigned char>(c)]; }

char* put_csv_text(char* out, std::string_view text) {
  if (text.empty()) return out;
  const bool formula = (csv_traits(text.front()) & kStartsFormula) != 0 && !parse_number(text);
  char* end = out;
  if (formula) *end++ = '\'';
  unsigned traits = 0;
  for (const char c : text) {
    *end++ = c;
    traits |= csv_traits(c);
  }
  if ((traits & kNeedsQuotes) == 0) return end;
  *out++ = '"';
  if (formula) *out++ = '\'';
  for (const char c : text) out = std::fill_n(out, c == '"' ? 2 : 1, c);
  *out++ = '"';
  return out;
}

/// The most that a cell takes in any form, with a separator.
std::size_t room_for(const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  return text == nullptr ? kLongestNumber + 2 : 2 * text->size() + 4;
}

}  // namespace

Cell cell_of(const FieldInfo& field, const Value& value, std::string& storage) {
  if (std::holds_alternative<Unset>(value)) return {};
  if (field.rule.optional && field.rule.automatic && as_number(value) == 0)
    return std::string_view("auto");
  if (field.kind == Kind::flag) return std::get<bool>(value);
  if (field.kind == Kind::count) return std::get<Count>(value);
  if (field.kind == Kind::quantity) return Number{std::get<double>(value), 12};
  storage = field.format(value);
  return storage;
}

double as_written(Number number) {
  std::array<char, kLongestNumber + 2> text{};
  std::from_chars(text.data(), put_number(text.data(), number), number.value);
  return number.value;
}

void append_plain(std::string& out, const Cell& cell) {
  const std::size_t start = out.size();
  out.resize(start + room_for(cell));
  out.resize(static_cast<std::size_t>(put_plain(&out[start], cell) - out.data()));
}

void append_csv_row(std::string& out, std::span<const Cell> cells) {
  // Cells gather here, since growing a string for each would cost more than writing it.
  constexpr std::size_t kRoom = 1024;
  std::array<char, 2 * kRoom> gathered;  // NOLINT(*-member-init): written before it is read
  char* const start = gathered.data();
  char* end = start;
  const auto flush = [&] {
    out.append(start, static_cast<std::size_t>(std::exchange(end, start) - start));
  };
  for (const Cell& cell : cells) {
    if (end > start + kRoom) flush();
    const auto* text = std::get_if<std::string_view>(&cell);
    if (text == nullptr) {
      end = put_plain(end, cell);
    } else if (room_for(cell) <= kRoom) {
      end = put_csv_text(end, *text);
    } else {
      flush();
      std::string quoted(room_for(cell), ' ');
      out.append(quoted.data(), put_csv_text(quoted.data(), *text));
    }
    *end++ = ',';
  }
  flush();
  out.back() = '\n';
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' ' || c == '\x7F'; }, ' ');
  return result;
}

}  // namespace warpline
