// Names, units and fields as people type them.
#include "base/text.hpp"

#include <gmock/gmock.h>

#include "base/field.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::HasSubstr;

TEST(Text, SuggestsOnlyNearMisses) {
  const Names names{"dram.bandwidth", "dram.size", "h100", "h200"};
  EXPECT_EQ(nearest("dram.bandwith", names), "dram.bandwidth");
  EXPECT_EQ(nearest("H10O", names), "h100");
  EXPECT_EQ(nearest("bandwidth", names), "dram.bandwidth");
  EXPECT_EQ(nearest("tpu", names), "");
}

TEST(Units, ScaleToBaseUnits) {
  EXPECT_DOUBLE_EQ(parse_quantity("4.8TB/s", Dimension::byte_rate), 4.8e12);
  EXPECT_DOUBLE_EQ(parse_quantity("400 Gb/s", Dimension::byte_rate), 50e9);
  EXPECT_DOUBLE_EQ(parse_quantity("400 gb/s", Dimension::byte_rate), 400e9);
  EXPECT_DOUBLE_EQ(parse_quantity("400 GBps", Dimension::byte_rate), 400e9);
  EXPECT_DOUBLE_EQ(parse_quantity("50MiB", Dimension::bytes), 52428800);
  EXPECT_DOUBLE_EQ(parse_quantity("50MB", Dimension::bytes), 5e7);
  EXPECT_DOUBLE_EQ(parse_quantity(" 1.5 ghz", Dimension::frequency), 1.5e9);
  EXPECT_DOUBLE_EQ(parse_quantity("500", Dimension::power), 500);
  EXPECT_EQ(format_quantity(1.98e9, Dimension::frequency), "1980 MHz");
}

TEST(Units, AWrongOrMissingUnitIsRefused) {
  const auto error = [](const char* text) {
    return error_of([&] { parse_quantity(text, Dimension::byte_rate); });
  };
  EXPECT_THAT(error("4.8"), HasSubstr("needs a unit"));
  EXPECT_THAT(error("4 TB/ss"), HasSubstr("did you mean 'TB/s'"));
  EXPECT_THAT(error("4 Mb/s"), HasSubstr("unknown unit"));
  EXPECT_THAT(error("4 MHz"), HasSubstr("unknown unit 'MHz'"));
  EXPECT_THAT(error("nan TB/s"), HasSubstr("not a number"));
  EXPECT_THAT(error("1e999 TB/s"), HasSubstr("not a number"));
}

TEST(Field, TakesWholeNumbersWithinItsBounds) {
  const FieldInfo field{"m", "", Kind::count, between(1, 10000)};
  EXPECT_EQ(field.parse("4096.0"), Value(Count{4096}));
  EXPECT_EQ(field.parse("1e3"), Value(Count{1000}));
  const auto error = [&](const char* text) { return error_of([&] { (void)field.parse(text); }); };
  EXPECT_EQ(error("0"), "m must be above zero, not '0'");
  EXPECT_EQ(error("1.5"), "m must be a whole number, not '1.5'");
  EXPECT_EQ(error("10001"), "m must be at most 10000, not '10001'");
  EXPECT_EQ(error("4q"), "m: '4q' is not a number");
}

TEST(Field, ReadsBackTheListThatItWrites) {
  const FieldInfo field{"group_m", "", Kind::counts};
  EXPECT_EQ(field.parse("512 + 0+7"), Value(Counts{512, 0, 7}));
  EXPECT_EQ(field.format(Counts{512, 0, 7}), "512+0+7");
}

}  // namespace
}  // namespace warpline
