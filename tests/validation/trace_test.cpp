// PyTorch traces, built by hand.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include "tests/support/app.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string op(std::string_view name, int start, int duration, std::string_view arguments = "",
               int thread = 1) {
  return fmt::format(
      R"({{"ph":"X","cat":"cpu_op","name":"{}","pid":1,"tid":{},"ts":{},"dur":{},"args":{{{}}}}},)",
      name, thread, start, duration, arguments);
}

/// With its launch at `start`, which is its correlation too.
std::string kernel(std::string_view name, int start, double duration) {
  return fmt::format(
      R"({{"ph":"X","cat":"kernel","name":"{0}","ts":{1}000,"dur":{2},"args":{{"correlation":{1}}}}},)"
      R"({{"ph":"X","cat":"cuda_driver","name":"cuLaunchKernel","pid":1,"tid":1,"ts":{1},"dur":1,"args":{{"correlation":{1}}}}},)",
      name, start, duration);
}

std::string trace(const std::string& events) {
  return R"({"traceEvents":[)" + events +
         R"({"ph":"M","pid":"Spans"}],"deviceProperties":[{"name":"NVIDIA H100 80GB HBM3"}]})";
}

std::string gzipped(std::string text) {
  z_stream state{};
  deflateInit2(&state, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&state, text.size()), '\0');
  state.next_in = reinterpret_cast<Bytef*>(text.data());
  state.avail_in = static_cast<uInt>(text.size());
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = static_cast<uInt>(packed.size());
  deflate(&state, Z_FINISH);
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

constexpr std::string_view kAddmm =
    R"("Input Dims":[[512],[1024,256],[256,512]],"Input type":["c10::Half","c10::Half","c10::Half"])";

/// Two calls of 3 + 1 and 5 + 1 us, and 10 us that belongs to no operator.
std::string split_k_trace() {
  return trace(op("aten::linear", 5, 30) + op("aten::addmm", 10, 20, kAddmm) +
               op("aten::copy_", 14, 4) + op("aten::mm", 0, 99, kAddmm, 2) +
               op("aten::addmm", 40, 20, kAddmm) + kernel("gemm", 11, 3) + kernel("reduce", 15, 1) +
               kernel("gemm", 41, 5) + kernel("reduce", 45, 1) + kernel("fill", 70, 10));
}

TEST(Trace, ACallsKernelsAreOneCaseAndEachIsCountedOnce) {
  const Outcome outcome = imported(split_k_trace());
  EXPECT_THAT(outcome.column("name"), ElementsAre("gemm + reduce", "fill"));
  EXPECT_THAT(outcome.out, HasSubstr("gemm + reduce,4,2.5,10,gemm,h100,cublas,fp16,1024,512,256"));
  EXPECT_THAT(outcome.column("launches_per_call"), ElementsAre("2", ""));
  EXPECT_EQ(run_line("validate - --rows --format csv", split_k_trace()).number("measured_us"), 5);
}

TEST(Trace, IsPredictedOnAnotherGpuWithTheShareThatHasNoModel) {
  const Outcome outcome = run_line("predict - --hw b200", split_k_trace());
  const Outcome alone = run_line(
      "gemm --hw b200 --impl cublas --dtype fp16 --m 1024 --n 512 --k 256 --epilogue bias "
      "--sustained "
      "--format csv");
  EXPECT_THAT(outcome.column("time_us"), ElementsAre(alone.column("time_us")[0], ""));
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("50.0% of the time could not be modelled"),
                                          HasSubstr(fmt::format("would take {:.4g} us on b200",
                                                                2 * alone.number("time_us")))));
}

TEST(Trace, ACaseThatTheGpuCannotRunIsNotModelled) {
  const std::string scaled = op(
      "aten::_scaled_mm", 80, 9,
      R"("Input Dims":[[64,128],[128,32],[8]],"Input type":["c10::Float4_e2m1fn_x2","c10::Float4_e2m1fn_x2","c10::Float8_e4m3fn"])");
  const std::string text = trace(scaled + kernel("nvjet", 81, 2));
  EXPECT_THAT(imported(text).out, HasSubstr("nvfp4,64,32,256"));
  EXPECT_THAT(run_line("predict -", text).err, HasSubstr("row 1: not modelled"));
}

