// Kernels with no operator, corrupt durations, and the replay of a whole step.
#include <cmath>
#include <sstream>

#include <gmock/gmock.h>

#include "sim/recorded_step.hpp"
#include "tests/support/traces.hpp"
#include "validation/import/profile_file.hpp"

namespace warpline::traced {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string product_inputs(int m) {
  return inputs(fmt::format("[{},256],[256,256]", m), "bf16;bf16");
}

/// A GEMM of m rows, and then a kernel of that name with no case.
std::string layer(int m, std::string_view next, int start) {
  return operator_call("aten::mm", product_inputs(m), {"gemm"}, start) +
         operator_call("other", "", {next}, start + 100);
}

/// The kernels of one launch of a graph.
std::string graph(const Names& names, int start) {
  std::string events = call("cudaGraphLaunch", start, start);
  for (int offset = 0; const std::string_view name : names)
    events += kernel(name, start, start + (offset += 10), 5, 9);
  return events;
}

TEST(TraceOrphans, AGraphsKernelsSayWhyTheyHaveNoCase) {
  const std::string text = of(event("cpu_op", "CompiledFunction", 90, 50, product_inputs(8)) +
                              graph({"gemm", "relu"}, 100));
  EXPECT_THAT(imported(text).column("op"), ElementsAre("", ""));
  expect_refused(run_line("predict -", text),
                 {"cudaGraphLaunch, which records no shapes", "a profile without CUDA graphs"});
}

/// An operator whose launch starts no kernel.
std::string captured(int m, int start) {
  return event("cpu_op", "aten::mm", start, 9, product_inputs(m)) +
         call("cudaLaunchKernel", start + 1, start + 1);
}

std::string capture(int first_m, int second_m, int start) {
  return call("cudaStreamBeginCapture", start, start) + captured(first_m, start + 10) +
         captured(second_m, start + 20) + call("cudaStreamEndCapture", start + 30, start + 30);
}

TEST(TraceOrphans, AGraphTakesTheCasesOfItsCapture) {
  const std::string launches = graph({"gemm", "gemm"}, 500) + graph({"gemm", "gemm"}, 600);
  const Outcome outcome = imported(of(capture(64, 128, 100) + launches));
  EXPECT_EQ(cells(outcome, "m launches case_from launches_per_call", 0), "64 2 capture -");
  EXPECT_EQ(cells(outcome, "m launches case_from", 1), "128 2 capture");
  // Either of two captures may be the graph's.
  EXPECT_THAT(imported(of(capture(64, 128, 100) + capture(8, 8, 200) + launches)).column("op"),
              ElementsAre(""));
}

TEST(TraceOrphans, TakeTheCaseOfTheirTwinsWhereThoseAgree) {
  const std::string layers = layer(64, "relu", 100) + layer(128, "norm", 300);
  const Outcome outcome = imported(of(layers + graph({"gemm", "norm"}, 900)));
  EXPECT_EQ(cells(outcome, "name m case_from operator", 4), "gemm 128 twins -");
  // The same kernel between other neighbours, or between the same ones with two shapes, is no twin.
  EXPECT_EQ(cells(imported(of(layer(64, "relu", 100) + graph({"gemm", "new"}, 900))), "name op", 2),
            "gemm -");
  EXPECT_EQ(cells(imported(of(layer(64, "relu", 100) + layer(128, "relu", 300) +
                              graph({"gemm", "relu"}, 900))),
                  "name op", 3),
            "gemm -");
}

TEST(TraceOrphans, AreOneCallWhereTheirTwinsAre) {
  const Outcome outcome =
      imported(of(kernel("sum", -1, 1, 5) + kernel("gemm", -1, 10, 5) + kernel("sum", -1, 20, 5) +
                  operator_call("aten::mm", product_inputs(64), {"gemm", "sum"})));
  EXPECT_EQ(cells(outcome, "name op", 0), "sum -");  // the trace starts within a call
  EXPECT_EQ(cells(outcome, "m launches launches_per_call case_from", 1), "64 2 2 twins");
}

TEST(TraceDurations, AKernelThatOutlastsLaterOnesOfItsStreamIsLeftOut) {
  const auto with_second = [](double duration, int stream) {
    return imported(of(kernel("k", 1, 1000, 180) + kernel("k", 2, 1200, duration, stream) +
                       kernel("k", 3, 1400, 180) + kernel("k", 4, 1600, 180)));
  };
  for (const double duration : {3e6, 700.0}) {
    EXPECT_EQ(cells(with_second(duration, 7), "launches measured_us"), "3 180");
    EXPECT_THAT(with_second(duration, 7).err, HasSubstr("corrupt duration"));
  }
  EXPECT_EQ(with_second(3e6, 8).err, "");  // it is on another stream
  EXPECT_EQ(with_second(250, 7).err, "");  // a dependent launch starts early
}

/// The step's microseconds, where the kernels that are named take the given ones.
double replayed_us(const std::string& events, const std::map<std::string, double>& changed = {}) {
  std::istringstream stream(of(events));
  Source source(stream);
  const Recording recording = read_torch_trace(source, true);
  std::vector<std::optional<KernelCost>> costs;
  for (const KernelGroup& group : recording.groups) {
    costs.emplace_back();
    if (changed.contains(group.name)) costs.back() = KernelCost{changed.at(group.name) * 1e-6};
  }
  return std::round(schedule(*recording.step, costs).seconds * 1e9) / 1e3;
}

/// A launch of 1 us at `launch`, which is its correlation too, and its kernel.
std::string launched(std::string_view name, int launch, double start, double duration,
                     int stream = 7) {
  return call("cudaLaunchKernel", launch, launch) + kernel(name, launch, start, duration, stream);
}

TEST(TraceStep, KernelsFollowTheirStreamAndTheirLaunch) {
  // Launches take 2 us to arrive, and gaps are 1 us.
  const std::string events =
      launched("a", 0, 3, 100) + launched("b", 50, 104, 100) + launched("c", 60, 205, 10);
  EXPECT_EQ(replayed_us(events), 215);
  EXPECT_EQ(replayed_us(events, {{"a", 300}}), 415);
  EXPECT_EQ(replayed_us(events, {{"a", 1}}), 53 + 100 + 1 + 10);  // b waits for the host
}

TEST(TraceStep, TheHostGoesOnWhenWhatItWaitsForEnds) {
  for (const char* wait :
       {"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize"}) {
    const std::string events =
        launched("a", 0, 1, 100) + call(wait, 10, 10, 95) + launched("b", 200, 201, 10);
    EXPECT_EQ(replayed_us(events), 211) << wait;
    EXPECT_EQ(replayed_us(events, {{"a", 50}}), 161) << wait;
    EXPECT_EQ(replayed_us(events, {{"a", 1}}), 211 - 91) << wait;  // it waited for 91 us
  }
  // A wait that did not hold the host up does so on a slower GPU.
  EXPECT_EQ(replayed_us(launched("a", 0, 1, 5) + call("cudaDeviceSynchronize", 10, 10) +
                            launched("b", 200, 201, 10),
                        {{"a", 109}}),
            311);
}

TEST(TraceStep, ACopyToTheHostBlocksIt) {
  const std::string events =
      launched("a", 0, 1, 100) + call("cudaMemcpyAsync", 10, 10, 100) +
      event("gpu_memcpy", "Memcpy DtoH", 101, 5, R"("correlation":10,"stream":7)") +
      launched("b", 200, 201, 10);
  EXPECT_EQ(replayed_us(events), 211);
  EXPECT_EQ(replayed_us(events, {{"a", 50}}), 161);
}

TEST(TraceStep, AWaitOfAnotherThreadDoesNotHoldTheHostUp) {
  const std::string events = launched("a", 0, 1, 100) + call("cudaEventSynchronize", 10, 10, 95) +
                             launched("b", 50, 51, 10, 8);
  EXPECT_EQ(replayed_us(events + launched("c", 200, 201, 10, 8), {{"a", 150}}), 211);
}

TEST(TraceStep, AStreamWaitsForAnothersEvent) {
  // b did not have to wait in the trace, and d is on a stream that it does not wait for.
  const std::string events = launched("a", 0, 1, 10) + launched("d", 2, 3, 10, 9) +
                             call("cudaEventRecord", 20, 20) + call("cudaStreamWaitEvent", 30, 30) +
                             launched("b", 40, 41, 100, 8);
  const std::string record = event(
      "cuda_sync", "Stream Wait Event", 30, 1,
      R"("correlation":30,"stream":8,"wait_on_stream":7,"wait_on_cuda_event_record_corr_id":20)");
  EXPECT_EQ(replayed_us(events + record, {{"a", 99}}), 200);
  EXPECT_EQ(replayed_us(events + record, {{"d", 97}}), 141);
  EXPECT_EQ(replayed_us(events, {{"a", 99}}), 200);  // the call alone shows that it waits
}

TEST(TraceStep, WorkThatStartsAsOtherWorkEndsWaitedForIt) {
  const std::string events = launched("a", 0, 1, 100) + launched("b", 10, 102, 100, 8);
  EXPECT_EQ(replayed_us(events), 202);
  EXPECT_EQ(replayed_us(events, {{"a", 30}}), 132);
  // A delay that nothing explains is kept, and is named.
  const Outcome stalled = run_line("predict - --measured-times", of(launched("a", 0, 501, 100)));
  EXPECT_NEAR(stalled.number("stall_us"), 500, 1e-3);
  EXPECT_NEAR(stalled.number("time_us"), 601, 1e-3);
}

TEST(TraceStep, ALaunchThatWaitsForAFullQueueIsNotTheHostsWork) {
  // Kernels take 100 us and launches 1 us, until 300 are queued. Then each waits for a kernel's
  // end.
  std::string events;
  for (int i = 0; i < 1000; ++i) {
    const double start = i < 300 ? i / 8.0 : std::max(100.0 * (i - 300) + 3, 38.0);
    const double end = i < 300 ? start + 0.125 : 100.0 * (i - 299) + 2;
    events += call("cudaLaunchKernel", i, start, end - start) + kernel("k", i, 1 + 100.0 * i, 100);
  }
  EXPECT_NEAR(replayed_us(events), 100'001, 1);
  EXPECT_NEAR(replayed_us(events, {{"k", 10}}), 10'001, 1);
}

TEST(TraceStep, ADependentLaunchsOverlapCountsOnce) {
  EXPECT_EQ(replayed_us(launched("a", 0, 1, 100) + launched("b", 10, 81, 120)), 201);
}

TEST(RecordedStep, StreamsTakeTurnsOnAResource) {
  const RecordedStep step{.entries = {{.stream = 0, .group = 0}, {.stream = 1, .group = 1}},
                          .streams = 2};
  const auto beside = [&](Resource resource) {
    return schedule(step,
                    std::vector<std::optional<KernelCost>>{KernelCost{10, {{Resource::dram, 9}}},
                                                           KernelCost{10, {{resource, 8}}}})
        .seconds;
  };
  EXPECT_EQ(beside(Resource::dram), 17);
  EXPECT_EQ(beside(Resource::tensor), 10);
}

TEST(TraceStep, IsInEveryFormOfAnswer) {
  const std::string text = of(layer(4096, "unknown", 100));
  const Outcome rows = run_line("predict - --hw b200", text);
  EXPECT_THAT(rows.column("op"), ElementsAre("gemm", ""));  // with no row of totals
  EXPECT_THAT(rows.err, testing::AllOf(HasSubstr("it takes 190 us on b200"),
                                       HasSubstr("The host is the limit")));
  EXPECT_THAT(run_line("predict - --format table", text).out, HasSubstr("wall time is 190 us"));
  const Outcome step = run_line("predict - --hw b200 --step", text);
  EXPECT_EQ(cells(step, "hw measured_us time_us limiter host_us"), "b200 190 190 host 190");
  EXPECT_NEAR(step.number("gpu_us"), rows.number("time_us") + 5, 1e-3);
  EXPECT_NEAR(step.number("kept_pct"), 500 / step.number("gpu_us"), 1e-2);
  EXPECT_THAT(run_line("predict - --step --format json", text).out, HasSubstr("\"host_us\""));
  EXPECT_THAT(run_line("report predict - --hw h100,b200 -o -", text).out,
              HasSubstr("The step: b200"));
  expect_refused(run_line("predict - --step", imported(text).out), {"need a PyTorch trace"});
}

}  // namespace
}  // namespace warpline::traced
