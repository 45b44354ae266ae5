// What a new user types, and files as spreadsheets save them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::HasSubstr;

TEST(Completion, OffersCommandsFlagsAndValues) {
  EXPECT_EQ(run_line("--complete se").out, "serve\nsearch\n");
  EXPECT_EQ(run_line("--complete report sweep gemm --quant").out, "--quantize-input\n");
  EXPECT_EQ(run_line("--complete gemm --hw h100,gb").out, "h100,gb200\nh100,gb300\n");
  EXPECT_EQ(run_line("--complete gemm --dtype = mx").out, "mxfp8\nmxfp4\n");
  EXPECT_EQ(run_line("--complete gemm --set dram.band").out, "dram.bandwidth=\n");
  EXPECT_EQ(run_line("--complete gemm --format =").out, "table\ncsv\njson\n");
  EXPECT_EQ(run_line("--complete model mix").out, "mixtral-8x7b\n");
  EXPECT_EQ(run_line("--complete predict ca").out, "");  // which leaves files to the shell
}

TEST(Newcomer, AMissingParameterComesWithAnExample) {
  expect_refused(run_line("attention --hw b200"), {"q_len is missing", "warpline attention --hw"});
}

TEST(Newcomer, ALengthMayBeInK) {
  const std::string attention = "sweep attention --hw h100 --heads 8 --head-dim 64 --q-len ";
  EXPECT_EQ(run_line(attention + "0.5k:32K:x2").out, run_line(attention + "512:32768:x2").out);
  EXPECT_EQ(run_line("gemm --hw h100 --m 4k --n 64 --k 64 --format csv").number("m"), 4096);
}

TEST(Newcomer, AChangeOfHardwareShowsWhatItBuys) {
  const std::string gemm = "gemm --hw h100 --m 16 --n 8192 --k 8192";
  const std::string plain = run_line(gemm).out;
  const std::size_t start = plain.find("time      ") + 10;
  const std::string time = plain.substr(start, plain.find(':', start) - start);
  EXPECT_THAT(run_line(gemm + " --set dram.bandwidth=2x").out,
              testing::ContainsRegex(
                  "change    1\\.[6-9].x as fast as without --set, which takes " + time));
  // With nothing to compare, there is still an answer.
  EXPECT_EQ(run_line(gemm + " --dtype fp8 --hw a100 --set tensor.fp8_ratio=2 --impl cublas").status,
            0);
}

TEST(Newcomer, MoeNamesThePolicyToChoose) {
  const std::string moe = "moe --hw b200 --model qwen3-235b-a22b --gpus 8 --batch 64 ";
  EXPECT_THAT(run_line(moe + "--replication 1.5").out, HasSubstr("choose    metro\n"));
  EXPECT_THAT(run_line(moe).out, HasSubstr("try --replication"));
}

std::string as_utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes.append({c, '\0'});
  return bytes;
}

TEST(SavedFiles, MeasurementsGiveTheCleanFilesScore) {
  const auto score = [](const std::string& text) {
    return run_line("validate - --format csv", text).out;
  };
  const std::string clean =
      score("op,hw,dtype,m,n,k,measured_us\ngemm,h100,bf16,4096,512,512,12.5\n");
  ASSERT_THAT(clean, HasSubstr("gemm,h100,cublas"));
  for (const std::string& saved : {
           as_utf16("March\r\n\r\nOp;GPU;Data type;M;N;K;Measured (ms);Who\r\n;;;;;;;\r\n"
                    "GEMM;H100 SXM; bfloat16 ;4096,0;512;512;0,0125;me\r\n"),
           std::string("\xEF\xBB\xBFhw\tm\tn\tk\tLatency [ns]\nH100\t4096.0\t512\t512\t12500\n"),
           std::string("hw,m,n,k,Kernel time/msec\nh100,4096,512,512,0.0125\n"),
           std::string(R"({"hw": "H100", "M": 4096, "n": 512, "k": 512, "measured_us": 12.5})"),
           std::string("hw,m,n,k,time_ms\nh100,4096,512,512,0.0125\n"),
       })
    EXPECT_EQ(score(saved), clean);
}

TEST(SavedFiles, APredictionIsNeverTakenForAMeasurement) {
  const Outcome predicted = run_line("gemm --hw h100 --m 64 --n 64 --k 64 --format csv");
  expect_refused(run_line("validate -", predicted.out), {"no measured_us"});
  expect_refused(run_line("validate -", "hw,m,n,k,time_ms,latency_us\nh100,64,64,64,1,2\n"),
                 {"keep one", "time_ms", "latency_us"});
}

TEST(SavedFiles, AJsonErrorGivesItsLineAndKey) {
  const Scratch scratch;
  const std::string config = scratch.write(
      "config.json",
      "{\n\"note\": \"hidden_size\",\n\"hidden_size\": \"big\",\n\"num_hidden_layers\": 2}");
  expect_refused(run_line("model " + config), {"config.json, line 3: hidden_size", "\"big\""});
  const std::string load =
      scratch.write("load.json", "{\"logical_count\": [\n[1, 2, 3],\n[4,\n-5, 6]]}");
  expect_refused(run_line("moe --hw h100 --model mixtral-8x7b --gpus 4 --batch 8 --load " + load),
                 {"load.json, line 4: logical_count[1][1]", "-5"});
  const std::string toml = scratch.write("m.toml", "inherits = 'llama3-8b'\nkv_heads = 7\n");
  expect_refused(run_line("model " + toml), {"m.toml, line 2", "kv_heads"});
}

TEST(SavedFiles, ASweepNeitherWritesOverItsLoadNorRunsWithoutIt) {
  const Scratch scratch;
  const std::string load = scratch.write("load.csv", "expert,tokens\n0,1\n7,1\n");
  const std::string sweep =
      "sweep moe --hw h100 --model mixtral-8x7b --gpus 4 --batch 8,16 --load ";
  expect_refused(run_line(sweep + load + " -o " + load), {"one of the inputs"});
  EXPECT_EQ(read_text(load), "expert,tokens\n0,1\n7,1\n");
  expect_refused(run_line(sweep + "nope.csv"), {"load", "nope.csv"});
}

TEST(SavedFiles, RoutesTakeOtherSpellingsOfTheirKeys) {
  const Scratch scratch;
  const auto step = [&](const std::string& layer) {
    std::string lines;
    for (int i = 0; i < 4; ++i)
      lines += fmt::format("{{\"{}\": {}, \"topk_ids\": [{}, {}]}}\n", layer, i, 2 * i, 2 * i + 1);
    return run_line("moe --hw h100 --model mixtral-8x7b --gpus 4 --batch 8 --format csv --load " +
                    scratch.write("routes.jsonl", lines))
        .number("tpot_ms");
  };
  EXPECT_EQ(step("Layer_idx"), step("layer"));
  EXPECT_NE(step("other"), step("layer"));
}

}  // namespace
}  // namespace warpline
