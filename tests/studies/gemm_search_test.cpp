#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/app.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::UnorderedElementsAre;

Outcome as_csv(const std::string& words) { return run_line(words + " --format csv"); }

std::vector<double> times_of(const Outcome& outcome) {
  std::vector<double> times;
  for (const std::string& cell : outcome.column("time_us")) {
    if (!cell.empty()) times.push_back(std::stod(cell));
  }
  return times;
}

TEST(GemmSearch, ListsMappingsFastestFirstAndEachCanBeRunAgain) {
  for (const std::string flags :
       {"--hw a100 --m 1000 --n 4096 --k 4096", "--hw h100 --m 512 --n 7168 --k 16384",
        "--hw h100 --m 64 --n 7168 --k 2048 --dtype fp8_block --quantize-input",
        "--hw h100 --m 8192 --n 50257 --k 768",
        "--hw h100 --m 16 --n 8192 --k 8192 --weight-dtype int4",
        "--hw l40s --m 2 --n 4096 --k 4096 --dtype int8 --impl trtllm",
        "--hw b200 --m 4096 --n 4096 --k 4096 --dtype nvfp4",
        "--hw b200 --m 300 --n 1024 --k 8192 --batch 3 --set sm.count=200"}) {
    SCOPED_TRACE(flags);
    const Outcome found = as_csv("search gemm --top 5 " + flags);
    const std::vector<double> times = times_of(found);
    ASSERT_EQ(times.size(), 5) << found.err;
    EXPECT_TRUE(std::ranges::is_sorted(times));
    EXPECT_LE(times.front(), as_csv("gemm " + flags).number("time_us"));
    const Outcome again = run_line("predict -", found.out);
    EXPECT_EQ(again.column("time_us"), found.column("time_us")) << again.err;
    EXPECT_EQ(again.column("limiter"), found.column("limiter"));
  }
}

TEST(GemmSearch, IsNoWorseThanAWholeGrid) {
  for (const std::string shape : {"--hw h100 --m 640 --n 3584 --k 8192",
                                  "--hw b200 --m 4096 --n 8192 --k 8192 --sustained"}) {
    const Outcome grid =
        run_line("sweep gemm " + shape +
                 " --tile-m 64:256:+32 --tile-n 64:256:+64 --tile-k 64 --cluster-m 1,2 "
                 "--cluster-n 1,2 --split-k 1,2 --stream-k false,true");
    EXPECT_LE(as_csv("search gemm " + shape).number("time_us"), std::ranges::min(times_of(grid)));
  }
}

TEST(GemmSearch, TakesStreamKForATileThatLeavesAWaveNearlyEmpty) {
  const Outcome found = as_csv(
      "search gemm --hw h100 --m 1536 --n 1536 --k 16384 --tile-m 128 --tile-n 128 --split-k 1");
  EXPECT_EQ(found.column("stream_k").front(), "true");
  EXPECT_THAT(found.column("tile_m"), Each("128"));
}

TEST(GemmSearch, ShowsEachValueThatIsListed) {
  const Outcome found = as_csv(
      "search gemm --hw a100 --m 4096 --n 4096 --k 4096 --tile-m 128 --tile-n 128 --tile-k 64 "
      "--split-k 1 --stream-k false --stages 2,3,64");
  EXPECT_THAT(found.column("stages"), UnorderedElementsAre("2", "3"));  // 64 do not fit
}

TEST(GemmSearch, ScoresASetOfShapesByItsGeometricMean) {
  const std::string flags =
      " --hw h100 --m 256,4096 --n 4096 --k 4096 --tile-m 128 --tile-n 128 --tile-k 64 "
      "--cluster-m 1 --cluster-n 1 --stages 4 --split-k 1 --stream-k false";
  const std::vector<double> each = times_of(run_line("sweep gemm" + flags));
  EXPECT_NEAR(as_csv("search gemm" + flags).number("time_us") / std::sqrt(each[0] * each[1]), 1,
              1e-4);
}

TEST(GemmSearch, ItsStepsLeadFromTheRecipeToTheBest) {
  const std::string shape = "--hw h100 --m 200 --n 1536 --k 16384 --dtype fp8";
  const std::vector<double> steps = times_of(as_csv("search gemm --lineage " + shape));
  ASSERT_GT(steps.size(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(steps, std::greater()));
  EXPECT_EQ(steps.front(), as_csv("gemm " + shape).number("time_us"));
  EXPECT_EQ(steps.back(), as_csv("search gemm " + shape).number("time_us"));
}

TEST(GemmSearch, RefusesWhatCannotBeSearched) {
  const std::string search = "search gemm --hw h100 --m 4096 --n 4096 ";
  expect_refused(run_line(search), {"k"});
  expect_refused(run_line(search + "--k 64 --tile-m 512 --tile-n 512"), {"no mapping fits", "512"});
  expect_refused(run_line(search + "--k 4096 --stream-k --split-k 2"), {"stream_k", "split_k"});
  expect_refused(run_line(search + "--k 64 --tile-m 1:64 --tile-n 1:64 --tile-k 1:64"),
                 {"at most"});
  expect_refused(run_line("search gemm --cases -", "op,hw,m,n,k,tile_m\ngemm,h100,8,8,8,64\n"),
                 {"may not set the mapping"});
}

}  // namespace
}  // namespace warpline