TEST(Trace, NestedAttentionCountsOnceInEitherLayout) {
  const auto inputs = [](std::string_view sizes, std::string_view values) {
    return fmt::format(
        R"("Input Dims":[{}],"Input type":["c10::BFloat16","c10::BFloat16"],"Concrete Inputs":[{}])",
        sizes, values);
  };
  const Outcome outcome = imported(trace(
      op("aten::scaled_dot_product_attention", 10, 20,
         inputs("[2,8,100,64],[2,2,300,64],[2,2,300,64]", R"("","","","","0.","True")")) +
      op("aten::_flash_attention_forward", 15, 10,
         inputs("[2,100,8,64],[2,300,2,64],[2,300,2,64]", R"("","","","","","","","0.","True")")) +
      op("aten::_scaled_dot_product_cudnn_attention_backward", 40, 10,
         inputs("[1,4,9,64],[1,4,9,64],[1,4,9,64],[1,4,9,64]", "")) +
      kernel("pad", 11, 1) + kernel("pytorch_flash::flash_fwd_kernel", 16, 7) +
      kernel("cudnn_sdpa_sm90_bprop", 41, 9)));
  EXPECT_THAT(outcome.column("impl"), ElementsAre("", "fa2", "cudnn"));
  EXPECT_THAT(outcome.out, HasSubstr("attention,h100,fa2,bf16,2,100,300,8,2,64,true"));
  EXPECT_THAT(outcome.column("pass"), ElementsAre("", "", "backward"));
}

/// One call of an operator whose first input has that type, and its kernel.
Outcome one_call(std::string_view name, std::string_view type, std::string_view sizes,
                 std::string_view values, std::string_view kernel_name) {
  return imported(
      trace(op(name, 10, 20,
               fmt::format(R"("Input Dims":[{}],"Input type":["c10::{}"],"Concrete Inputs":[{}])",
                           sizes, type, values)) +
            kernel(kernel_name, 11, 5)));
}

const std::string qkv = "[2,300,8,64],[2,300,8,64],[2,300,8,64]";

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Trace, TheMathBackendIsNoFusedAttention) {
  EXPECT_THAT(one_call("aten::scaled_dot_product_attention", "Half", qkv, "", "sm90_xmma_gemm")
                  .column("op"),
              ElementsAre(""));
}

TEST(Trace, TakesFlashAttentionsMask) {
  const auto forward = [](const std::string& mask) {
    return one_call("flash_attn::_flash_attn_forward", "Half", qkv,
                    R"("","","","0.","0.125",)" + mask, "flash_fwd_kernel");
  };
  EXPECT_EQ(forward(R"("True","127","-1")").number("window"), 128);  // with the query's own key
  EXPECT_THAT(forward(R"("False","127","0")").column("causal"), ElementsAre("true"));
  EXPECT_THAT(forward(R"("False","9","9")").out, HasSubstr("64,false,false,10,"));
  EXPECT_THAT(forward(R"("False","9","20")").column("op"), ElementsAre(""));
  const Outcome whole = forward(R"("True","-1","-1")");
  EXPECT_THAT(whole.out + whole.err, testing::Not(HasSubstr("window")));
  EXPECT_THAT(forward(R"("")").err, HasSubstr("no Concrete Inputs for flash_attn::"));
}

TEST(Trace, ReadsFlashAttentionsOtherOperators) {
  constexpr std::string_view kHopper = "flash::FlashAttnFwdSm90";
  const std::string values = repeated(R"("",)", 24) + R"("True","63","0")";
  EXPECT_THAT(one_call("flash_attn_3::fwd", "Half", qkv, values, kHopper).out,
              HasSubstr("fa3,fp16,2,300,300,8,8,64,true,false,64,"));
  const std::string paged = qkv + repeated(",[]", 11) + ",[2,16]";
  EXPECT_THAT(one_call("flash_attn_3::fwd", "Half", paged, values, kHopper).column("op"),
              ElementsAre(""));
  EXPECT_THAT(one_call("FlashAttnFunc", "Half", qkv, R"("","","","0.","","True","[31, 0]")",
                       "flash_fwd_kernel")
                  .out,
              HasSubstr("fa2,fp16,2,300,300,8,8,64,true,false,32,"));
  // FlashAttention-3's has its scale where the other has its dropout.
  EXPECT_THAT(one_call("FlashAttnFunc", "Half", qkv, R"("","","","0.125","True")", kHopper).out,
              HasSubstr("fa3,fp16,2,300,300,8,8,64,true,false,true,"));
}

