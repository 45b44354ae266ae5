// What of the device layer runs with no GPU: through the real CUPTI and cuDNN, and on the host.
#include <bit>

#include <cupti.h>
#include <dlfcn.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "validation/cupti/cast_tile.hpp"
#include "validation/cupti/gpu.hpp"
#include "validation/cupti/kernel_totals.hpp"
#include "workloads/numerics/emulation.hpp"
#if WARPLINE_CUDNN
#include "validation/cupti/attention_graph.hpp"
#endif

#if WARPLINE_CUDNN_FRONTEND
#include "validation/cupti/frontend_graph.hpp"
#endif

#define QUALIFIERS static inline
#include <curand_philox4x32_x.h>

namespace warpline {
namespace {

using namespace device;
using testing::ElementsAre;
using testing::HasSubstr;

CUpti_ActivityKernel10 record_of(const char* name, std::uint64_t start, std::uint64_t end) {
  CUpti_ActivityKernel10 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = name;
  record.start = start;
  record.end = end;
  record.streamId = 7;
  record.gridX = 132;
  record.gridY = record.gridZ = 1;
  return record;
}

Activity parsed(std::vector<CUpti_ActivityKernel10> records) {
  return parse_activity(
      {reinterpret_cast<std::uint8_t*>(records.data()), records.size() * sizeof records[0]});
}

TEST(Activity, ReadsAHandBuiltBufferThroughCupti) {
  const Activity activity = parsed({record_of("_Z4gemmPfi", 1000, 3500), record_of("nvjet", 0, 0),
                                    record_of("nvjet", 4000, 4100)});
  ASSERT_EQ(activity.kernels.size(), 2);
  EXPECT_EQ(activity.kernels[0].name, "gemm(float*, int)");
  EXPECT_EQ(activity.kernels[0].stream, 7);
  EXPECT_DOUBLE_EQ(busy_seconds(activity.kernels), 2.6e-6);
  EXPECT_EQ(activity.lost, 1);  // the one with no time
}

TEST(Activity, AnUnfinishedRecordCountsAsLost) {
  EXPECT_EQ(parsed({record_of("a", 1, 2), {}}).lost, 1);
  EXPECT_EQ(parsed({}).lost, 0);
}

TEST(Activity, TakesAnyCuptiOfItsMajorRelease) {
  constexpr std::uint32_t kFirst = CUPTI_API_VERSION / 10000 * 10000;
  EXPECT_TRUE(can_read_records(kFirst));
  EXPECT_TRUE(can_read_records(kFirst + 201));
  EXPECT_FALSE(can_read_records(kFirst - 1));
  EXPECT_FALSE(can_read_records(kFirst + 10000));
}

TEST(Injection, WritesRowsThatImportReads) {
  KernelTotals totals;
  totals.add(parsed({record_of("_Z4gemmPfi", 1000, 3000), record_of("_Z4gemmPfi", 5000, 8000),
                     record_of("copy", 0, 0)}));
  totals.add({.device = "NVIDIA H200"});
  EXPECT_THAT(totals.csv(), HasSubstr("# Incomplete: CUPTI lost 1 record"));
  const Outcome rows =
      run_line("validate - --rows --format csv --kernel gemm --m 64 --n 64 --k 64", totals.csv());
  EXPECT_THAT(rows.column("measured_us"), ElementsAre("2.5"));
  EXPECT_THAT(rows.column("hw"), ElementsAre("h200"));
}

TEST(Injection, LetsTheProgramGoOnWithNoDriver) {
  if (missing_gpu().empty()) GTEST_SKIP() << "there is a GPU";
  void* library = dlopen(WARPLINE_INJECT, RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  auto* initialize = reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"));
  ASSERT_NE(initialize, nullptr);
  testing::internal::CaptureStderr();
  EXPECT_EQ(initialize() + initialize(), 2);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("warpline-inject: kernels are not recorded, as [^\n]*\n"));
}

TEST(Metrics, AreKnownToEachChip) {
  for (const char* chip : {"GA100", "GH100", "GB100", "GB110"}) {
    EXPECT_THAT(MetricSet(chip, counter_metrics()).passes(),
                testing::AllOf(testing::Ge(1), testing::Le(4)))
        << chip;
  }
  EXPECT_THAT(
      [] {
        MetricSet("GH100", {"dram__bytes_read.sum", "sm__nothing.sum"});
      },
      testing::ThrowsMessage<MeasureError>(HasSubstr("sm__nothing.sum")));
}

#if WARPLINE_CUDNN
TEST(Cudnn, TakesTheAttentionGraph) {
  EXPECT_NO_THROW(AttentionGraph(
      AttentionShape(Attention{
          .batch = 2, .q_len = 256, .kv_len = 1024, .heads = 8, .kv_heads = 2, .head_dim = 128}),
      nullptr));
}
#endif

#if WARPLINE_CUDNN_FRONTEND
TEST(Cudnn, TakesMaskedAndBackwardGraphs) {
  const Attention causal{.q_len = 1024, .heads = 8, .kv_heads = 2, .head_dim = 128, .causal = true};
  std::vector<Attention> problems(5, causal);
  problems[1].kv_len = 4096;
  problems[2].window = problems[3].window = 256;
  problems[3].pass = problems[4].pass = Pass::backward;
  problems[4].causal = false;
  for (const Count capability : {80, 90, 100}) {
    for (const Attention& problem : problems) {
      for (const Pass pass : {Pass::forward, problem.pass})
        EXPECT_NO_THROW(FrontendGraph(AttentionShape(problem), pass, capability).lower(nullptr));
    }
  }
  EXPECT_THROW(FrontendGraph(AttentionShape(Attention{.q_len = 64, .heads = 1, .head_dim = 12}),
                             Pass::forward, 90),
               Unsupported);
}
#endif

TEST(PowerSensor, ReadsNvmlInItsUnitsAndOtherwiseNothing) {
  const auto reading = PowerSensor("0000:1B:00.0", WARPLINE_MOCK_NVML).read();
  ASSERT_TRUE(reading);
  EXPECT_DOUBLE_EQ(reading->watts, 693.5);
  EXPECT_DOUBLE_EQ(reading->clock_hz, 1.41e9);
  EXPECT_DOUBLE_EQ(reading->limit_watts, 700);
  EXPECT_FALSE(PowerSensor("0000:2C:00.0", WARPLINE_MOCK_NVML).read());
  EXPECT_FALSE(PowerSensor("0000:1B:00.0", WARPLINE_MOCK_NVML ".absent").read());
}

TEST(Philox, IsCurands) {
  for (std::uint32_t seed = 0; seed < 1000; ++seed) {
    const auto word = [&](std::uint32_t i) {
      return static_cast<std::uint32_t>(mix_bits(seed * 8 + i));
    };
    const uint4 theirs =
        curand_Philox4x32_10({word(0), word(1), word(2), word(3)}, {word(4), word(5)});
    EXPECT_THAT(philox({word(0), word(1), word(2), word(3)}, {word(4), word(5)}, 10),
                ElementsAre(theirs.x, theirs.y, theirs.z, theirs.w));
  }
  // Random123's known answer for seven rounds.
  EXPECT_THAT(philox({}, {}, 7), ElementsAre(0x5F6FB709U, 0x0D893F64U, 0x4F121F81U, 0x4F730A48U));
}

TEST(Philox, AMaskKeepsItsShareAtEachWidth) {
  for (const unsigned bits : {8U, 16U, 32U}) {
    int kept = 0;
    for (std::uint32_t word = 0; word < 2000; ++word)
      kept += std::popcount(mask_word(word, {{1, 2}, {3, 4}, 1U << (bits - 2)}, 7, bits));
    EXPECT_NEAR(kept / 64000.0, 0.75, 0.006) << bits;
  }
}

TEST(Operands, AreRandomWithUnitDeviation) {
  for (const Element type :
       {Element::fp32, Element::bf16, Element::fp16, Element::e4m3, Element::e2m1}) {
    std::vector<std::uint32_t> words(8000);
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = random_word(type, i, 1);
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
      sum += element_at(type, words.data(), i);
      squares += square(element_at(type, words.data(), i));
    }
    EXPECT_NEAR(sum / 8000, 0, 0.04);
    EXPECT_NEAR(squares / 8000, 1, 0.06);
  }
}

/// The cast's kernels on a 128 x 256 tensor, a thread at a time.
class HostCast {
 public:
  HostCast(const Quantizer& quantizer, unsigned copy)
      : copy_(copy), depth_(copy == 0 ? kColumns : kRows) {
    for (std::size_t i = 0; i < input_.size(); ++i) input_[i] = random_word(Element::bf16, i, 3);
    cast_ = {input_.data(),
             kRows,
             kColumns,
             element_of(quantizer.type),
             quantizer.type == DataType::fp8     ? Scaling::tensor
             : quantizer.type == DataType::nvfp4 ? Scaling::two_level
                                                 : Scaling::power_of_two,
             quantizer.square_blocks,
             quantizer.stochastic ? 10 : 0};
    cast_.copies.at(copy) = {data_.data(), scales_.data(), &largest_, quantizer.hadamard};
    for (const bool stores : {false, true}) {
      for (std::uint64_t index = 0; index < 2; ++index) run_tile(index, stores);
    }
  }

