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

constexpr unsigned kFastDigits = 8;
constexpr bool kLittleEndian = std::endian::native == std::endian::little;

/// Room for any cell that is not text.
constexpr std::size_t kLongestNumber = 32;

template <class... Arguments>
char* put_chars(char* out, Arguments... arguments) {
  return std::to_chars(out, out + kLongestNumber, arguments...).ptr;
}

/// The four decimal digits of each number under 10^4, one per byte, with the first in the low byte.
constexpr auto kFourDigits = [] {
  std::array<std::uint32_t, 10'000> digits{};
  for (std::uint32_t i = 0; i < digits.size(); ++i)
    digits[i] = i / 1000 | (i / 100 % 10) << 8U | (i / 10 % 10) << 16U | (i % 10) << 24U;
  return digits;
}();

/// Writes `scaled` / 10^`decimals`, for up to eight digits and seven decimals, without a branch on
/// its length. A sweep spends much of its time here.
[[gnu::always_inline]] inline char* put_decimal(char* out, std::uint32_t scaled,
                                                unsigned decimals) {
  constexpr std::uint64_t kZeros = 0x3030303030303030U;
  const std::uint64_t digits =
      kFourDigits[scaled / 10'000] | std::uint64_t{kFourDigits[scaled % 10'000]} << 32U;
  const unsigned units =
      kFastDigits - 1 - decimals;  // the index of the units digit, which is always kept
  const std::uint64_t kept = digits | std::uint64_t{1} << (8 * units);
  const unsigned leading = static_cast<unsigned>(std::countr_zero(kept)) / 8;
  const std::uint64_t whole = (digits | kZeros) >> (8 * leading);
  std::memcpy(out, &whole, sizeof whole);
  out += units + 1 - leading;

  const unsigned trailing = static_cast<unsigned>(std::countr_zero(__builtin_bswap64(kept))) / 8;
  const std::uint64_t fraction = ((digits | kZeros) >> (8 * units) & ~std::uint64_t{0xFF}) | '.';
  std::memcpy(out, &fraction, sizeof fraction);
  const unsigned shown = decimals - trailing;
  return out + shown + (shown + 7) / 8;  // with the point, if there are any
}

[[gnu::always_inline]] inline char* put_count(char* out, Count count) {
  if (count >= 0 && count <= 9) {  // as most are
    *out = static_cast<char>('0' + count);
    return out + 1;
  }
  if (!kLittleEndian || count < 0 || count >= 100'000'000) return put_chars(out, count);
  return put_decimal(out, static_cast<std::uint32_t>(count), 0);
}

/// How many decimals give `size` (from 1e-6 to 1e15) `digits` significant digits.
[[gnu::always_inline]] inline int decimals_of(double size, int digits) {
  static constexpr std::array kDecades{1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1,
                                       1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  // The binary exponent times log10(2) is the decimal exponent, or one less than it.
  const auto binary = static_cast<Count>(std::bit_cast<std::uint64_t>(size) >> 52U) - 1023;
  const Count above = ((binary * 1233) >> 12) + 1;
  const int reaches = size >= kDecades[as_size(above + 6)] ? 1 : 0;
  const int decimals = digits - static_cast<int>(above) - reaches;
  return decimals & ~(decimals >> 31);  // at least 0, without a branch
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

/// Same output as put_any_number(), with a fast path for positive numbers of up to eight digits.
[[gnu::always_inline]] inline char* put_number(char* out, Number number) {
  if (!kLittleEndian || !(number.value >= 1e-6 && number.value < 9e7) ||
      static_cast<unsigned>(number.digits - 1) >= kFastDigits - 1)
    return number.value == 0 ? put_count(out, 0) : put_any_number(out, number);
  const int decimals = decimals_of(number.value, number.digits);
  if (decimals >= int{kFastDigits}) return put_any_number(out, number);
  const auto halves = static_cast<std::uint32_t>(2 * number.value * power_of_ten(decimals));
  return put_decimal(out, (halves + 1) / 2, static_cast<unsigned>(decimals));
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

[[gnu::always_inline]] inline char* put_csv_text(char* out, std::string_view text) {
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

/// An upper bound on the bytes that a cell and its separator take, quoted or not.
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
  // Cells go into a stack buffer first. Growing the string for each would cost more than
  // formatting.
  constexpr std::size_t kTextRoom = 1024;
  constexpr std::size_t kCellsAtOnce = 64;  // so that only text needs a check for room
  // NOLINTNEXTLINE(*-member-init): written before it is read
  std::array<char, 2 * kTextRoom + kCellsAtOnce*(kLongestNumber + 2)> gathered;
  char* const start = gathered.data();
  for (std::size_t first = 0; first < cells.size(); first += kCellsAtOnce) {
    char* end = start;
    for (const Cell& cell : cells.subspan(first, std::min(kCellsAtOnce, cells.size() - first))) {
      if (const auto* number = std::get_if<Number>(&cell)) {
        end = put_number(end, *number);
      } else if (const auto* text = std::get_if<std::string_view>(&cell); text == nullptr) {
        end = put_plain(end, cell);
      } else if (end <= start + kTextRoom && room_for(cell) <= kTextRoom) {
        end = put_csv_text(end, *text);
      } else {
        out.append(start, static_cast<std::size_t>(std::exchange(end, start) - start));
        std::string quoted(room_for(cell), ' ');
        out.append(quoted.data(), put_csv_text(quoted.data(), *text));
      }
      *end++ = ',';
    }
    out.append(start, static_cast<std::size_t>(end - start));
  }
  out.back() = '\n';
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' ' || c == '\x7F'; }, ' ');
  return result;
}

}  // namespace warpline