TEST(Trace, FindsFlashAttnFuncsMaskInEveryRelease) {
  const auto call = [](const std::string& values, std::string_view kernel_name) {
    return one_call("FlashAttnFunc", "Half", qkv, R"("","","",)" + values, kernel_name).out;
  };
  // Its sink length and soft cap, both zero, stand where a later release has the window.
  EXPECT_THAT(call(R"("0.125","False","","","","[-1, -1]","0","0.")", "flash::FlashAttnFwdSm90"),
              HasSubstr("fa3,fp16,2,300,300,8,8,64,false,false,true,"));
  EXPECT_THAT(call(R"("0.125","True","","","","","[63, 0]","0")", "flash::FlashAttnFwdSm90"),
              HasSubstr("fa3,fp16,2,300,300,8,8,64,true,false,64,"));
  EXPECT_THAT(call(R"("","","0.125","True","[15, 0]","","0.","1","False")",
                   "kernel_cutlass_kernel_flash_attncuteflash_fwd_sm100FlashAttentionForwardSm100"),
              HasSubstr("fa4,fp16,2,300,300,8,8,64,true,false,16,"));
  EXPECT_THAT(call(R"("0.1","0.125","False")", "flash_fwd_kernel"), HasSubstr("fused"));
}

TEST(Trace, AScaledProductsTypeFollowsItsScales) {
  const auto type_of = [](std::string_view name, const std::string& scales,
                          std::string_view values) {
    return one_call(name, "Float8_e4m3fn", "[256,512],[512,384]," + scales, values, "nvjet")
        .column("dtype");
  };
  EXPECT_THAT(type_of("aten::_scaled_mm", "[],[]", ""), ElementsAre("fp8"));
  EXPECT_THAT(type_of("aten::_scaled_mm", "[256,1],[1,384]", ""), ElementsAre("fp8"));
  EXPECT_THAT(type_of("aten::_scaled_mm", "[256,4],[4,3]", ""), ElementsAre("fp8_block"));
  EXPECT_THAT(type_of("aten::_scaled_mm_v2", "[[256,1]]", R"("","","","[1]")"), ElementsAre("fp8"));
  EXPECT_THAT(type_of("aten::_scaled_mm_v2", "[[4096]]", R"("","","","[3]")"),
              ElementsAre("mxfp8"));
  EXPECT_THAT(type_of("aten::_scaled_mm_v2", "[[256,4]]", R"("","","","[4]")"),
              ElementsAre("fp8_block"));
}

TEST(Trace, ReadsCollectivesOfBytes) {
  for (const std::string type : {"Byte", "Float8_e4m3fn"}) {
    EXPECT_EQ(
        imported(
            trace(
                R"({"ph":"X","cat":"kernel","name":"nccl","dur":5,"args":{"Collective name":"allreduce",)"
                R"("In msg nelems":4096,"Group size":8,"dtype":")" +
                type + R"("}},)"))
            .number("bytes"),
        4096);
  }
}

TEST(Trace, AKernelHasItsOwnDevice) {
  std::string events;
  for (const int gpu : {1, 2, 0})
    events += fmt::format(
        R"({{"ph":"X","cat":"kernel","name":"k","ts":{0},"dur":3,"args":{{"device":{0}}}}},)", gpu);
  const Outcome outcome = imported(
      R"({"traceEvents":[)" + events +
      R"({}],"deviceProperties":[{"id":0,"name":"NVIDIA T4"},{"name":"NVIDIA H200","id":2},{"id":1,"name":"NVIDIA H200"}]})");
  EXPECT_THAT(outcome.column("device"), ElementsAre("NVIDIA T4", "NVIDIA H200"));
  EXPECT_THAT(outcome.column("launches"), ElementsAre("1", "2"));
}

