// The attention commands, and the examples that use them.
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome attention(const std::string& flags) {
  return run_line("attention --q-len 4096 --heads 32 --head-dim 128 " + flags);
}

TEST(AttentionCommand, SaysWhetherAMeasurementBacksIt) {
  EXPECT_THAT(
      attention("--hw h100 --causal --write-kv").out,
      AllOf(HasSubstr("with fa3"),
            HasSubstr("held-out shapes of fa3 bf16 prefill (causal mask, heads of 128) on h100.")));
  for (const std::string flags :
       {"--pass backward", "--tile-n 64", "--kv-len 8192", "--impl cudnn", "--set sm.exp_rate=2x",
        "--varlen false", "--locked-mhz 1500", "--head-dim 160"}) {
    EXPECT_THAT(attention("--hw h100 --causal --format csv " + flags).column("validated"),
                ElementsAre("false"))
        << flags;
  }
}

TEST(AttentionCommand, NotesSpillsIdleSmsAndNarrowRows) {
  EXPECT_THAT(attention("--hw a100 --impl fa2 --q-len 1 --kv-len 65536").out,
              HasSubstr("Try --split-kv 3."));
  EXPECT_THAT(attention("--hw b200 --head-dim 80").out, HasSubstr("128-byte lines"));
  EXPECT_THAT(attention("--hw b200 --softmax-registers 136").out, HasSubstr("spills"));
}

TEST(AttentionCommand, RefusesBadInput) {
  expect_refused(attention("--hw h100 --kv-heads 5"), {"heads '32'", "multiple of kv_heads '5'"});
  expect_refused(attention("--hw h100 --impl fa4"), {"impl 'fa4' cannot run", "h100", "fa3"});
  expect_refused(attention("--hw b200 --impl fa3"), {"impl 'fa3' cannot run", "fa4"});
  expect_refused(attention("--hw a100 --dtype fp8"), {"dtype", "fp8"});
  expect_refused(attention("--hw b200 --dtype nvfp4"), {"dtype", "nvfp4"});
  expect_refused(attention("--hw h100 --causal --kv-len 100"), {"q_len '4096'", "kv_len '100'"});
  expect_refused(attention("--hw h100 --pass backward --write-kv"), {"write_kv"});
  expect_refused(run_line("mla_decode --hw h100 --heads 16"), {"kv_len is missing"});
}

TEST(AttentionCommand, ARowWithNoOpIsOfTheOperationThatReadsIt) {
  const Outcome outcome =
      run_line("predict - --hw h100", "m,n,k,q_len,heads,head_dim\n64,64,64,,,\n,,,4096,32,128\n");
  EXPECT_THAT(outcome.column("used_impl"), ElementsAre("cublas", "fa3"));
}

TEST(Examples, EachFlashAttentionBeatsTheOneBefore) {
  const Outcome outcome = run_line("predict " + in_root("examples/flash_attention.csv"));
  ASSERT_THAT(outcome.column("impl"), ElementsAre("fa2", "fa2", "fa3", "fa2", "fa4"));
  const auto gain = [&](std::size_t from, std::size_t to) {
    return outcome.number("time_us", from) / outcome.number("time_us", to);
  };
  EXPECT_GT(gain(0, 1), 1);
  // The papers report 1.5 to 2 times on H100, and about 3.7 times on B200.
  // We fall short of the first: docs/accuracy.md has FlashAttention-2 a tenth too fast.
  EXPECT_NEAR(gain(1, 2), 1.65, 0.35);
  EXPECT_NEAR(gain(3, 4), 3.7, 0.6);
}

TEST(Examples, TwiceTheExponentialRateHelpsSmallHeadsAndFp8Most) {
  const Outcome outcome = run_line("sweep " + in_root("examples/exponential_rate.toml"));
  ASSERT_THAT(outcome.column("head_dim"), ElementsAre("64", "128", "256", "64", "128", "256", "64",
                                                      "128", "256", "64", "128", "256"));
  const auto gain = [&](std::size_t row) {
    return outcome.number("time_us", row) / outcome.number("time_us", row + 6);
  };
  EXPECT_GT(gain(0), gain(1));
  EXPECT_GT(gain(1), gain(2));
  EXPECT_GT(gain(4), gain(1));
  EXPECT_LT(gain(0), 2);
  const std::vector<std::string> limiters = outcome.column("limiter");
  EXPECT_EQ(limiters[1], "sfu");
  EXPECT_EQ(limiters[1 + 6], "tensor");
  EXPECT_NE(limiters[2], "sfu");
}

}  // namespace
}  // namespace warpline
