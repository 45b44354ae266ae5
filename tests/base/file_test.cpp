#include "base/file.hpp"

#include <gmock/gmock.h>

#include "tests/support/files.hpp"

namespace warpline {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST(AtomicFile, TheOldFileStandsUntilTheCommit) {
  const Scratch scratch;
  const std::string path = scratch.write("out.csv", "old");
  {
    AtomicFile abandoned(path);
    abandoned.write("half");
  }
  EXPECT_EQ(read_text(path), "old");
  AtomicFile file(path);
  file.write("new");
  EXPECT_EQ(read_text(path), "old");
  file.commit();
  EXPECT_EQ(read_text(path), "new");
  EXPECT_EQ(scratch.file_count(), 1U);
}

TEST(AtomicFile, KeepsALinkAndThePermissions) {
  const Scratch scratch;
  const std::string target = scratch.write("target", "old");
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, scratch.path("link"));
  AtomicFile file(scratch.path("link"));
  file.write("new");
  file.commit();
  EXPECT_EQ(read_text(target), "new");
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, AnUnusablePathIsNamed) {
  const Scratch scratch;
  EXPECT_THAT(error_of([&] { read_text(scratch.path("none.csv")); }),
              HasSubstr("none.csv': No such file"));
  EXPECT_THAT(error_of([&] { read_text(scratch.path("")); }), HasSubstr("is a folder"));
  EXPECT_THAT(error_of([&] { AtomicFile(scratch.path("no/such.csv")); }),
              HasSubstr("cannot write"));
}

}  // namespace
}  // namespace warpline
