#include "base/cell.hpp"

#include <cmath>
#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace warpline {
namespace {

TEST(Cells, NumbersAgreeWithPrintf) {
  std::mt19937_64 random(7);
  for (int i = 0; i < 100000; ++i) {
    const double value =
        std::ldexp(static_cast<double>(random() >> 11U), static_cast<int>(random() % 65) - 85) *
        (i % 2 == 0 ? 1 : -1);
    const int digits = 1 + i % 9;
    std::string text;
    append_plain(text, Number{value, digits});
    const bool whole =
        std::abs(value) >= std::pow(10, digits) && std::abs(value) < 1e15;  // keeps every digit
    ASSERT_EQ(std::stod(text), std::stod(whole ? fmt::format("{:.0f}", value)
                                               : fmt::format("{:.{}g}", value, digits)))
        << text;
  }
  std::string row;
  append_csv_row(row, std::vector<Cell>{Number{100, 4}, Number{0.5, 7}, Number{9.99996, 5},
                                        Count{0}, Count{-7}, Count{100000000}, Cell(), true});
  EXPECT_EQ(row, "100,0.5,10,0,-7,100000000,,true\n");
}

TEST(Cells, TextStaysText) {
  std::string row;
  append_csv_row(row, std::vector<Cell>{"=1+1", "@x,\"y\"", "-5", "-a", "a\nb", "é"});
  EXPECT_EQ(row, "'=1+1,\"'@x,\"\"y\"\"\",-5,'-a,\"a\nb\",é\n");
}

TEST(Cells, ARowMayHaveAnyLengthAndSoMayItsText) {
  for (const std::size_t length : {1U, 509U, 510U, 511U, 5000U}) {
    const std::string quotes(length, '"');
    std::vector<Cell> cells;
    std::string expected;
    for (Count count = 99'999'800; count < 100'000'200; ++count) {
      cells.insert(cells.end(), {count, Cell(), std::string_view(quotes)});
      expected += std::to_string(count) + ",," + std::string(2 * length + 2, '"') + ',';
    }
    expected.back() = '\n';
    std::string text;
    append_csv_row(text, cells);
    EXPECT_EQ(text, expected) << length;
  }
}

}  // namespace
}  // namespace warpline
