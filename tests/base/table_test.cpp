#include "base/table.hpp"

#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Table table_of(std::string_view bytes) {
  return parse_table(decode_text(bytes), "f.csv", {"m", "name"});
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

TEST(Table, EveryWayOfSavingGivesTheSameCells) {
  const std::vector<std::string> forms{
      "name,m\ncafé,1\n",
      "\xEF\xBB\xBFname,m\r\ncafé,1\r\n",
      "name,m\rcafé,1",
      "name,m\ncaf\xE9,1\n",
      "sep=;\nName; M \n\n;\n\"café\";1\n",
      "Results, \"Q3\n\nname\tm\t\ncafé\t1\t\n# a remark\nname\tm\t\n",
      as_utf16(u"\uFEFFname,m\r\ncafé,1", false),
      as_utf16(u"name,m\ncafé,1", true)};
  for (const std::string& form : forms) {
    const Table table = table_of(form);
    EXPECT_THAT(table.columns, ElementsAre("name", "m")) << form;
    ASSERT_EQ(table.rows.size(), 1U) << form;
    EXPECT_THAT(table.rows[0].cells, ElementsAre("café", "1")) << form;
  }
}

TEST(Table, QuotesHoldSeparatorsAndLines) {
  const Table table = table_of("name,m\n\"a, \"\"b\"\"\nc\",1\nd\n");
  EXPECT_THAT(table.rows.at(0).cells, ElementsAre("a, \"b\"\nc", "1"));
  EXPECT_THAT(table.rows.at(1).cells, ElementsAre("d", ""));
  EXPECT_EQ(table.place(table.rows[1]), "f.csv, line 4");
}

TEST(Table, ALaterLineNeverHidesTheRowsAboveIt) {
  const Names known{"hw", "m", "n", "k"};
  EXPECT_EQ(parse_table("hw,m,n\na,1,2\n# hw,m,n,k\nb,3,4\n", "f", known).rows.size(), 2U);
  EXPECT_EQ(parse_table("# hw,m,n\na,1,2\n", "f", known).rows.size(), 1U);
  EXPECT_THAT(error_of([&] { parse_table("hw,m,n\na,1,2\nhw,m,n,k\nb,3,4,5\n", "f", known); }),
              HasSubstr("line 3"));
}

TEST(Table, ABrokenFileIsRefusedWithItsCause) {
  const auto error = [](std::string_view text) { return error_of([&] { table_of(text); }); };
  EXPECT_EQ(error("\n \n"), "f.csv: the file is empty");
  EXPECT_THAT(error("a,b\n1,2\n"), HasSubstr("no header line"));
  EXPECT_EQ(error("name,m,M\n"), "f.csv, line 1: column 'm' appears twice");
  EXPECT_EQ(error("name,m\na,1,2\n"), "f.csv, line 2: 3 cells, and the header has 2");
  EXPECT_EQ(error("name,m\n\"a,1\nb,2\n"), "f.csv, line 2: a quote is never closed");
  EXPECT_THAT(error("PK\x03\x04..."), HasSubstr("save it as CSV"));
  EXPECT_THAT(error(std::string_view("name,m\0\0", 8)), HasSubstr("not a text file"));
}

TEST(Table, AFilesOtherNumbersSettleADoubtfulMark) {
  const auto read = [](const std::string& rows, std::string_view cell, bool whole) {
    return parse_table("m\tt_us\tversion\n" + rows, "f", {"m"}).plain_number(cell, whole);
  };
  EXPECT_EQ(read("1\t812,5\n", "1.623", false), "1623");
  EXPECT_EQ(read("1\t812.5\n", "1,623", false), "1623");
  EXPECT_EQ(read("1\t812.5\n", "3,350 GB/s", false), "3350 GB/s");
  EXPECT_EQ(read("1\t1.812.345\n", "812.345", false), "812345");
  EXPECT_EQ(read("2,5\t1\n", "1,125", true), "1.125");
  EXPECT_EQ(read("1\t1\t12.4\n", "222,344", false), "222.344");
  EXPECT_EQ(read("1\t1\n", "12.345", true), "12345");
  EXPECT_THAT(error_of([&] { read("1\t1\n", "16.000", true); }), HasSubstr("ambiguous"));
  EXPECT_THAT(error_of([&] { (void)Table().plain_number("3,350 GB/s", false); }),
              HasSubstr("ambiguous"));
}

TEST(Table, ATitleMayNameColumnsAndANameMayStartWithAHash) {
  const Table table =
      parse_table("Sizes, m, n, k, for Llama\nname,m,n,k,dtype\n#1 qkv,1,2,3\n# old, as of May\n",
                  "f", {"name", "m", "n", "k", "dtype"});
  ASSERT_EQ(table.rows.size(), 1U);
  EXPECT_EQ(cell_of(table, table.rows.front(), "name"), "#1 qkv");
  EXPECT_EQ(parse_table("op,m\n#gemm,1\ngemm,2\n", "f", {"op", "m"}).rows.size(), 1U);
}

TEST(Table, NumbersLoseTheirLocalMarks) {
  const Table commas{.separator = ','};
  const Table semicolons{.separator = ';'};
  EXPECT_EQ(semicolons.plain_number("12,5", false), "12.5");
  EXPECT_EQ(semicolons.plain_number("1,234", false), "1.234");
  EXPECT_EQ(semicolons.plain_number("1.234,5", false), "1234.5");
  EXPECT_EQ(semicolons.plain_number("1,5E+03", false), "1.5E+03");
  EXPECT_EQ(semicolons.plain_number("4.096", true), "4096");
  EXPECT_EQ(semicolons.plain_number("4096,0", true), "4096.0");
  EXPECT_EQ(commas.plain_number("1,234.5", false), "1234.5");
  EXPECT_EQ(commas.plain_number("1,048,576", true), "1048576");
  EXPECT_EQ(commas.plain_number("65 536", true), "65536");
  EXPECT_EQ(commas.plain_number("4.096", false), "4.096");
  EXPECT_EQ(commas.plain_number("1,2,3", true), "1,2,3");
  EXPECT_THAT(error_of([&] { (void)commas.plain_number("1,234", false); }), HasSubstr("ambiguous"));
  EXPECT_THAT(error_of([&] { (void)semicolons.plain_number("4.000", true); }),
              HasSubstr("ambiguous"));
}

}  // namespace
}  // namespace warpline
