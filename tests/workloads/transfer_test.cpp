// Links, collectives and the exchange.
#include <gmock/gmock.h>

#include "base/random.hpp"
#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/collective/operation.hpp"
#include "workloads/kernels/collective/recipe.hpp"
#include "workloads/kernels/exchange/recipe.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {
namespace {

using enum CollectiveKind;
using testing::HasSubstr;

constexpr Count kMebibyte = 1 << 20;

Demand demand(const Collective& problem, const std::string& impl = "") {
  return predict({problem, "", impl}, hopper()).estimate.work * (1 / real(problem.bytes));
}

CollectiveMapping chosen(const Collective& problem, const Platform& platform = hopper()) {
  return std::get<CollectiveMapping>(predict({problem}, platform).lowered.mapping);
}

TEST(Links, TheBusiestDirectionOfTheBusiestGpuCounts) {
  const Counts traffic{9, 1, 2, 0,  //
                       0, 0, 5, 0,  //
                       0, 0, 0, 3,  //
                       1, 0, 4, 0};
  const LinkLoad two_nodes = busiest_links(traffic, Topology(4, {.domain = 2}));
  EXPECT_EQ(two_nodes.nvlink, 4);
  EXPECT_EQ(two_nodes.network, 7);  // into GPU 2
  EXPECT_EQ(two_nodes.sent, 12);
  EXPECT_EQ(two_nodes.received, 11);
  const LinkLoad one_node = busiest_links(traffic, Topology(4, {.domain = 8}));
  EXPECT_EQ(one_node.nvlink, 11);
  EXPECT_EQ(one_node.network, 0);
}

TEST(Links, TheUnluckiestReceiverIsAsSampledMatricesHaveIt) {
  constexpr int kMatrices = 200;
  for (const auto& [gpus, messages] : {std::pair<Count, Count>{16, 64}, {32, 512}, {64, 32}}) {
    const Topology topology(gpus, {.domain = 8});
    Random random(1);
    double mean = 0;
    for (int matrix = 0; matrix < kMatrices; ++matrix) {
      Counts traffic(as_size(gpus * gpus));
      for (Count i = 0; i < gpus * messages; ++i)
        ++traffic[as_size(i / messages * gpus + random.below(gpus))];
      mean += busiest_links(traffic, topology).network / kMatrices;
    }
    EXPECT_NEAR(random_links(real(messages), topology).network / mean, 1, 0.04) << gpus;
  }
}

TEST(Collective, EachAlgorithmSendsWhatItsPathSays) {
  const auto sent = [](CollectiveKind kind, Count gpus, Algorithm algorithm, Protocol protocol) {
    return demand({kind, gpus, 4096 * kMebibyte, {algorithm, protocol}});
  };
  constexpr auto kSimple = Protocol::simple;
  EXPECT_NEAR(sent(all_reduce, 8, Algorithm::ring, kSimple)[Resource::nvlink], 14.0 / 8, 1e-9);
  EXPECT_NEAR(sent(all_gather, 8, Algorithm::ring, kSimple)[Resource::nvlink], 7.0 / 8, 1e-9);
  EXPECT_NEAR(sent(reduce_scatter, 4, Algorithm::ring, Protocol::ll)[Resource::nvlink], 1.5, 1e-9);
  EXPECT_NEAR(sent(all_reduce, 8, Algorithm::in_switch, kSimple)[Resource::nvlink], 9.0 / 8 / 0.85,
              0.01);
  EXPECT_EQ(sent(all_reduce, 8, Algorithm::ring, kSimple)[Resource::network], 0);
  // Eight network links share what a ring takes into their domain.
  EXPECT_NEAR(sent(all_gather, 16, Algorithm::ring, kSimple)[Resource::network], 15.0 / 16 / 8,
              1e-9);
  EXPECT_NEAR(sent(all_reduce, 32, Algorithm::tree, kSimple)[Resource::network], 2.0 / 8, 0.01);
  const Demand pairs = sent(all_to_all, 16, Algorithm::pairwise, kSimple);
  EXPECT_NEAR(pairs[Resource::nvlink], 7.0 / 16, 1e-9);
  EXPECT_NEAR(pairs[Resource::network], 8.0 / 16, 1e-9);
  const double cost = hopper().recipe_named<CollectiveRecipe>("low_latency").direct_link_cost;
  EXPECT_NEAR(demand({all_reduce, 8, 4096}, "low_latency")[Resource::nvlink], 7 * cost, 1e-9);
  EXPECT_NEAR(demand({all_reduce, 8, kMebibyte}, "low_latency")[Resource::nvlink], 14.0 / 8 * cost,
              1e-9);
}

TEST(Collective, FollowsNcclsTable) {
  // Two GPUs: 6.6 + 2 x 0.6 + S / 141 meets 8.4 + 2 x 3.4 + S / 371 at 1.68 MB.
  EXPECT_EQ(chosen({all_reduce, 2, 1'600'000}).protocol, Protocol::ll);
  EXPECT_EQ(chosen({all_reduce, 2, 1'750'000}).protocol, Protocol::simple);
  EXPECT_EQ(chosen({all_reduce, 4, 512 * kMebibyte}).algorithm, Algorithm::ring);
  EXPECT_EQ(chosen({all_reduce, 8, 512 * kMebibyte}).algorithm, Algorithm::in_switch);
  EXPECT_EQ(chosen({all_reduce, 8, 512 * kMebibyte}, Platform("a100")).algorithm, Algorithm::ring);
  EXPECT_EQ(chosen({all_reduce, 64, 1024}).algorithm, Algorithm::tree);
}

TEST(Collective, AnEngineTakesItsOwnKernelWhereThatIsFasterAndCanRun) {
  EXPECT_EQ(as_engine_runs({all_reduce, 8, 65536}, hopper()).impl, "low_latency");
  EXPECT_EQ(as_engine_runs({all_reduce, 8, 512 * kMebibyte}, hopper()).impl, "");
  EXPECT_EQ(as_engine_runs({all_reduce, 16, 65536}, hopper()).impl, "");
}

TEST(Collective, SaysWhyItCannotRun) {
  EXPECT_THAT(error_of([] {
                demand({all_reduce, 16, 64}, "low_latency");
              }),
              HasSubstr("needs all GPUs in one nvlink.domain"));
  EXPECT_THAT(error_of([] {
                chosen({all_reduce, 8, 64, {Algorithm::in_switch}}, Platform("a100"));
              }),
              HasSubstr("nvlink.switch_share"));
  EXPECT_THAT(error_of([] {
                chosen({all_reduce, 8, 64, {Algorithm::in_switch, Protocol::ll}});
              }),
              HasSubstr("has no protocol 'll'"));
  EXPECT_THAT(error_of([] {
                chosen({all_gather, 8, 64, {Algorithm::tree}});
              }),
              HasSubstr("needs kind all_reduce"));
  EXPECT_THAT(error_of([] { chosen({all_gather, 8}); }), HasSubstr("bytes is missing"));
}

TEST(Transfers, NeverBeatTheirLinksAndAreNeverSlowedByFasterOnes) {
  check_property([] {
    const Platform& platform = any_platform();
    const Count gpus = any_size(7);
    const Case item =
        one_in(2) ? Case{Collective{static_cast<CollectiveKind>(any_in(0, 4)), gpus, any_size(34)}}
                  : Case{Exchange{static_cast<ExchangePhase>(any_in(0, 2)), gpus, any_size(12),
                                  any_size(14), any_size(3), 256}};
    const auto [lowered, estimate] = predict(item, platform);
    RC_ASSERT(estimate.seconds >= lowered.roofline.seconds());
    double parts = 0;
    for (const BreakdownItem& part :
         breakdown(lowered.kernels, lowered.main, lowered.roofline, platform.machine(), item.run))
      parts += part.seconds;
    RC_ASSERT(close(parts, estimate.seconds));
    Machine faster = platform.machine();
    faster.cost[one_in(2) ? Resource::nvlink : Resource::network] /= 2;
    RC_ASSERT(solve(lowered.kernels, faster).seconds <= estimate.seconds * (1 + 1e-9));
  });
}

TEST(Exchange, AHotReceiverSetsTheTime) {
  const auto exchange = [](const Counts& traffic) {
    return predict(
               {Exchange{ExchangePhase::dispatch, 2, 0, 1024, 1, 2, DataType::fp8_block, traffic}},
               hopper())
        .estimate;
  };
  const auto& recipe = hopper().recipe_named<ExchangeRecipe>("deepep_ll");
  // 1024 elements, 8 scales and a header.
  EXPECT_DOUBLE_EQ(exchange({50, 300, 100, 0}).work[Resource::nvlink],
                   300 * (1024 + 8 * 4 + 16) * recipe.dispatch.nvlink_cost);
  EXPECT_GT(exchange({0, 80000, 0, 0}).seconds, 1.7 * exchange({0, 40000, 40000, 0}).seconds);
  EXPECT_THAT(error_of([&] {
                exchange({1, 2, 3});
              }),
              HasSubstr("lists 3 counts, and gpus '2' need 4"));
}

TEST(Transfers, OverlapWithProductsAndShareTheirLinks) {
  const Case transfer{Collective{all_reduce, 8, 256 * kMebibyte}};
  const auto beside = [&](const Case& other) {
    const Timeline timeline =
        predict({{"transfer", transfer}, {"other", other, {}, 1}}, hopper(), {}).timeline;
    return timeline.seconds / (timeline.tasks[0].alone.seconds + timeline.tasks[1].alone.seconds);
  };
  EXPECT_LT(beside({Gemm{8192, 8192, 8192}}), 0.8);
  EXPECT_GT(beside(transfer), 0.95);
}

}  // namespace
}  // namespace warpline