TEST(Trace, RepairsWhatTheProfilerDoesNotEscape) {
  const std::vector<std::pair<std::string, std::string>> names{
      {R"(C:\users\d\ud800)", R"(C:\users\d\ud800)"},
      {R"(logs\)", R"(logs\)"},
      {"a\xFF\xC3 \x01\nb \xC3\xA9", "a?? ? b \xC3\xA9"},
      {R"(Library("a", "b"))", R"(Library("a", "b"))"},
      {R"(f{"a": "b", "c": {"d": 1}, "e": "g"}(3): run)",
       R"(f{"a": "b", "c": {"d": 1}, "e": "g"}(3): run)"}};
  for (const auto& [written, read] : names) {
    const Outcome outcome = imported(trace(kernel(written, 1, 2) + kernel("next", 5, 3)));
    EXPECT_THAT(outcome.column("name"), ElementsAre(read, "next")) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("repaired"));
  }
  const Outcome values = imported(
      trace(op("aten::addmm", 10, 20,
               R"("a": , "b": -nan, "c": N/A, )" + std::string(kAddmm) + R"(,"d": ,)") +
            kernel("gemm", 11, 3) + R"({"ph":"X","cat":"kernel","name":"lost","dur": },)"));
  EXPECT_THAT(values.column("m"), ElementsAre("1024"));
  EXPECT_THAT(values.err, HasSubstr("left out 1 kernel with no usable duration"));
}

TEST(Trace, RepairsNothingOfValidJsonWhereverAPieceEnds) {
  const std::string event = kernel(R"(a\", \"b\": \u00e9\ud83d\ude00 é\\)", 1, 2);
  const Outcome outcome = imported(trace(repeated(event, 20'000)));
  EXPECT_THAT(outcome.column("name"), ElementsAre("a\", \"b\": é\U0001F600 é\\"));
  EXPECT_EQ(outcome.number("launches"), 20'000);
  EXPECT_EQ(outcome.err, "");
}

TEST(Trace, LinksByExternalIdWhereThereIsNoLaunchAndReadsCollectives) {
  const Outcome outcome = imported(trace(
      op("aten::addmm", 1, 5, std::string(kAddmm) + R"(,"External id":7)") +
      R"({"ph":"X","cat":"kernel","name":"gemm","ts":8,"dur":2,"args":{"External id":7,"correlation":99}},)"
      R"({"ph":"X","cat":"kernel","name":"nccl","ts":9,"dur":50,"args":{"Collective name":"_allgather_base",)"
      R"("In msg nelems":1024,"Out msg nelems":8192,"Group size":8,"dtype":"BFloat16"}},)"));
  EXPECT_THAT(outcome.column("op"), ElementsAre("gemm", "collective"));
  EXPECT_THAT(outcome.column("bytes"), ElementsAre("", "16384"));
}

TEST(Trace, IsTheSameInGzipOfOneMemberOrTwo) {
  const std::string text = split_k_trace();
  EXPECT_EQ(imported(gzipped(text)).out, imported(text).out);
  EXPECT_EQ(
      imported(gzipped(text.substr(0, 99)) + gzipped(text.substr(99)) + std::string(8, '\0')).out,
      imported(text).out);
  EXPECT_EQ(run_line("predict -", gzipped(text)).out, run_line("predict -", text).out);
}

TEST(Trace, ABrokenOneIsRefusedWithItsCause) {
  const std::string text = split_k_trace();
  expect_refused(imported(text.substr(0, 300)), {"truncated"});
  expect_refused(imported(gzipped(text).substr(0, 90)), {"gzip data is truncated"});
  expect_refused(imported(gzipped(text).replace(30, 8, "damaged!")), {"gzip data is damaged"});
  expect_refused(imported(trace("{]" + op("a", 1, 1))), {"not valid JSON", "line 1, column 18"});
  expect_refused(imported(trace(op("aten::mm", 1, 1))), {"no GPU kernels"});
  expect_refused(imported(trace(kernel("k", 1, -1))), {"'k' has no usable duration"});
}

TEST(Trace, HasLimitsOnNestingAndSize) {
  const std::string start = R"({"traceEvents":[)";
  expect_refused(imported(start + std::string(100, '[')), {"more than 64 deep"});
  expect_refused(imported(start + '"' + std::string(19 << 20, 'a')),
                 {"event is over the limit of 16 MiB"});
  std::string bomb = gzipped("==PROF== \n");
  const std::string lines = gzipped(std::string(1 << 20, ' ') + '\n');
  for (int i = 0; i < 100; ++i) bomb += lines;
  expect_refused(imported(bomb), {"over 600 times its size"});
}

}  // namespace
}  // namespace warpline
