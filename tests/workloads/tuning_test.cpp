// Changed hardware: retuning, and the shared rates that grow with the chip.
#include "workloads/tuning.hpp"

#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/tensor/vocabulary.hpp"

namespace warpline {
namespace {

using testing::HasSubstr;

template <class T>
T any_of(std::initializer_list<T> options) {
  return options.begin()[any_in<std::size_t>(0, options.size())];
}

Attention any_attention_call() {
  const Count keys = 16 * any_size(11);
  const Count heads = 8 * any_size(3);
  const bool backward = one_in(5);
  return {.batch = any_size(6),
          .q_len = backward ? keys : any_of<Count>({1, std::min<Count>(any_size(8), keys), keys}),
          .kv_len = keys,
          .heads = heads,
          .kv_heads = any_of<Count>({1, 8, heads}),
          .head_dim = any_of<Count>({64, 128, 256}),
          .causal = one_in(2),
          .pass = backward ? Pass::backward : Pass::forward};
}

Pass any_pass() { return one_in(2) ? Pass::backward : Pass::forward; }

/// A case of each operation of the catalogue, in its order.
Case any_case_of(std::size_t operation, const Platform& platform) {
  const DataType type = platform.gpu().tensor.fp8_ratio == 0
                            ? DataType::bf16
                            : any_of({DataType::bf16, DataType::fp8, DataType::fp8_block});
  Case item = operations()[operation].blank;
  const auto set = [&](std::string_view name, Count value) {
    if (const auto* field = operations()[operation].parameters.find(name)) field->set(item, value);
  };
  if (std::holds_alternative<Gemm>(item.problem)) {
    item.problem = Gemm{any_size(14), 128 * any_size(8), 128 * any_size(7), type, one_in(2)};
  } else if (std::holds_alternative<Attention>(item.problem)) {
    item.problem = any_attention_call();
  } else if (std::holds_alternative<TensorKernel>(item.problem)) {
    item.problem = TensorKernel{
        .function = static_cast<TensorFunction>(any_in<std::size_t>(0, kCountOf<TensorFunction>)),
        .dims = std::to_string(any_size(13)) + "x" + std::to_string(any_size(13)),
        .pass = any_pass(),
        .warm = one_in(2)};
  } else if (std::holds_alternative<Convolution>(item.problem)) {
    item.problem = Convolution{.batch = any_size(7),
                               .in_channels = any_size(9),
                               .out_channels = any_size(9),
                               .image = any_of<std::string>({"7x7", "56x56", "3000"}),
                               .filter = any_of<std::string>({"1", "3"}),
                               .pass = any_pass()};
  } else {
    for (const char* name : {"batch", "heads"}) set(name, any_size(6));
    for (const char* name : {"tokens", "rows", "seq_len"}) set(name, any_size(12));
    for (const char* name : {"hidden", "ffn", "columns", "kv_len"}) set(name, 128 * any_size(6));
    set("gpus", any_of<Count>({2, 8, 16, 64}));
    set("bytes", any_size(30));
    if (auto* own = std::get_if<UserKernel>(&item.problem))
      UserKernel::schema().assign(*own, "file", "norm_cast");
    set("topk", 8);
    set("experts", 128);
    if (auto* mask = std::get_if<Rng>(&item.problem)) mask->q_len = any_size(13);
    if (auto* experts = std::get_if<Experts>(&item.problem)) experts->dtype = type;
    if (auto* cast = std::get_if<Quantize>(&item.problem)) cast->dtype = DataType::fp8;
    if (auto* launch = std::get_if<CountedKernel>(&item.problem))
      *launch = {.profiled_us = real(any_size(12)), .sm_pct = 60, .memory_pct = 70};
  }
  item.run.sustained = one_in(3);
  return item;
}

/// Every hardware value of which more should not hurt. The others are delays, energies, costs and
/// the shapes of instructions and GPCs.
const Names& resource_keys() {
  static const Names keys{
      "clock.max",        "sm.count",        "sm.max_cluster",      "sm.max_ctas",
      "sm.max_threads",   "sm.registers",    "sm.thread_registers", "sm.register_bandwidth",
      "sm.issue_rate",    "sm.fma_rate",     "sm.alu_rate",         "sm.imul_rate",
      "sm.exp_rate",      "tensor.rate",     "tensor.fp8_ratio",    "smem.size",
      "smem.bandwidth",   "tmem.size",       "tmem.bandwidth",      "l2.size",
      "l2.bandwidth",     "l2.sm_bandwidth", "l2.port_bandwidth",   "l2.port_write_bandwidth",
      "dram.size",        "dram.bandwidth",  "power.limit",         "power.burst",
      "nvlink.bandwidth", "nvlink.domain",   "network.bandwidth",   "pcie.bandwidth",
      "pcie.domain"};
  return keys;
}

TEST(Tuning, MoreOfAnyResourceIsNeverSlowerByOverOnePercent) {
  check_property([] {
    const Names gpus = gpu_shelf().names();
    const Platform& base = *shared_platform(gpus[any_in<std::size_t>(0, gpus.size())]);
    const std::string factor = std::to_string(1 + real(any_size(8)) / 100) + "x";
    for (std::size_t operation = 0; operation < operations().size(); ++operation) {
      const Case item = any_case_of(operation, base);
      if (std::holds_alternative<Quantize>(item.problem) && base.gpu().tensor.fp8_ratio == 0)
        continue;
      const double before = predict(item, base).estimate.seconds;
      for (const std::string_view key : resource_keys()) {
        Platform changed = base;
        changed.set(key, factor);
        const double after = predict(item, changed).estimate.seconds;
        if (after <= 1.01 * before) continue;
        RC_FAIL(operation_of(item).describe_problem(item) + " on " + base.name() + " with " +
                std::string(key) + "=" + factor + " takes " + std::to_string(after / before) + "x");
      }
    }
  });
}

Outcome deepgemm(const std::string& flags) {
  return run_line("gemm --hw h100 --dtype fp8_block --m 768 --n 4608 --k 7168 " + flags);
}

double deepgemm_us(const std::string& flags) {
  return deepgemm("--format csv " + flags).number("time_us");
}

TEST(Tuning, TheLibrarysRuleIsAnOptionAndANoteComparesThem) {
  const std::string larger = "--set sm.count=1.1x ";
  EXPECT_LE(deepgemm_us(larger), deepgemm_us(""));
  EXPECT_GT(deepgemm_us(larger + "--set kernels.tuning=library"), 2 * deepgemm_us(""));
  EXPECT_THAT(deepgemm(larger).out, HasSubstr("retuned for this hardware"));
  EXPECT_THAT(deepgemm(larger + "--set kernels.tuning=library").out, HasSubstr("spills"));
}

TEST(Tuning, AChangeThatTheKernelDoesNotFeelGainsNothing) {
  check_property([] {
    const Platform& base = *shared_platform(any_of({"a100", "h100", "b200"}));
    const Case item = any_case_of(any_in<std::size_t>(0, 2), base);
    Platform changed = base;
    changed.set("nvlink.bandwidth", "2x");
    RC_ASSERT(predict(item, changed).estimate.seconds == predict(item, base).estimate.seconds);
  });
}

TEST(Tuning, TheBestMappingAvoidsASpillOnTheStockGpu) {
  const std::string spilling = "--n 4096 ";
  EXPECT_LT(deepgemm_us(spilling + "--set kernels.tuning=best"), deepgemm_us(spilling) / 2);
}

TEST(Tuning, TheLibrarysRuleAloneIsNoChangeToTheHardware) {
  const std::string gemm = "gemm --hw h100 --m 4096 --n 8192 --k 8192 --set kernels.tuning=";
  EXPECT_EQ(run_line(gemm + "library --format csv").column("validated").front(), "true");
  EXPECT_EQ(run_line(gemm + "library --set sm.count=2x --format csv").column("validated").front(),
            "false");
  EXPECT_THAT(run_line(gemm + "best").out, HasSubstr("libraries' own mappings"));
}

TEST(Tuning, AFileIsRetunedAsTheSameSettingIs) {
  const Scratch scratch;
  const std::string file = scratch.write("larger.toml", "inherits = 'h100'\nsm.count = '1.1x'\n");
  EXPECT_EQ(deepgemm_us("--hw " + file), deepgemm_us("--set sm.count=1.1x"));
  const std::string card = scratch.write(
      "card.toml", "inherits = 'h100'\nsm.count = { value = 145, status = 'measured' }\n");
  EXPECT_EQ(deepgemm_us("--hw " + card),
            deepgemm_us("--set sm.count=145 --set kernels.tuning=library"));
}

TEST(Tuning, AWholeModelIsRetunedToo) {
  const auto block_us = [](const std::string& flags) {
    return run_line("sweep block --hw h100 --model deepseek-v3 --tp 8 --seq-len 256:4096:+256 " +
                    flags)
        .column("time_us");
  };
  const std::vector<std::string> before = block_us("");
  const std::vector<std::string> after = block_us("--set sm.count=1.1x");
  ASSERT_EQ(after.size(), 16);
  for (std::size_t i = 0; i < after.size(); ++i)
    EXPECT_LE(std::stod(after[i]), 1.01 * std::stod(before[i])) << i;
}

/// Faster gradient transfers take NVLink from the layers' own all-reduces, which then wait.
TEST(Tuning, OverlappedTransfersDoNotMakeABetterGpuSlower) {
  const auto step_ms = [](const std::string& flags) {
    return run_line("train --hw h100 --model llama3-8b --tp 2 --format csv " + flags)
        .number("step_ms");
  };
  for (const char* layout :
       {"--seq-len 2048 --dp 12", "--seq-len 4096 --dp 16 --dtype fp8", "--seq-len 1024 --dp 8"}) {
    const double before = step_ms(layout);
    for (const char* change : {"network.bandwidth=2x", "nvlink.domain=2x", "sm.count=4x"}) {
      EXPECT_LE(step_ms(std::string(layout) + " --set " + change), 1.01 * before)
          << layout << " with " << change;
    }
  }
}

TEST(SharedRates, L2GrowsWithTheChipUntilItsTotalIsSet) {
  const Platform base("b200");
  const double total = base.gpu().l2.bandwidth;
  EXPECT_DOUBLE_EQ(total, 45.7 * 148 * 1965e6);
  const auto after = [&](std::initializer_list<std::pair<const char*, const char*>> settings) {
    Platform changed = base;
    for (const auto& [key, text] : settings) changed.set(key, text);
    return changed.gpu().l2.bandwidth / total;
  };
  EXPECT_DOUBLE_EQ(after({{"sm.count", "2x"}, {"clock.max", "1.5x"}}), 3);
  EXPECT_DOUBLE_EQ(after({{"l2.sm_bandwidth", "2x"}, {"sm.count", "2x"}}), 4);
  EXPECT_DOUBLE_EQ(after({{"sm.count", "2x"}, {"l2.bandwidth", "1x"}}), 1);
  EXPECT_DOUBLE_EQ(after({{"l2.bandwidth", "1x"}, {"sm.count", "2x"}}), 1);
}

TEST(SharedRates, ATotalHoldsForItsFileAndScalesInItsHeirs) {
  const Scratch scratch;
  const std::string parent =
      scratch.write("parent.toml", "inherits = 'h100'\nl2.bandwidth = '12 TB/s'\nsm.count = 200\n");
  const std::string child =
      scratch.write("child.toml", "inherits = 'parent.toml'\nsm.count = 100\n");
  EXPECT_DOUBLE_EQ(load_gpu(parent).spec.l2.bandwidth, 12e12);
  EXPECT_DOUBLE_EQ(load_gpu(child).spec.l2.bandwidth, 6e12);
}

double attention_us(const std::string& flags) {
  return run_line("attention --format csv " + flags).number("time_us");
}

TEST(DefaultSplit, OneMoreQueryIsNoCliff) {
  for (const std::string gpu : {"a100", "h100", "b200"}) {
    for (const char* cache : {"", " --write-kv"}) {
      const std::string call =
          "--kv-len 32K --heads 32 --kv-heads 8 --head-dim 128 --causal --hw " + gpu + cache;
      EXPECT_LT(attention_us(call + " --q-len 9"), 1.6 * attention_us(call + " --q-len 8")) << call;
    }
  }
}

TEST(DefaultSplit, ForwardBeatsBackward) {
  const std::string call = "--hw h100 --q-len 128 --kv-len 8K --heads 8 --head-dim 64";
  EXPECT_LT(attention_us(call), attention_us(call + " --pass backward"));
  EXPECT_GT(attention_us(call + " --split-rule none"), 4 * attention_us(call));
}

TEST(DefaultSplit, AWindowSavesTimeUnlessTheLibraryIsNamed) {
  const std::string call =
      "--hw a100 --q-len 1 --kv-len 32K --heads 32 --kv-heads 8 --head-dim 128";
  EXPECT_LT(attention_us(call + " --window 16384"), attention_us(call));
  EXPECT_GT(attention_us(call + " --window 16384 --impl fa2"), 3 * attention_us(call));
}

}  // namespace
}  // namespace warpline
