// Physical rules that hold for every case, tried on seeded random ones.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "models/machine_builder.hpp"
#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "tests/support/files.hpp"
#include "tests/support/property.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {
namespace {

struct Sample {
  const Platform& platform = any_platform();
  Case item;
  Gemm& gemm = std::get<Gemm>(item.problem);
  Prediction prediction;

  Sample() {
    gemm = {any_size(16), any_size(17), any_size(17), static_cast<DataType>(any_in(0, 9)),
            any_in(0, 2) == 1};
    if (!supports(platform.gpu(), gemm.dtype)) gemm.dtype = DataType::bf16;
    if (any_in(0, 4) == 0) gemm.batch = any_size(6);
    if (any_in(0, 4) == 0) gemm.groups = any_size(8);
    if (any_in(0, 4) == 0) item.impl = "cublas";
    if (any_in(0, 4) == 0)
      gemm.mapping = {
          .tile_m = any_size(7), .tile_n = any_size(7), .split_k = std::min(any_size(3), gemm.k)};
    item.run = {.replay_copies = any_in<Count>(0, 2) * 6, .sustained = any_in(0, 2) == 1};
    prediction = predict(item, platform);
  }

  [[nodiscard]] double uncapped_seconds(Machine machine) const {
    machine.power.limit_watts = machine.power.burst_watts = 1e30;
    return solve(prediction.lowered.kernels, machine, item.run).seconds;
  }
};

TEST(Properties, NeverFasterThanThePhysicalBound) {
  check_property([] {
    const Sample sample;
    const Gemm& gemm = sample.gemm;
    const GpuSpec& gpu = sample.platform.gpu();
    const Estimate& estimate = sample.prediction.estimate;
    const double boost = gemm.dtype == DataType::fp32 ? 1 : gpu.clock.max / gpu.clock.datasheet;
    const double flop = 2 * real(gemm.batch * gemm.m) * real(gemm.n * gemm.k);
    RC_ASSERT(estimate.seconds > flop / (peak_flops(gpu, gemm.dtype) * boost));
    const double elements =
        real(gemm.batch) * real(gemm.m * gemm.k + gemm.n * gemm.k + gemm.m * gemm.n);
    const double bytes = elements * format_of(gemm.dtype).element_bytes;
    RC_ASSERT(sample.item.run.replay_copies > 0 || estimate.seconds > bytes / gpu.dram.bandwidth);
    for (const Resource resource : kEvery<Resource>) RC_ASSERT(estimate.utilisation(resource) <= 1);
    RC_ASSERT(estimate.clock_hz <= gpu.clock.max);
  });
}

TEST(Properties, NoResourceIsBusierThanTheTimeHoweverSlowItIs) {
  check_property([] {
    const Sample sample;
    for (const Resource resource : kEvery<Resource>) {
      Machine starved = sample.platform.machine();
      starved.cost[resource] *= 1000;
      RC_ASSERT(solve(sample.prediction.lowered.kernels, starved).utilisation(resource) <= 1);
    }
  });
}

TEST(Properties, TheBreakdownLeadsFromTheDatasheetToTheTotal) {
  check_property([] {
    const Sample sample;
    const auto& [lowered, estimate] = sample.prediction;
    const auto items = breakdown(lowered.kernels, lowered.main, lowered.roofline,
                                 sample.platform.machine(), sample.item.run);
    double sum = 0;
    for (const BreakdownItem& item : items) sum += item.seconds;
    RC_ASSERT(close(sum, estimate.seconds));
    RC_ASSERT(std::abs(items.front().seconds - lowered.roofline.seconds()) <= 1e-9 * sum);
  });
}

TEST(Properties, LimitersShareTheTimeAndPowerTakesWhatTheCapCosts) {
  check_property([] {
    const Sample sample;
    const Estimate& estimate = sample.prediction.estimate;
    for (const Limiter limiter : kEvery<Limiter>) RC_ASSERT(estimate.attributed[limiter] >= 0);
    RC_ASSERT(close(estimate.seconds - estimate.attributed[Limiter::power],
                    sample.uncapped_seconds(sample.platform.machine())));
    // The search's short cut gives the solver's time.
    Machine machine = sample.platform.machine();
    machine.boost_hz = machine.tuning_hz();
    machine.tensor_boost = 1;
    const double graph = sample.item.run.replay_copies > 0 ? machine.graph_launch_seconds / 6 : 0;
    RC_ASSERT(close(tuning_seconds(sample.prediction.lowered.kernels, machine) + graph,
                    sample.uncapped_seconds(machine)));
  });
}

TEST(Properties, RaisingARateNeverSlowsAFixedUncappedKernel) {
  check_property([] {
    const Sample sample;
    const Machine& before = sample.platform.machine();
    const double factor = 1 + any_in(1, 300) / 100.0;
    const double seconds = sample.uncapped_seconds(before) * (1 + 1e-12);
    for (const Resource resource : kEvery<Resource>) {
      Machine after = before;
      after.cost[resource] /= factor;
      RC_ASSERT(sample.uncapped_seconds(after) <= seconds);
    }
    Machine after = before;
    after.boost_hz *= factor;
    RC_ASSERT(sample.uncapped_seconds(after) <= seconds);
  });
}

TEST(Properties, AMachineTwiceAsFastInEveryWayHalvesTheTime) {
  check_property([] {
    const Sample sample;
    GpuSpec gpu = sample.platform.gpu();
    for (double* rate : {&gpu.clock.max, &gpu.l2.bandwidth, &gpu.dram.bandwidth}) *rate *= 2;
    for (double* delay : {&gpu.l2.latency, &gpu.dram.latency, &gpu.launch.kernel, &gpu.launch.graph,
                          &gpu.launch.cta})
      *delay /= 2;
    RC_ASSERT(close(2 * sample.uncapped_seconds(build_machine(gpu)),
                    sample.uncapped_seconds(sample.platform.machine())));
  });
}

/// Every value of the platform, as a file that inherits nothing.
std::string written_out(const Platform& platform, std::string_view name) {
  std::string text = fmt::format("name = '{}'\n", name);
  for (const Platform::Key& key : platform.keys()) {
    const Value value = platform.get(key);
    const std::string shown = key.field->is_numeric()
                                  ? format_quantity(as_number(value), key.field->rule.unit, 15)
                                  : key.field->format(value);
    text += fmt::format("{} = '{}'\n", key.name, shown);
  }
  return text;
}

TEST(Properties, RenamingAGpuChangesNothing) {
  const Scratch scratch;
  std::map<std::string, Platform> renamed;
  for (const Platform& platform : platforms()) {
    const char* other = platform.name() == "a100" ? "b200" : "a100";
    renamed.emplace(platform.name(), scratch.write("gpu.toml", written_out(platform, other)));
  }
  check_property([&] {
    const Sample sample;
    const Estimate estimate = predict(sample.item, renamed.at(sample.platform.name())).estimate;
    RC_ASSERT(close(estimate.seconds, sample.prediction.estimate.seconds));
  });
}

/// What a user can see of a spread of cases: times, utilisations, datasheet times and refusals.
std::vector<double> outputs(Platform platform) {
  platform.set("recipes.gemm.cublas.wide_fp4", "true");
  std::vector<double> numbers;
  for (const DataType type : kEvery<DataType>) {
    for (const Gemm& gemm : {Gemm{1, 8192, 4096},
                             {.m = 129, .n = 512, .k = 65536, .mapping = {.tile_m = 20}},
                             {4096, 1024, 256},
                             {.m = 512, .n = 8192, .k = 4096, .mapping = {.cluster_n = 4}},
                             {16384, 16384, 16384}}) {
      Case item{gemm, "", "", {.replay_copies = 2}};
      std::get<Gemm>(item.problem).dtype = type;
      std::get<Gemm>(item.problem).quantize_input = true;
      error_of([&] {
        const auto [lowered, estimate] = predict(item, platform);
        numbers.insert(numbers.end(), {estimate.seconds, lowered.roofline.seconds()});
        for (const Resource resource : kEvery<Resource>) numbers.push_back(estimate.busy[resource]);
      });
    }
  }
  for (const char* impl : {"", "fa2"}) {
    const Case item{
        Attention{.q_len = 8192, .heads = 32, .head_dim = 80}, "", impl, {.sustained = true}};
    error_of([&] { numbers.push_back(predict(item, platform).estimate.seconds); });
  }
  const Case mask{Rng{.q_len = 8192, .heads = 8}};
  error_of([&] { numbers.push_back(predict(mask, platform).estimate.seconds); });
  const Case sum{Collective{CollectiveKind::all_reduce, 16, 1 << 26}};
  error_of([&] { numbers.push_back(predict(sum, platform).estimate.seconds); });
  return numbers;
}

bool moves_an_output(const Platform& stock, const Field<GpuSpec>& field) {
  const Names texts =
      field.kind == Kind::flag ? Names{"false"} : Names{"0.02x", "0.2x", "0.5x", "1.5x", "50x"};
  return std::ranges::any_of(texts, [&](std::string_view text) {
    Platform changed = stock;
    return error_of([&] { changed.set(field.name, text); }) == "no error" &&
           outputs(changed) != outputs(stock);
  });
}

TEST(Properties, EveryHardwareFieldThatAKernelUsesMovesAnOutput) {
  // No kernel reads the memory's size. The instruction family and TMA cannot be set, as they pick
  // the recipes, and kernels.tuning is no number. Only a training job runs hot.
  const Names unused{"dram.size",      "tensor.instruction", "smem.tma",    "kernels.tuning",
                     "power.hot_loss", "power.hot_limit",    "power.spread"};
  const Platform pcie_card("l40s");
  const Platform blackwell("b200");
  const Platform hopper("h100");
  for (const auto& field : GpuSpec::schema().fields()) {
    EXPECT_EQ(moves_an_output(blackwell, field) || moves_an_output(hopper, field) ||
                  moves_an_output(pcie_card, field),
              !contains(unused, field.name))
        << field.name;
  }
}

}  // namespace
}  // namespace warpline