  [[nodiscard]] Tensor exact() const {
    Tensor tensor(kRows * kColumns / depth_, depth_);
    for (std::uint64_t i = 0; i < tensor.values.size(); ++i)
      tensor.values[i] = element_at(Element::bf16, input_.data(),
                                    copy_ == 0 ? i : i % kRows * kColumns + i / kRows);
    return tensor;
  }

  [[nodiscard]] double snr_db() const {
    const std::uint64_t block = cast_.scaling == Scaling::two_level ? kHalfRun : kRun;
    const Tensor values = exact();
    const auto depth = as_size(depth_);
    Distortion distortion;
    for (std::uint64_t first = 0; first < values.values.size(); first += kRun) {
      device::Run run;
      std::copy_n(&values.values[first], kRun, run.begin());
      if (cast_.copies.at(copy_).hadamard) hadamard(run);
      for (std::uint64_t i = first; i < first + kRun; ++i) {
        const float scale =
            scale_from(cast_, scales_[scale_index(i / depth, i % depth / block, depth / block)],
                       decode(Element::fp32, largest_));
        distortion.signal += square(values.values[i]);
        distortion.noise +=
            square(scale * element_at(cast_.type, data_.data(), i) - run.at(i - first));
      }
    }
    return distortion.snr_db();
  }

