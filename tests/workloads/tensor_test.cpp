// PyTorch's memory-bound operators, and convolutions.
#include <set>

#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/case_table.hpp"
#include "workloads/kernels/tensor/operands.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;

Prediction on_hopper(const std::string& words) {
  const Table table = table_of_words(words);
  return predict(CaseReader({}).read_case(table, table.rows.front()), hopper());
}

Count ctas_of(const std::string& words) { return on_hopper(words).lowered.kernels[0].ctas; }
double demand_for(Resource resource, const std::string& words) {
  return on_hopper(words).estimate.work[resource];
}
double seconds_for(const std::string& words) { return on_hopper(words).estimate.seconds; }

TEST(TensorShape, MergesTheDimsThatEveryOperandStepsThroughAsOne) {
  const auto rank = [](const char* reads, const char* writes = "") {
    return TensorShape({.dims = "4x8x16", .reads = reads, .writes = writes}).merged_rank();
  };
  EXPECT_EQ(rank("bf16+bf16"), 1);
  EXPECT_EQ(rank("bf16+bf16@0x0x1"), 2);
  EXPECT_EQ(rank("bf16+bf16@0x1x0"), 3);
  EXPECT_EQ(rank("bf16@16x64x1"), 1);  // the output takes its input's order
  EXPECT_EQ(rank("bf16@16x64x1", "bf16@128x16x1"), 3);
}

/// An independent count: the distinct sectors of each run of elements, one address at a time.
TEST(TensorShape, TouchesTheSectorsThatItsAddressesLieIn) {
  constexpr Count kSide = 64;
  for (const auto& [row_stride, column_stride] :
       {std::pair<Count, Count>(64, 1), {1, 64}, {0, 1}, {16, 0}, {256, 1}, {2048, 32}}) {
    const TensorShape shape(
        {.dims = "64x64",
         .reads = "bf16@" + std::to_string(row_stride) + "x" + std::to_string(column_stride),
         .writes = "bf16@64x1"});
    for (const Count run : {32, 1024, 4096}) {
      std::set<std::pair<Count, Count>> sectors;
      for (Count i = 0; i < kSide * kSide; ++i)
        sectors.emplace(i / run, (i / kSide * row_stride + i % kSide * column_stride) * 2 / 32);
      const double bytes = 32 * real(std::ssize(sectors));
      EXPECT_NEAR(shape.touched_bytes(shape.reads[0], real(run), 32), bytes, 0.07 * bytes)
          << row_stride << " " << run;
    }
  }
}

TEST(TensorMap, MovesEachOperandOnceAndABroadcastOneHardlyAtAll) {
  constexpr double kElements = 1 << 26;
  EXPECT_NEAR(demand_for(Resource::dram, "tensor dims=8192x8192 reads=bf16+fp32 writes=bf16"),
              8 * kElements, 1);
  EXPECT_NEAR(demand_for(Resource::dram, "tensor dims=8192x8192 reads=bf16+bf16@0x1"),
              4 * kElements, 0.01 * kElements);
  EXPECT_NEAR(demand_for(Resource::dram, "tensor dims=8192x8192 writes=fp32"), 4 * kElements, 1);
  // Every other element takes all of the sectors.
  EXPECT_NEAR(demand_for(Resource::dram, "tensor dims=8192x8192 reads=bf16@16384x2"), 6 * kElements,
              0.01 * kElements);
  EXPECT_LT(demand_for(Resource::dram, "tensor dims=1024x1024 warm=true"), 0.01 * (4 << 20));
}

TEST(TensorMap, IndexArithmeticAndSectorWasteCostTime) {
  const double dense = seconds_for("tensor dims=16x512x16x64 functor=copy");
  const double permuted = seconds_for(
      "tensor dims=16x512x16x64 functor=copy reads=bf16@524288x64x32768x1 "
      "writes=bf16@524288x1024x64x1");
  const double transposed =
      seconds_for("tensor dims=8192x1024 functor=copy reads=bf16@1x8192 writes=bf16@1024x1");
  EXPECT_GT(permuted, 1.5 * dense);
  EXPECT_GT(transposed, 1.2 * permuted);
}

/// The grids that PyTorch launched for these in a trace.
TEST(TensorKernels, HavePyTorchsGrids) {
  EXPECT_EQ(ctas_of("tensor dims=8944x1024 reads=bf16+bf16@0x1"), 17888);
  EXPECT_EQ(ctas_of("tensor dims=8944x1024 reads=fp32+fp32@1x0"), 35776);
  EXPECT_EQ(ctas_of("tensor dims=8944x1024 reads=bf16 writes=fp32 functor=copy"), 17888);
  EXPECT_EQ(ctas_of("tensor function=reduce dims=8944x1024 reads=fp32"), 559);
  EXPECT_EQ(ctas_of("tensor function=layer_norm dims=141x512"), 141);
  EXPECT_EQ(ctas_of("tensor function=gather dims=8944x1024 access=unrolled"), 1056);
}

TEST(TensorKernels, RereadARowFromDramOnlyIfL2CannotHoldTheOpenRows) {
  EXPECT_NEAR(
      demand_for(Resource::dram, "tensor function=softmax dims=8192x8192 reads=fp32") / (1 << 26),
      8, 0.01);
  EXPECT_NEAR(
      demand_for(Resource::dram, "tensor function=softmax dims=1024x262144 reads=fp32") / (1 << 28),
      16, 0.01);
}

TEST(TensorKernels, ACallHasAllOfItsKernels) {
  EXPECT_THAT(kernel_names(on_hopper("tensor function=layer_norm dims=8192x1024 pass=backward")),
              ElementsAre("norm", "weights' gradients"));
  EXPECT_THAT(kernel_names(on_hopper("tensor function=batch_norm dims=8x64x56x56 kernel_count=3")),
              ElementsAre("statistics", "normalise", "helper"));
  EXPECT_EQ(on_hopper("tensor function=foreach dims=" + std::to_string(641 * 65536))
                .lowered.kernels[0]
                .launches,
            3);
}

