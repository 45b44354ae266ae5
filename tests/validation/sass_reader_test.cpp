// `sass` on listings that were written by hand. sass_command_test.py has nvcc's own.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The instructions, 16 bytes apart, as cuobjdump prints them.
std::string sass_listing(const Names& instructions, std::string_view name = "f",
                         std::string_view arch = "sm_90a") {
  std::string text = fmt::format("\tcode for {}\n\t\tFunction : {}\n", arch, name);
  for (std::size_t i = 0; i < instructions.size(); ++i)
    text += fmt::format("        /*{:04x}*/    {} ;   /* 0x0000 */\n    /* 0x0001 */\n", 16 * i,
                        instructions[i]);
  return text;
}

Outcome counted_sass(const std::string& listing, const std::string& flags = "") {
  return run_line("sass - --format csv" + flags, listing);
}

TEST(Sass, NestedLoopsHaveTheirOwnCounts) {
  const std::string listing =
      sass_listing({"S2R R0, SR_TID.X", "MUFU.EX2 R1, R1", "LDG.E.128 R4, [R2.64]",
                    "FFMA R1, R4, R5, R1", "IMAD.WIDE R2, R0, R0, R2", "@P0 BRA 0x20",
                    "STG.E.U16 [R2.64], R1", "BRA.U UP0, 0x10", "EXIT", "BRA 0x90", "NOP"});
  const Outcome counts = counted_sass(listing);
  EXPECT_THAT(counts.column("region"), ElementsAre("prologue", "loop 1", "loop 2", "epilogue"));
  EXPECT_THAT(counts.column("inside"), ElementsAre("", "", "loop 1", ""));
  EXPECT_THAT(counts.column("instructions"), ElementsAre("1", "3", "4", "1"));
  EXPECT_THAT(counts.column("sfu"), ElementsAre("0", "1", "0", "0"));
  EXPECT_THAT(counts.column("load_bytes"), ElementsAre("0", "0", "16", "0"));
  EXPECT_THAT(counts.column("store_bytes"), ElementsAre("0", "2", "0", "0"));

  // 10,000 CTAs of 256 threads move (5 x 7 x 16 + 5 x 2) bytes each, at the datasheet's 3.35 TB/s.
  const Scratch scratch;
  const std::string file = scratch.write("f.toml", run_line("sass - -o -", listing).out);
  const Outcome predicted =
      run_line("kernel --hw h100 --grid 10000 --trips-1 5 --trips-2 7 --format csv --file " + file);
  EXPECT_NEAR(predicted.number("datasheet_us"), 2.56e6 * 570 / 3.35e6, 0.5);
}

TEST(Sass, AJumpBackFromAWaitAtTheEndIsNoLoop) {
  const Outcome counts = counted_sass(
      sass_listing({"@!P0 BRA 0x30", "FADD R0, R0, R0", "EXIT",
                    "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R0", "@!P0 BRA 0x30", "BRA 0x10"}));
  EXPECT_THAT(counts.column("region"), ElementsAre("body"));
}

TEST(Sass, ASubroutineIsLeftOutButACallThatLeavesALoopIsFollowed) {
  const std::string listing =
      sass_listing({"CALL.REL.NOINC 0x50", "@P0 CALL.REL.NOINC 0x30", "BRA 0x0", "FMUL R0, R0, R0",
                    "EXIT", "MUFU.RCP R0, R0", "RET.REL.NODEC R2 0x0"});
  EXPECT_THAT(counted_sass(listing).column("instructions"), ElementsAre("3", "2"));
  EXPECT_THAT(run_line("sass - -o -", listing).err, HasSubstr("leave out 2 instructions"));
}

TEST(Sass, LabelsWorkWithoutAddresses) {
  const Outcome counts = counted_sass(
      "\t.section\t.text.g,\"ax\",@progbits\r\ng:\r\n  MOV R0, RZ ;\r\n.L_x_1:\r\n  FADD R0, R0, 1 "
      ";\r\n"
      "  @P0 BRA `(.L_x_1) ;\r\n  EXIT ;\r\n");
  EXPECT_THAT(counts.column("fma"), ElementsAre("0", "1", "0"));
  EXPECT_EQ(counts.column("function").front(), "g");
}

