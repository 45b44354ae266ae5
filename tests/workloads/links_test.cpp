// GPUs without NVLink, and groups that do not fill their domains.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/collective/operation.hpp"
#include "workloads/kernels/collective/recipe.hpp"

namespace warpline {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr Count kGibibyte = 1 << 30;

Platform changed_gpu(std::string_view gpu, std::string_view key, const Value& value) {
  Platform platform = *shared_platform(gpu);
  platform.set(platform.key(key), value);
  return platform;
}

Prediction large(CollectiveKind kind, Count gpus, const Platform& platform) {
  return predict({Collective{kind, gpus, kGibibyte}}, platform);
}

TEST(Pcie, CarriesARingAtItsOwnRate) {
  // 2 x 3/4 GiB leave each L40S at 80% of 32 GB/s.
  const auto [lowered, estimate] = large(CollectiveKind::all_reduce, 4, *shared_platform("l40s"));
  EXPECT_DOUBLE_EQ(estimate.work[Resource::pcie], 1.5 * kGibibyte);
  EXPECT_EQ(estimate.work[Resource::nvlink], 0);
  EXPECT_NEAR(estimate.seconds / (1.5 * kGibibyte / 25.6e9), 1.02, 0.02);
  EXPECT_EQ(name(estimate.limiter()), "pcie");
  EXPECT_DOUBLE_EQ(lowered.roofline.seconds(), 1.5 * kGibibyte / 32e9);
  EXPECT_FALSE(lowered.plain);
}

TEST(Pcie, AlsoCarriesWhatGoesToTheNetwork) {
  const Demand work = large(CollectiveKind::all_to_all, 16, *shared_platform("l40s")).estimate.work;
  EXPECT_DOUBLE_EQ(work[Resource::pcie], 15.0 / 16 * kGibibyte);
  EXPECT_DOUBLE_EQ(work[Resource::network], 8.0 / 16 * kGibibyte);
}

TEST(Pcie, HasNoReductionInASwitch) {
  const Platform platform = changed_gpu("h100", "nvlink.bandwidth", 0.0);
  EXPECT_DOUBLE_EQ(large(CollectiveKind::all_reduce, 8, platform).estimate.work[Resource::pcie],
                   14.0 / 8 * kGibibyte);
  const Collective in_switch{CollectiveKind::all_reduce, 8, 64, {Algorithm::in_switch}};
  EXPECT_THAT(error_of([&] { predict({in_switch}, platform); }), HasSubstr("needs NVLink"));
}

TEST(Pcie, AnEngineRunsItsOwnKernelOnlyBetweenTwoGpus) {
  const Platform& platform = *shared_platform("l40s");
  EXPECT_EQ(as_engine_runs({CollectiveKind::all_reduce, 2, 4096}, platform).impl, "low_latency");
  EXPECT_EQ(as_engine_runs({CollectiveKind::all_reduce, 4, 4096}, platform).impl, "");
}

TEST(Pcie, CarriesAnExchange) {
  const Exchange exchange{ExchangePhase::combine, 2, 0, 1024, 1, 2, DataType::bf16, {5, 30, 10, 0}};
  const Estimate estimate = predict({exchange}, *shared_platform("l40s")).estimate;
  EXPECT_DOUBLE_EQ(estimate.work[Resource::pcie], 30 * (2048 + 16));
}

TEST(Pcie, WhereItIsNotDescribedTheNetworkTakesEverything) {
  const Platform platform = changed_gpu("l40s", "pcie.bandwidth", 0.0);
  const auto [lowered, estimate] = large(CollectiveKind::all_gather, 4, platform);
  EXPECT_GE(estimate.work[Resource::network], 0.75 * kGibibyte);
  EXPECT_EQ(estimate.work[Resource::pcie], 0);
  EXPECT_DOUBLE_EQ(lowered.roofline.seconds(), 0.75 * kGibibyte / 25e9);
  EXPECT_THAT(topology_notes(4, platform), Contains(HasSubstr("every transfer takes the network")));
}

TEST(Domains, DifferByOneGpuAtMost) {
  check_property([] {
    const Count most = any_in(1, 80);
    const Topology topology(any_in(1, 300), {.domain = most});
    Counts sizes(as_size(topology.domains));
    for (Count gpu = 0; gpu < topology.gpus; ++gpu) {
      const Count domain = topology.domain_of(gpu);
      RC_ASSERT(gpu == topology.first_of(domain) + sizes.at(as_size(domain))++);
    }
    RC_ASSERT(topology.domains == ceil_div(topology.gpus, most));
    RC_ASSERT(std::ranges::max(sizes) == topology.local);
    RC_ASSERT(std::ranges::min(sizes) == topology.fewest());
    RC_ASSERT(topology.local - topology.fewest() <= 1);
  });
}

TEST(Domains, LeaveNoGpuAlone) {
  const auto seconds = [](Count gpus, const Platform& platform) {
    return large(CollectiveKind::all_reduce, gpus, platform).estimate.seconds;
  };
  Platform nines = changed_gpu("h100", "nvlink.domain", Count{9});
  nines.set(nines.key("kernels.tuning"), static_cast<Count>(Tuning::library));
  EXPECT_DOUBLE_EQ(seconds(64, nines), seconds(64, hopper()));
  // Five network links in place of six.
  EXPECT_LT(seconds(17, hopper()), 1.25 * seconds(18, hopper()));
  EXPECT_THAT(topology_notes(17, hopper()), Contains(HasSubstr("2 of 6 GPUs and 1 of 5")));
}

TEST(Domains, ALargerOneIsNeverSlower) {
  std::vector<Platform> growing;
  for (const Count domain : {8, 9, 12, 16, 24, 72})
    growing.push_back(changed_gpu("b200", "nvlink.domain", domain));
  for (const CollectiveKind kind : {CollectiveKind::all_reduce, CollectiveKind::all_to_all}) {
    for (const Count gpus : {9, 17, 64, 256}) {
      for (Count bytes = 2000; bytes < kGibibyte; bytes *= 15) {
        double least = std::numeric_limits<double>::infinity();
        for (const Platform& platform : growing) {
          const double seconds =
              predict({Collective{kind, gpus, bytes}}, platform).estimate.seconds;
          EXPECT_LE(seconds, 1.01 * least) << gpus << " GPUs, " << bytes << " B";
          least = std::min(least, seconds);
        }
      }
    }
  }
}

TEST(SendAndReceive, ShortMessagesCarryFlagsAndLongOnesSpreadOverChannels) {
  const auto mapping = [](Count bytes_for_a_peer) {
    const Collective problem{CollectiveKind::all_to_all, 4, 4 * bytes_for_a_peer};
    return std::get<CollectiveMapping>(predict({problem}, hopper()).lowered.mapping);
  };
  EXPECT_EQ(mapping(16384).protocol, Protocol::ll);
  EXPECT_EQ(mapping(16385).protocol, Protocol::simple);
  EXPECT_EQ(mapping(65536).channels, 4);
  EXPECT_EQ(mapping(65537).channels, 8);
  EXPECT_EQ(mapping(kGibibyte).channels, 32);
}

TEST(Ring, GatheringStoresTwiceAndSoIsSlowerThanSumming) {
  const auto seconds = [](CollectiveKind kind) {
    return predict({Collective{kind, 8, 65536}}, hopper()).estimate.seconds;
  };
  // In each of 7 steps, a channel keeps 4 KiB beside the 8 KiB that it sends with their flags.
  const double rate = hopper().recipe_named<CollectiveRecipe>("nccl").of(Protocol::ll).rate;
  EXPECT_NEAR(seconds(CollectiveKind::all_gather) - seconds(CollectiveKind::reduce_scatter),
              7 * 2048 / rate / 1.98e9, 0.1e-6);
}

}  // namespace
}  // namespace warpline
