// Nothing in a file of cases is silently ignored, lost or taken for something else.
#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A GEMM that measurements back, with one more column.
std::string gemm_with(std::string_view column, std::string_view cell) {
  return fmt::format("op,hw,m,n,k,{}\ngemm,h100,4096,4096,4096,{}\n", column, cell);
}

TEST(UnreadColumns, ThatTellOfTheWorkByNameOrValueAreReported) {
  for (const auto& [column, cell] : {std::pair("input_dtype", "x"),
                                     {"dtype_w", "x"},
                                     {"transa", "1"},
                                     {"batchsize", "8"},
                                     {"use_fp8", "true"},
                                     {"weight_bits", "4"},
                                     {"dtpye", "x"},
                                     {"dram_bandwidth", "2x"},
                                     {"mode", "FP8"},
                                     {"a_type", "torch.float8_e4m3fn"},
                                     {"variant", "dgrad"},
                                     {"scheme", "W4A16"}}) {
    const Outcome outcome = run_line("predict -", gemm_with(column, cell));
    EXPECT_THAT(outcome.column("validated"), ElementsAre("false")) << column;
    EXPECT_THAT(outcome.err, HasSubstr(fmt::format("line 2: gemm takes no {},", column)));
  }
}

TEST(UnreadColumns, DoNotIncludeAParameterThatLooksLikeAHardwareKey) {
  const Outcome outcome =
      run_line("predict -",
               R"({"op": "train", "hw": "h100", "model": "llama3-8b", "seq_len": 512, "tp": 8, )"
               R"("network_bandwidth": "25GB/s"})"
               "\n");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

TEST(UnreadColumns, ThatAreLabelsOrMeasurementsAreNot) {
  for (const auto& [column, cell] : {std::pair("note", "try fp8 next"),
                                     {"run_id", "7"},
                                     {"model", "llama-fp8"},
                                     {"layer", "qkv"},
                                     {"date", "2025-01-02"},
                                     {"library_version", "12.4"},
                                     {"tokens_per_s", "9"},
                                     {"variant", "baseline"},
                                     {"overhead", "1"},
                                     {"mask", ""}}) {
    const Outcome outcome = run_line("predict -", gemm_with(column, cell));
    EXPECT_THAT(outcome.column("validated"), ElementsAre("true")) << column;
    EXPECT_EQ(outcome.err, "") << column;
  }
  EXPECT_EQ(run_line("predict -", gemm_with("dtype,mode", "fp8,FP8")).err, "");
}

TEST(UnreadColumns, AreReportedByEveryCommandThatReadsCases) {
  const std::string cases = gemm_with("measured_us,mode", "200,fp8") + "gemm,h100,64,64,64,3,\n";
  for (const char* command :
       {"validate -", "compare - --try hw=h200", "corun - --hw h100", "search gemm --cases -"})
    EXPECT_THAT(run_line(command, cases).err, HasSubstr("gemm takes no mode")) << command;
  const std::string line = R"({"op": "gemm", "hw": "h100", "m": 64, "n": 64, "k": 64, "mode": )";
  EXPECT_THAT(run_line("predict -", line + "\"quick\"}\n" + line + "\"fp8\"}\n").err,
              HasSubstr("line 2: gemm takes no mode"));
}

TEST(UnreadColumns, LeaveAWholeStudyUnvalidatedToo) {
  const std::string run = "serve,h100,llama3-70b,vllm,fp8,4,1024,1024,4,";
  const Outcome outcome = run_line(
      "predict -",
      fmt::format("op,hw,model,engine,dtype,tp,input_len,output_len,concurrency,quantization\n"
                  "{0}\n{0}awq\n",
                  run));
  EXPECT_THAT(outcome.column("validated"), ElementsAre("true", "false"));
  EXPECT_THAT(outcome.err, HasSubstr("line 3: serve takes no quantization"));
}

TEST(HashLines, DoNotMakeAFileOfKernelsOneOfTrainingSteps) {
  const Scratch scratch;
  const std::string path =
      scratch.write("kernels.csv",
                    "# see measured_step_ms in steps.csv\nhw,m,n,k,measured_us\nh100,64,64,64,4\n");
  EXPECT_THAT(run_line("validate --format csv " + path).column("op"), ElementsAre("gemm"));
}

TEST(OutputFiles, ThatAreTheSameOrAreNamedForAnotherFormatAreNoticed) {
  const Scratch scratch;
  const std::string block = "block --hw h100 --model llama3-8b --seq-len 128 -o ";
  expect_refused(run_line(block + scratch.path("t.json") + " --format json --trace " +
                          scratch.path("./t.json")),
                 {"two outputs"});
  EXPECT_THAT(run_line(block + scratch.path("a.json")).err, HasSubstr("give --format json"));
  EXPECT_THAT(run_line(block + scratch.path("a.html")).err, HasSubstr("put `report` before"));
  EXPECT_EQ(run_line(block + scratch.path("a.csv") + " --format csv").err, "");
}

TEST(Serve, RefusesARunWithNoStep) {
  expect_refused(run_line("serve --hw h100 --model llama3-8b --input-len 128 --output-len 1 "
                          "--concurrency 4 --engine vllm --prefill false"),
                 {"output_len", "no step"});
}

TEST(SeveralGpus, EachSaysWhatBacksIt) {
  EXPECT_THAT(
      run_line(
          "serve --hw h100,h200 --model llama3-8b --input-len 128 --output-len 128 --concurrency 4")
          .out,
      testing::AllOf(HasSubstr("On h100: Measured error"), HasSubstr("On h200: Measured error")));
}

TEST(ScoreBias, StillLetsAttentionSplitItsKeys) {
  const std::string line =
      "attention --hw a100 --q-len 16 --kv-len 32K --heads 8 --head-dim 128 --causal --format csv";
  EXPECT_LT(run_line(line + " --score-bias").number("time_us"),
            1.2 * run_line(line).number("time_us"));
}

TEST(HashLines, AreRowsOnlyWithTheHeadersCells) {
  const Outcome outcome = run_line("predict - --hw h100",
                                   "name,op,m,n,k,dtype\n"
                                   "# sizes, for Llama, in order, of use, and type\n"
                                   "# 1,gemm,8,64,64,fp8\n"
                                   "# of heads,gemm,8K,64,64\n"
                                   "# a remark,,,,,\n");
  EXPECT_THAT(outcome.column("m"), ElementsAre("8", "8192"));
  expect_refused(run_line("predict - --hw h100", "m,n,k\n8,8,8\n#REF!,8,8\n"), {"line 3", "#REF!"});
}

TEST(SpreadsheetRows, ATotalIsNoCase) {
  const std::string cases = "name,m,n,k\na,8,64,64\nb,16,64,64\n";
  expect_refused(run_line("predict - --hw h100", cases + "Total,24,128,128\n"),
                 {"line 4", "total"});
  EXPECT_EQ(run_line("predict - --hw h100", cases + "sum,32,64,64\n").column("name").size(), 3U);
}

TEST(SpreadsheetRows, AWeightFollowsTheFilesDecimalMark) {
  const auto total = [](const std::string& cases) {
    return run_line("compare - --hw h100 --try hw=h200 --format csv", cases).number("time_us");
  };
  EXPECT_EQ(total("m;n;k;weight\n8;64;64;1.200\n16;64;64;0,5\n"),
            total("m,n,k,weight\n8,64,64,1200\n16,64,64,0.5\n"));
}

Outcome validated_with(std::string_view columns, std::string_view cells) {
  return run_line("validate - --rows --format csv", gemm_with(columns, cells));
}

TEST(TotalTimes, AreDividedByTheirCalls) {
  for (const auto& [columns, cells] : {std::pair("Iterations,Total (s)", "100,0.02"),
                                       {"warmup_iters,num_calls,total_duration_us", "5,10,2000"},
                                       {"iters,total_time_ms,avg_time_us", "100,21,200"},
                                       {"iters,time_per_iter_ms,time_std_ms", "100,0.2,0.01"}}) {
    const Outcome outcome = validated_with(columns, cells);
    EXPECT_DOUBLE_EQ(outcome.number("measured_us"), 200) << columns;
    EXPECT_EQ(outcome.err, "") << columns;
  }
}

TEST(TotalTimes, AreNotGuessedAt) {
  EXPECT_THAT(validated_with("iters,elapsed_ms", "100,20").err, HasSubstr("total_elapsed_ms"));
  EXPECT_THAT(validated_with("total_time_ms", "20").err, HasSubstr("a column iters"));
  expect_refused(validated_with("iters,repeats,total_ms", "100,3,20"), {"iters, repeats"});
  expect_refused(validated_with("iters,total_ms", ",20"), {"line 2", "iters is empty"});
}

TEST(Counts, MayEndInMOrG) {
  EXPECT_EQ(run_line("mla_decode --hw h100 --heads 16 --kv-len 1M --format csv").number("kv_len"),
            1 << 20);
  const Outcome sent =
      run_line("collective --hw h100 --gpus 8 --bytes 1G --set l2.size=64M --format csv");
  EXPECT_EQ(sent.number("bytes"), 1 << 30);
  EXPECT_EQ(sent.number("l2.size_bytes"), 64 << 20);
}

TEST(Suggestions, NeverSwapOneRealThingForAnother) {
  for (const char* command :
       {"gemv", "gqa_decode", "model glm-5", "model minimax-m2", "serve --prefill-pp 2",
        "serve --min-tpot 1ms", "attention --k-len 8", "gemm --split-m 2", "gemm --dtype uint8",
        "gemm --hw h20e", "gemm --hw gh100", "gemm --hw h100 --set sram.size=2x",
        "gemm --hw h100 --set clock.mem=2x", "collective --kind gather"}) {
    const Outcome outcome = run_line(command);
    expect_refused(outcome, {"unknown"});
    EXPECT_THAT(outcome.err, Not(HasSubstr("did you mean")));
  }
  expect_refused(run_line("model qwen3-32b"), {"config.json", "qwen3-30b-a3b"});
  expect_refused(run_line("serve --prefill-pp 2"), {"pipeline parallelism is not modelled"});
}

TEST(Suggestions, AreMadeForEachKindOfSlip) {
  for (const char* slip : {"concurency", "concurrancy", "cocnurrency", "conccurrency", "concurr"})
    expect_refused(run_line(fmt::format("serve --{} 2", slip)), {"did you mean '--concurrency'"});
  expect_refused(run_line("attention --headdim 8"), {"did you mean '--head-dim'"});
  expect_refused(run_line("gemm --hw h10o"), {"did you mean 'h100'"});
}

TEST(HugeFiles, AreRefusedByTheirStart) {
  const Scratch scratch;
  const std::string junk = scratch.write("junk.csv", std::string(2'000'000, 'x'));
  std::filesystem::resize_file(junk, 900'000'000);  // the rest is sparse, and no text
  for (const std::string command :
       {"corun --hw h100 ", "serve --hw h100 --model llama3-8b --requests ",
        "moe --hw h100 --model mixtral-8x7b --gpus 2 --batch 8 --load "})
    expect_refused(run_line(command + junk), {"no header line"});
  const std::string cases = scratch.write("cases.csv", gemm_with("name", "a"));
  std::filesystem::resize_file(cases, 1'200'000'000);
  expect_refused(run_line("predict " + cases), {"over the limit of 1 GiB"});
}

TEST(RequestTraces, TakeADateInAnyFormThatIsNotAmbiguous) {
  const Scratch scratch;
  const auto served = [&](const std::string& second) {
    const std::string trace = scratch.write(
        "t.csv", "timestamp,input_len,output_len\n2023-11-16 18:15:46,8,2\n" + second + ",8,2\n");
    return run_line("serve --hw h100 --model llama3-8b --format csv --requests " + trace);
  };
  const std::string clean = served("2023-11-16 18:15:47.5").out;
  EXPECT_NE(served("2023-11-16 18:15:47").out, clean);
  for (const char* date : {"2023/11/16 18:15:47.5", "16.11.2023 18:15:47.50",
                           "2023-11-16T19:45:47.5+01:30", "2023-11-16 18:15:47.5 UTC"})
    EXPECT_EQ(served(date).out, clean) << date;
  expect_refused(served("11/12/2023 18:15:47"), {"line 3", "11/12/2023"});
  expect_refused(served("2023-02-30 18:15:47"), {"line 3", "2023-02-30"});
}

}  // namespace
}  // namespace warpline