TEST(TensorKernels, NoneBeatsDram) {
  check_property([] {
    const TensorKernel problem{
        .function = static_cast<TensorFunction>(any_in<std::size_t>(0, kCountOf<TensorFunction>)),
        .dims = std::to_string(any_size(14)) + "x" + std::to_string(any_size(8)) + "x" +
                std::to_string(any_size(14)),
        .reads = one_in(2) ? "fp32" : "bf16+int64*7",
        .functor = static_cast<Functor>(any_in<std::size_t>(0, kCountOf<Functor>)),
        .axes = {any_in<Count>(0, 3)},
        .pass = one_in(2) ? Pass::backward : Pass::forward};
    const Platform& platform = any_platform();
    const Prediction prediction = predict({problem}, platform);
    RC_ASSERT(std::isfinite(prediction.estimate.seconds));
    RC_ASSERT(prediction.estimate.seconds >
              prediction.lowered.memory_bytes / platform.gpu().dram.bandwidth);
  });
}

TEST(TensorCommand, RefusesWhatItCannotRead) {
  const auto with = [](const std::string& flags) { return run_line("tensor --hw h100 " + flags); };
  expect_refused(with(""), {"dims"});
  expect_refused(with("--dims 8x0"), {"dims", "0"});
  expect_refused(with("--dims 8x"), {"dims", "8x"});
  expect_refused(with("--dims 99999999x99999999"), {"2^48"});
  expect_refused(with("--dims 8x8 --reads bf61"), {"reads", "bf61"});
  expect_refused(with("--dims 8x8 --reads bf16@1"), {"1 stride, and dims has 2"});
  expect_refused(with("--dims 8x8 --function reduce --axes 2"), {"axes", "'2'"});
}

const std::string resnet_layer =
    "convolution batch=64 in_channels=256 out_channels=128 image=28x28 ";

TEST(Convolution, HasTheFlopOfItsOutputsWindows) {
  const auto flop = [](const std::string& words) {
    return on_hopper(resnet_layer + words).lowered.roofline.flop / (2 * 64 * 256 * 128);
  };
  EXPECT_EQ(flop("filter=3 padding=1"), 28 * 28 * 9);
  EXPECT_EQ(flop("filter=3 padding=1 filter_stride=2"), 14 * 14 * 9);
  EXPECT_EQ(flop("filter=3x1 dilation=2"), 24 * 28 * 3);
  EXPECT_EQ(flop("filter=2 filter_stride=2 transposed=true"), 28 * 28 * 4);
  EXPECT_EQ(flop("filter=1 groups=4 pass=backward"), 2 * 28 * 28 / 4);
}

TEST(Convolution, OfOneTapIsAGemmAndOfNineReadsItsImageOnce) {
  EXPECT_NEAR(seconds_for(resnet_layer + "filter=1 channels_last=true") /
                  seconds_for("gemm m=50176 n=128 k=256"),
              1, 0.01);
  const Prediction nine = on_hopper(resnet_layer + "filter=3 padding=1 channels_last=true");
  EXPECT_LT(nine.estimate.work[Resource::dram], 1.5 * nine.lowered.memory_bytes);
}

TEST(Convolution, TransposesWhatIsNotChannelsLast) {
  EXPECT_THAT(kernel_names(on_hopper(resnet_layer + "filter=3")),
              ElementsAre("transpose", "transpose", "GEMM", "transpose"));
  EXPECT_THAT(kernel_names(on_hopper(resnet_layer + "filter=1")),
              ElementsAre("transpose", "GEMM", "transpose"));
  EXPECT_THAT(kernel_names(
                  on_hopper("convolution in_channels=8 out_channels=8 groups=8 image=64 filter=3")),
              ElementsAre("depthwise"));
}

TEST(Convolution, SplitsTheWeightsGradientOverTheGpu) {
  const Prediction gradient =
      on_hopper(resnet_layer + "filter=1 channels_last=true pass=backward gradients=weights");
  EXPECT_EQ(std::get<GemmMapping>(gradient.lowered.mapping).split_k, 132 / 2);  // it has two tiles
}

TEST(ConvolutionCommand, RefusesSizesAtOdds) {
  const auto with = [](const std::string& flags) {
    return run_line("convolution --hw h100 --in-channels 6 --out-channels 8 " + flags);
  };
  expect_refused(with("--image 8x8 --filter 9"), {"leave no output"});
  expect_refused(with("--image 8x8 --filter 3x3x3"), {"filter", "3x3x3"});
  expect_refused(with("--image 8x8x8x8 --filter 3"), {"image", "3 extents"});
  expect_refused(with("--image 8 --filter 3 --groups 4"), {"groups '4'", "'6'"});
  expect_refused(with("--image 8 --filter 3 --dtype fp8"), {"dtype", "fp8"});
}

TEST(XformersAttention, TakesThreeTf32ProductsForFp32AndMoreTimeForABias) {
  const std::string call = "attention impl=xformers batch=8 q_len=1024 heads=16 head_dim=64 ";
  // TF32 runs at half the rate.
  EXPECT_NEAR(
      demand_for(Resource::tensor, call + "dtype=fp32") / demand_for(Resource::tensor, call), 6,
      1e-9);
  EXPECT_GT(seconds_for(call + "score_bias=true"), seconds_for(call));
  expect_refused(run_line("attention --hw h100 --q-len 8 --heads 1 --head-dim 64 --dtype fp32"),
                 {"fp32", "xformers"});
}

}  // namespace
}  // namespace warpline