 private:
  static constexpr Count kRows = 128;
  static constexpr Count kColumns = 256;

  void run_tile(std::uint64_t index, bool stores) {
    CastTile tile;
    for (unsigned thread = 0; thread < kTileThreads; ++thread) tile.load(cast_, index, thread);
    for (unsigned thread = 0; thread < kTileThreads; ++thread)
      largest_ = std::max(largest_, encode(Element::fp32, tile.survey(cast_, copy_, thread)));
    for (unsigned thread = 0; stores && thread < kTileThreads; ++thread) {
      cast_.type == Element::e2m1 ? tile.store<Element::e2m1>(cast_, copy_, index, thread)
                                  : tile.store<Element::e4m3>(cast_, copy_, index, thread);
    }
  }

  unsigned copy_;
  Count depth_;
  std::vector<std::uint32_t> input_ = std::vector<std::uint32_t>(kRows * kColumns / 2);
  std::vector<std::uint32_t> data_ = std::vector<std::uint32_t>(kRows * kColumns / 4);
  std::vector<std::uint8_t> scales_ = std::vector<std::uint8_t>(kRows * kColumns / kHalfRun);
  std::uint32_t largest_ = 0;
  Cast cast_;
};

TEST(CastKernel, HasTheEmulationsErrorInBothOrientations) {
  using enum DataType;
  for (const Quantizer& quantizer : std::vector<Quantizer>{{nvfp4},
                                                           {mxfp4},
                                                           {mxfp8},
                                                           {fp8},
                                                           {nvfp4, true},
                                                           {mxfp4, true},
                                                           {nvfp4, false, true},
                                                           {nvfp4, false, false, true},
                                                           {fp8, false, false, true}}) {
    for (const unsigned copy : {0U, 1U}) {
      const HostCast cast(quantizer, copy);
      const bool random = quantizer.hadamard || quantizer.stochastic;  // with other signs and bits
      EXPECT_NEAR(cast.snr_db(), emulate(cast.exact(), quantizer, 1).distortion.snr_db(),
                  random ? 0.2 : 0.002)
          << name(quantizer.type) << copy;
    }
  }
}

TEST(CastKernel, SwizzlesScalesAsTheTensorCoresReadThem) {
  EXPECT_EQ(scale_index(1, 0, 8), 16);
  EXPECT_EQ(scale_index(32, 3, 8), 7);
  EXPECT_EQ(scale_index(0, 4, 8), 512);
  EXPECT_EQ(scale_index(128, 0, 8), 1024);
}

}  // namespace
}  // namespace warpline
