// The random number generator, and the ways of giving a block attention dropout.
#include <gmock/gmock.h>

#include "studies/models/dropout_ways.hpp"
#include "tests/support/predictions.hpp"
#include "workloads/kernels/rng/operation.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using Resource::issue, Resource::alu, Resource::imul, Resource::dram;

DropoutRequest llama_block(Count seq_len) { return {{.dtype = DataType::fp8, .seq_len = seq_len}}; }

DropoutComparison predicted(const DropoutRequest& request) {
  return compare_dropout(load_model("llama3-70b"), request, hopper());
}

std::string_view recommendation(const DropoutComparison& result) {
  return name(best_way(result.seconds(DropoutWay::sequential), result.seconds(DropoutWay::fused),
                       result.seconds(DropoutWay::overlap), result.mask_fits));
}

// Counted in nvcc's SASS, for a word of 32 elements: a scheduler's cycles, and instructions.
TEST(Rng, HasTheCompiledLoopsInstructionMix) {
  struct Loop {
    Philox philox;
    double multiply_cycles, alu_cycles, instructions;
  };
  for (const Loop& loop : {Loop{{7, 32}, 388, 384, 293},
                           {{10, 32}, 580, 480, 390},
                           {{7, 16}, 196, 336, 221},
                           {{10, 16}, 292, 384, 270},
                           {{7, 8}, 100, 312, 185},
                           {{10, 8}, 148, 336, 210}}) {
    const Demand cycles =
        demand_of(rng_recipe(hopper()).mask(loop.philox) * 32 * 128) * hopper().machine().cost;
    EXPECT_DOUBLE_EQ(cycles[imul], loop.multiply_cycles);
    EXPECT_NEAR(cycles[alu], loop.alu_cycles, 0.04 * loop.alu_cycles);
    EXPECT_NEAR(cycles[issue], loop.instructions, 0.04 * loop.instructions);
  }
}

TEST(Rng, RunsAtItsBusiestPipesRateAndWritesOneBitAScore) {
  const auto [lowered, estimate] = predict({Rng{.q_len = 16384, .heads = 64}}, hopper());
  const double scores = 64.0 * 16384 * 16384;
  EXPECT_EQ(lowered.memory_bytes, scores / 8);
  EXPECT_NEAR(estimate.seconds / (scores / (32 * 128) * 388 / 132 / 1980e6), 1, 0.01);
  EXPECT_EQ(estimate.limiter(), limiter_of(imul));
  EXPECT_EQ(
      predict({Rng{.q_len = 16384, .heads = 64, .philox = {7, 8}}}, hopper()).estimate.limiter(),
      limiter_of(alu));
  EXPECT_EQ(predict({Rng{.q_len = 512, .heads = 1, .causal = true}}, hopper()).lowered.memory_bytes,
            10 * 128 * 128 / 8);
}

TEST(Rng, ALoneWarpAlsoWaitsForItsOtherInstructions) {
  const auto [busiest, others] = in_order({.alu = 32 * 10, .wide_imul = 32 * 6}, hopper().gpu().sm);
  EXPECT_EQ(busiest[imul], 12);
  EXPECT_EQ(busiest[issue], 6);
  EXPECT_EQ(others[issue], 10);
}

TEST(Dropout, FusingHidesLessThanAMaximumOverPipesWould) {
  Attention problem{.q_len = 16384, .heads = 64, .head_dim = 128, .dtype = DataType::fp8};
  const double plain = predict({problem}, hopper()).estimate.seconds;
  problem.dropout = AttentionDropout::fused;
  const Estimate fused = predict({problem}, hopper()).estimate;
  const double rng = predict({Rng{.q_len = 16384, .heads = 64}}, hopper()).estimate.seconds;
  EXPECT_GT(fused.seconds, 1.2 * fused.busy[fused.busy.largest()]);
  EXPECT_GT(fused.seconds - plain, 0.6 * rng);
  problem.dropout = AttentionDropout::stored;
  EXPECT_NEAR(predict({problem}, hopper()).estimate.work[dram] - fused.work[dram],
              64.0 * 16384 * 16384 / 8, 0.02 * 64 * 16384 * 16384 / 8);
}

TEST(Dropout, TheOverlapsGainRisesPeaksAndFalls) {
  std::vector<DropoutComparison> results;
  std::vector<double> gains;
  for (Count seq_len = 2048; seq_len <= 262144; seq_len *= 2) {
    const DropoutComparison& result = results.emplace_back(predicted(llama_block(seq_len)));
    gains.push_back(result.seconds(DropoutWay::sequential) / result.seconds(DropoutWay::overlap));
    EXPECT_LT(result.seconds(DropoutWay::none),
              std::min(result.seconds(DropoutWay::fused), result.seconds(DropoutWay::overlap)));
  }
  const auto peak = std::ranges::max_element(gains);
  EXPECT_TRUE(std::is_sorted(gains.begin(), peak + 1));
  EXPECT_TRUE(std::is_sorted(peak, gains.end(), std::greater()));
  EXPECT_THAT(*peak, testing::AllOf(testing::Gt(1.1), testing::Lt(1.35)));
  EXPECT_EQ(recommendation(results[as_size(peak - gains.begin())]), "overlap");
  EXPECT_EQ(results.front().exposed_seconds, 0);
  EXPECT_GT(results.back().exposed_seconds, 0.5 * results.back().rng_seconds);
}

TEST(Dropout, WithNoRoomTheOverlapIsSequential) {
  DropoutRequest request = llama_block(16384);
  request.carve_out = 0;
  const DropoutComparison result = predicted(request);
  EXPECT_NEAR(result.seconds(DropoutWay::overlap) / result.seconds(DropoutWay::sequential), 1,
              1e-3);
  EXPECT_NEAR(result.exposed_seconds / result.rng_seconds, 1, 1e-2);
}

TEST(Dropout, ALargeMaskIsMadeInChunks) {
  DropoutRequest request = llama_block(16384);
  request.mask_memory = 6e8;
  const DropoutComparison result = predicted(request);
  EXPECT_EQ(result.mask_bytes, 64.0 * 16384 * 16384 / 8);
  EXPECT_EQ(result.chunks, 4);
  EXPECT_EQ(result.held_bytes, result.mask_bytes / 4);
  EXPECT_NEAR(result.seconds(DropoutWay::overlap) /
                  predicted(llama_block(16384)).seconds(DropoutWay::overlap),
              1, 0.04);
}

TEST(Dropout, ABatchIsSplitFirstAndChunksGiveTheOverlapNoEdge) {
  DropoutRequest request = llama_block(8192);
  request.run.batch = 1000;
  const DropoutComparison result = predicted(request);
  EXPECT_EQ(result.held_bytes, result.mask_bytes / real(result.chunks));
  EXPECT_EQ(1000 % result.chunks, 0);
  EXPECT_GT(result.seconds(DropoutWay::overlap), result.seconds(DropoutWay::none));
}

TEST(Dropout, BackwardDrawsAgainOrKeepsEveryMask) {
  DropoutRequest request = llama_block(8192);
  const DropoutComparison forward = predicted(request);
  request.training = true;
  EXPECT_NEAR(predicted(request).rng_seconds / forward.rng_seconds, 2, 1e-9);
  request.backward_mask = BackwardMask::reread;
  const DropoutComparison kept = predicted(request);
  EXPECT_NEAR(kept.rng_seconds / forward.rng_seconds, 1, 1e-9);
  EXPECT_EQ(kept.held_bytes, 80 * forward.mask_bytes);
  EXPECT_EQ(recommendation(kept), "fused");
}

}  // namespace
}  // namespace warpline
