#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "models/peaks.hpp"
#include "tests/support/files.hpp"
#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/collective/recipe.hpp"
#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/kernels/quantize/kernel.hpp"
#include "workloads/platform.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Hardware, DerivedPeaksMatchTheDatasheets) {
  struct Datasheet {
    std::string_view gpu;
    double bf16, fp8, fp4;
  };
  for (const auto& [name, bf16, fp8, fp4] : {Datasheet{"a100", 312, 0, 0},
                                             {"h100", 989, 1979, 0},
                                             {"h200", 989, 1979, 0},
                                             {"b200", 2250, 4500, 9000},
                                             {"gb200", 2500, 5000, 10000},
                                             {"b300", 2250, 4500, 13500},
                                             {"gb300", 2500, 5000, 15000}}) {
    const GpuSpec gpu = load_gpu(name).spec;
    EXPECT_NEAR(peak_flops(gpu, DataType::bf16) / kTera, bf16, bf16 / 1000) << name;
    EXPECT_NEAR(peak_flops(gpu, DataType::fp8) / kTera, fp8, fp8 / 1000) << name;
    EXPECT_NEAR(peak_flops(gpu, DataType::nvfp4) / kTera, fp4, fp4 / 1000) << name;
  }
  EXPECT_NEAR(peak_flops(load_gpu("a100").spec, DataType::fp32) / kTera, 19.5, 0.05);
  EXPECT_NEAR(peak_flops(load_gpu("h100").spec, DataType::fp32) / kTera, 67, 0.5);
}

TEST(Hardware, EveryBuiltInConstantStatesItsSource) {
  for (const std::string_view name : gpu_shelf().names()) {
    const Platform platform(name);
    for (const Platform::Key& key : platform.keys()) {
      const Provenance* provenance = platform.provenance(key);
      if (provenance == nullptr || !key.field->is_numeric()) continue;
      // A value with no source of its own is credited to its line.
      EXPECT_THAT(provenance->source, testing::Not(HasSubstr(".toml, line")))
          << name << " " << key.name;
    }
  }
}

std::map<std::string, Value> fitted_constants(std::string_view gpu) {
  const Platform platform(gpu);
  std::map<std::string, Value> fitted;
  for (const Platform::Key& key : platform.keys()) {
    const Provenance* provenance = platform.provenance(key);
    if (provenance != nullptr && provenance->status == Status::fitted)
      fitted[key.name] = platform.get(key);
  }
  return fitted;
}

TEST(Hardware, VariantsInheritEveryFittedConstant) {
  EXPECT_FALSE(fitted_constants("h100").empty());
  EXPECT_EQ(fitted_constants("h200"), fitted_constants("h100"));
  for (const char* variant : {"gb200", "b300", "gb300"}) {
    EXPECT_EQ(fitted_constants(variant), fitted_constants("b200")) << variant;
  }
}

TEST(Hardware, ARecipeHasFifteenFittedConstantsAtMost) {
  for (const char* gpu : {"a100", "h100", "b200"}) {
    const auto constants = fitted_constants(gpu);
    for (const RecipeFamily* family :
         {&GemmRecipe::family(), &AttentionRecipe::family(), &ExpertsRecipe::family(),
          &CollectiveRecipe::family(), &ExchangeRecipe::family(), &QuantizeRecipe::family()}) {
      for (const std::string_view recipe : family->shelf.names()) {
        const auto is_own = [&](const auto& constant) {
          return constant.first.starts_with(family->prefix(recipe));
        };
        EXPECT_LE(std::ranges::count_if(constants, is_own), 15) << gpu << " " << recipe;
      }
    }
  }
}

TEST(Hardware, AFrameworkHasNoFittedConstantsButItsThreeHostCosts) {
  std::set<std::string> fitted;
  for (const auto& [key, value] : fitted_constants("h100")) {
    if (key.starts_with("recipes.framework.")) fitted.insert(key.substr(key.rfind('.') + 1));
  }
  EXPECT_THAT(fitted, ElementsAre("launch", "step", "transfer"));
}

TEST(HardwareFile, InheritsThroughFilesAndTakesFactors) {
  const Scratch scratch;
  (void)scratch.write("base.toml", "inherits = 'H200 SXM'\n[dram]\nbandwidth = '2x'\n");
  const GpuFile gpu =
      load_gpu(scratch.write("sub/mine.toml",
                             "\xEF\xBB\xBFinherits = '../base.toml'\r\n"
                             "tensor.rate = { value = '1.83 PFLOP/s', status = 'measured', source "
                             "= 'my lab' }\r\nsm.count = 100\r\n"));
  EXPECT_THAT(gpu.lineage, ElementsAre("mine", "base", "h200"));
  EXPECT_DOUBLE_EQ(gpu.spec.dram.bandwidth, 9.6e12);
  EXPECT_DOUBLE_EQ(gpu.spec.tensor.rate, 10000);  // 1.83e15 / (100 SMs x 1830 MHz)
  EXPECT_EQ(gpu.provenances.at("tensor.rate").source, "my lab");
  EXPECT_EQ(gpu.provenances.at("sm.count").status, Status::assumed);
}

TEST(HardwareFile, ErrorsGiveTheLineAndTheCause) {
  const Scratch scratch;
  const auto error = [&](std::string_view second_line) {
    const auto path =
        scratch.write("gpu.toml", fmt::format("inherits = 'h100'\n{}\n", second_line));
    return error_of([&] { Platform{path}; });
  };
  const auto at_line_2 = [](const char* cause) {
    return AllOf(HasSubstr("gpu.toml, line 2"), HasSubstr(cause));
  };
  EXPECT_THAT(error("dram.bandwith = '4 TB/s'"), at_line_2("did you mean 'dram.bandwidth'"));
  EXPECT_THAT(error("dram.bandwidth = 4"), at_line_2("needs a unit"));
  EXPECT_THAT(error("dram.bandwidth = 4 TB/s"), at_line_2("dram.bandwidth"));
  EXPECT_THAT(error("sm.count = -1"), at_line_2("not '-1'"));
  EXPECT_THAT(error("sm.count = { value = 1, status = 'guess' }"),
              at_line_2("unknown status 'guess'"));
  EXPECT_THAT(error("inherit = 'b200'"), at_line_2("did you mean 'inherits'"));
  EXPECT_THAT(error("l2.size = { value = 1, unit = 'W' }"), at_line_2("unknown unit 'W'"));
  EXPECT_THAT(error("format = 2"), at_line_2("this release reads format 1"));
  EXPECT_THAT(error("recipes.gemm.cublass.setup = 1"), at_line_2("did you mean 'cublas'"));
  EXPECT_THAT(error("recipes.gemm.cublas.setpu = 1"), at_line_2("did you mean 'setup'"));
  EXPECT_THAT(error("tensor.instruction = 'tcgen05'"), HasSubstr("tmem.bandwidth"));
}

TEST(HardwareFile, AnIncompleteOrCircularFileIsRefused) {
  const Scratch scratch;
  EXPECT_THAT(error_of([&] { load_gpu(scratch.write("a.toml", "sm.count = 4")); }),
              HasSubstr("clock.max is missing"));
  EXPECT_THAT(error_of([&] { load_gpu(scratch.write("b.toml", "inherits = 'b.toml'")); }),
              HasSubstr("loop"));
  EXPECT_THAT(error_of([] { load_gpu("nonesuch"); }), HasSubstr("unknown GPU"));
}

}  // namespace
}  // namespace warpline