TEST(Sass, MmasHaveTheirShapes) {
  const auto mma = [](const Names& code) {
    return counted_sass(sass_listing(code)).column("mma").front();
  };
  EXPECT_EQ(mma({"HMMA.1688.F32.TF32 R0, R4, R8, R0"}), "1 mma_sync m16n8k8 tf32");
  EXPECT_EQ(mma({"IMMA.8816.S8.S8 R0, R4.ROW, R8.COL, R0"}), "1 mma_sync m8n8k16 int8");
  EXPECT_EQ(mma({"QGMMA.64x256x32.F32.E4M3.E4M3 R24, gdesc[UR4], R24"}), "1 wgmma m64n256k32 fp8");
  EXPECT_EQ(mma({"HGMMA.64x8x16.F16 RZ, gdesc[URZ], RZ, !UPT, gsb0"}), "");
  const std::string_view paired =
      "UTCQMMA.2CTA gdesc[UR4], gdesc[UR6], tmem[UR8], tmem[UR10], idesc[UR11], UPT";
  EXPECT_EQ(mma({"UMOV UR11, 0x10400010", paired}), "1 tcgen05 m128n256k32 fp8");
  EXPECT_EQ(mma({"UMOV UR11, 0x10400010", "ULDC UR11, c[0x0][0x0]", paired}),
            "1 tcgen05 of any shape fp8");
}

TEST(Sass, UnknownOpcodesAreListed) {
  const std::string listing =
      sass_listing({"FROB.X R0", "FROB R1", "DMMA.884 R0, R2, R4, R0", "EXIT"});
  EXPECT_THAT(counted_sass(listing).column("unknown"), ElementsAre("DMMA FROB"));
  const Outcome written = run_line("sass - -o -", listing);
  EXPECT_THAT(written.err, HasSubstr("DMMA (1), FROB (2)"));
  EXPECT_THAT(written.out, HasSubstr("DMMA (1), FROB (2)"));
}

TEST(Sass, OneFunctionIsPickedFromMany) {
  const std::string listing = sass_listing({"EXIT"}, "norm", "sm_80") +
                              sass_listing({"EXIT"}, "norm_2", "sm_80") +
                              sass_listing({"EXIT"}, "norm", "sm_100a");
  EXPECT_THAT(counted_sass(listing, " --arch 80").column("function"),
              ElementsAre("norm", "norm_2"));
  expect_refused(run_line("sass - -o -", listing), {"--function", "norm, norm_2"});
  expect_refused(counted_sass(listing, " --arch sm_90"), {"sm_90", "sm_80, sm_100a"});
  const Outcome newest = run_line("sass - --function norm -o -", listing);
  EXPECT_THAT(newest.out, HasSubstr("Compiled for sm_100a"));
  EXPECT_THAT(newest.err, HasSubstr("--arch picks another"));
  expect_refused(counted_sass("m,n,k\n1,2,3\n"), {"no SASS instruction"});
}

TEST(Sass, MoreLoopsThanAFileHoldsStillRun) {
  std::vector<std::string> code;
  for (int i = 0; i < 100; ++i)
    code.insert(code.end(), {"FADD R0, R0, R0", fmt::format("@P0 BRA {:#x}", 32 * i)});
  const Outcome written = run_line("sass - -o -", sass_listing(Names(code.begin(), code.end())));
  EXPECT_THAT(written.err, HasSubstr("the smallest 76"));
  const Scratch scratch;
  EXPECT_EQ(run_line("kernel --hw h100 --file " + scratch.write("f.toml", written.out)).status, 0);
}

TEST(Sass, OtherCommandsLeadToIt) {
  const Scratch scratch;
  const std::string listing = in_root("examples/kernels/saxpy.sass");
  EXPECT_EQ(run_line(fmt::format("import {} -o {}", listing, scratch.path("k.toml"))).status, 0);
  EXPECT_THAT(read_text(scratch.path("k.toml")), HasSubstr("registers = 22"));
  expect_refused(run_line("predict " + listing), {"this is SASS", "warpline sass"});
}

}  // namespace
}  // namespace warpline
