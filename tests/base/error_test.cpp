#include "base/error.hpp"

#include <gtest/gtest.h>

#include "base/field.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

TEST(InputError, APlaceKeepsTheKeyAndAKeyReplacesIt) {
  const auto fail = [] { throw InputError("is odd", "tp"); };
  EXPECT_EQ(error_of([&] { at_place("f.csv, line 2", fail); }), "f.csv, line 2: is odd");
  EXPECT_EQ(error_key_of([&] { at_place("f.csv, line 2", fail); }), "tp");
  EXPECT_EQ(error_of([&] { at_key("layout", fail); }), "layout: is odd");
  EXPECT_EQ(error_key_of([&] { at_key("layout", fail); }), "layout");
}

TEST(InputError, TheKeyIsNeverTakenFromTheMessage) {
  EXPECT_EQ(error_key_of([] { throw InputError("tp: is odd"); }), "");
  const FieldInfo field{"m", "", Kind::count, between(1, 10000)};
  for (const char* text : {"0", "1.5", "10001", "n: 4"})
    EXPECT_EQ(error_key_of([&] { (void)field.parse(text); }), "m") << text;
}

}  // namespace
}  // namespace warpline
