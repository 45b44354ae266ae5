// The C++ interface of include/warpline, against the program.
#include <cmath>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "base/arithmetic.hpp"
#include "base/rows.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "warpline/warpline.hpp"

namespace warpline {
namespace {

using testing::HasSubstr;

constexpr const char* kGemmFlags = "--hw h100 --m 4096 --n 8192 --k 1024";
constexpr const char* kBlockFlags = "--hw h100 --model llama3-8b --seq-len 512";
/// More points than a sweep hands over at once.
constexpr const char* kGridFlags = "--hw h100 --m 1:5000 --n 64 --k 64";

Result run_flags(std::string_view command, std::string_view flags) {
  return run(command, parameters_of(flags));
}

TEST(Library, AResultHasTypedCells) {
  const Result result = run_flags("gemm", kGemmFlags);
  const auto cell = [&](std::string_view name) {
    return result.at(0, place_of(result.columns(), name));
  };
  ASSERT_EQ(result.size(), 1U);
  EXPECT_EQ(std::get<std::int64_t>(cell("m")), 4096);
  EXPECT_EQ(std::get<std::string_view>(cell("limiter")), result.text("limiter"));
  EXPECT_TRUE(std::get<bool>(cell("validated")));
  EXPECT_TRUE(std::holds_alternative<std::monostate>(cell("error")));
  EXPECT_EQ(std::get<double>(cell("time_us")),
            run_line(std::string("gemm --format csv ") + kGemmFlags).number("time_us"));
  EXPECT_NEAR(result.number("tflops") * result.number("time_us") * 1e6 / (2.0 * 4096 * 8192 * 1024),
              1, 1e-4);
  EXPECT_TRUE(std::isnan(result.number("limiter")));
  EXPECT_THAT(result.evidence(), HasSubstr("Measured error"));
  EXPECT_THROW((void)result.number("time_ms"), std::out_of_range);
  EXPECT_THROW((void)result.text("limiter", 1), std::out_of_range);
  EXPECT_THROW((void)result.at(0, result.columns().size()), std::out_of_range);
}

TEST(Library, RendersWhatTheProgramPrints) {
  for (const auto& [command, flags] : {std::pair("gemm", kGemmFlags),
                                       {"block", kBlockFlags},
                                       {"sweep gemm", "--hw h100,b200 --m 1:3 --n 64 --k 64"},
                                       {"hw list", ""}}) {
    const Result result = run_flags(command, flags);
    for (const auto& [rendering, format] : {std::pair(Rendering::table, "table"),
                                            {Rendering::csv, "csv"},
                                            {Rendering::json, "json"}}) {
      EXPECT_EQ(render(result, rendering),
                run_line(std::string(command) + ' ' + flags + " --format " + format).out)
          << command << " as " << format;
    }
  }
}

TEST(Library, RendersPagesAndTimelines) {
  const Result block = run_flags("block", kBlockFlags);
  EXPECT_THAT(render(block, Rendering::html), HasSubstr("ffn down"));
  EXPECT_THAT(render(block, Rendering::svg), HasSubstr("xmlns=\"http://www.w3.org/2000/svg\""));
  EXPECT_THAT(render(block, Rendering::trace), HasSubstr("traceEvents"));
  EXPECT_THAT(render(block, Rendering::graphviz), HasSubstr("digraph"));
  EXPECT_THAT(error_of([] { render(run_flags("gemm", kGemmFlags), Rendering::trace); }),
              HasSubstr("no timeline"));
  EXPECT_THAT(error_of([] { render(run("hw list", {}), Rendering::svg); }), HasSubstr("no chart"));
}

TEST(Library, KeepsWarningsAndFailuresApartFromTheRows) {
  const Result large = run_flags("gemm", "--hw h100 --m 262144 --n 262144 --k 64");
  EXPECT_THAT(join(large.warnings()), HasSubstr("dram.size"));
  const auto failures = [](const char* limit) {
    return run("validate", {{"files", "-"}, {"max_error", limit}},
               "op,hw,m,n,k,measured_us\ngemm,h100,64,64,64,1000\n")
        .failures()
        .size();
  };
  EXPECT_EQ(failures("10"), 1U);
  EXPECT_EQ(failures("100"), 0U);
}

TEST(Library, AChangeOfHardwareLastsForOneCall) {
  const auto time = [](const std::string& more) {
    return run_flags("gemm", kGemmFlags + more).number("time_us");
  };
  const double stock = time("");
  EXPECT_GT(time(" --set sm.count=0.5x --set tensor.rate=0.5x"), 2.5 * stock);
  EXPECT_GT(time(" --set recipes.gemm.cublas.setup=10x"), stock);
  EXPECT_EQ(time(""), stock);
}

TEST(Library, BadInputThrowsTheProgramsMessageWithTheKey) {
  const std::string gemm = std::string(kGemmFlags) + ' ';
  const std::string block = std::string(kBlockFlags) + ' ';
  const std::string serve = "--hw h100 --model llama3-8b --input-len 8 --output-len 8 ";
  const std::vector<std::array<std::string, 3>> commands_flags_and_keys{
      {"gemm", gemm + "--batch 0", "batch"},
      {"gemm", gemm + "--impl cublass", "impl"},
      {"gemm", gemm + "--dtype fp7", "dtype"},
      {"gemm", gemm + "--dtype nvfp4", "dtype"},
      {"gemm", "--hw h1000 --m 1 --n 1 --k 1", "hw"},
      {"gemm", "--m 1 --n 1 --k 1", "hw"},
      {"gemm", "--hw h100 --m 1 --n 1", "k"},
      {"block", block + "--tp 3", "tp"},
      {"block", block + "--layer 32", "layer"},
      {"block", block + "--ep 2", "ep"},
      {"block", block + "--kv-len 8", "kv_len"},
      {"block", "--hw h100 --model llama3-9b --seq-len 8", "model"},
      {"serve", serve, "concurrency"},
      {"train", block + "--batch 3 --dp 2", "batch"}};
  for (const auto& asked : commands_flags_and_keys) {
    const auto action = [&] { run_flags(asked[0], asked[1]); };
    EXPECT_EQ(error_key_of(action), asked[2]) << asked[1];
    expect_refused(run_line(asked[0] + ' ' + asked[1]), {error_of(action)});
  }
}

TEST(Library, AnUnknownNameGetsTheNearestKnownOne) {
  const auto misspelt = [] { run_flags("attention", "--hw h100 --head-dims 64"); };
  EXPECT_THAT(error_of(misspelt), HasSubstr("did you mean 'head_dim'"));
  EXPECT_EQ(error_key_of(misspelt), "head_dims");
  EXPECT_THAT(error_of([] { run("gemn", {}); }), HasSubstr("did you mean 'gemm'"));
  EXPECT_THAT(error_of([] { sweep("serv", {}, [](const Result&) {}); }),
              HasSubstr("did you mean 'serve'"));
  for (const char* command : {"", "hw", "sweep", "gemm gemm", "predict"})
    EXPECT_NE(error_of([&] { run(command, {}); }), "no error") << command;
}

TEST(Library, ASweepHandsOverItsRowsInOrderAndSomeAtATime) {
  std::vector<Result> chunks;
  sweep("gemm", parameters_of(std::string(kGridFlags) + " --jobs 3"),
        [&](const Result& rows) { chunks.push_back(rows); });
  EXPECT_GT(chunks.size(), 1U);
  const Result whole = run_flags("sweep gemm", kGridFlags);
  std::size_t point = 0;
  for (const Result& rows : chunks) {
    for (std::size_t row = 0; row < rows.size(); ++row, ++point) {
      ASSERT_EQ(rows.text("m", row), std::to_string(point + 1));
      ASSERT_EQ(rows.number("time_us", row), whole.number("time_us", point));
      ASSERT_EQ(rows.text("impl", row), "cublas");
    }
  }
  EXPECT_EQ(point, 5000U);
}

struct Stopped : std::exception {};

TEST(Library, ASinkThatThrowsEndsTheSweep) {
  int calls = 0;
  const auto sink = [&](const Result&) {
    ++calls;
    throw Stopped();
  };
  EXPECT_THROW(sweep("gemm", parameters_of(std::string(kGridFlags) + " --jobs 3"), sink), Stopped);
  EXPECT_EQ(calls, 1);
}

TEST(Library, AnInterruptCheckStopsLongRunsOnItsOwnThreadOnly) {
  {
    int polls = 0;
    const InterruptCheck check([&] {
      if (++polls % 20 == 0) throw Stopped();
    });
    EXPECT_THROW(run_flags("sweep gemm", std::string(kGridFlags) + " --jobs 1"), Stopped);
    EXPECT_THROW(run_flags("moe", "--hw h100 --model mixtral-8x7b --gpus 8 --batch 64"), Stopped);
    EXPECT_THROW(run_flags("train", kBlockFlags), Stopped);
    EXPECT_THROW(run_flags("search attention", "--hw b200 --q-len 4096 --heads 8 --head-dim 64"),
                 Stopped);
    std::thread([] { EXPECT_NO_THROW(run_flags("train", kBlockFlags)); }).join();
    EXPECT_EQ(polls, 4 * 20);
  }
  EXPECT_NO_THROW(run_flags("train", kBlockFlags));
}

TEST(Library, SeveralThreadsGetTheAnswersOfOne) {
  const auto answers = [] {
    std::string text;
    for (const char* gpu : {"a100", "h200", "b300"}) {
      const std::string flags = std::string(kBlockFlags) + " --hw " + gpu;
      for (const std::string& more : {flags, flags + " --set recipes.gemm.cublas.setup=2x"}) {
        for (const char* command : {"block", "train"})
          text += render(run_flags(command, more), Rendering::json);
      }
    }
    return text;
  };
  // The threads come first, so that they race to load the GPUs and their recipes.
  std::array<std::string, 4> found;
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (std::string& text : found) threads.emplace_back([&] { text = answers(); });
  }
  const std::string alone = answers();
  for (const std::string& text : found) EXPECT_TRUE(text == alone);
}

TEST(Library, ListsEachCommandWithTheFlagsOfItsHelp) {
  std::set<std::string> names;
  for (const CommandHelp& command : list_commands()) {
    EXPECT_TRUE(names.insert(command.name).second) << command.name;
    const std::string help = run_line(command.name + " --help").out;
    for (ParameterHelp parameter : command.parameters) {
      EXPECT_NE(parameter.help, "") << command.name << ' ' << parameter.name;
      if (parameter.positional) continue;
      std::ranges::replace(parameter.name, '_', '-');
      EXPECT_NE(help.find("--" + parameter.name), std::string::npos)
          << command.name << ' ' << parameter.name;
    }
  }
  for (const char* name :
       {"gemm", "serve", "sweep train", "report sweep moe", "hw show", "predict"})
    EXPECT_TRUE(names.contains(name)) << name;
  EXPECT_THAT(run_line("--version").out, HasSubstr(std::string(version())));
}

TEST(Library, DescribesEachParametersType) {
  using enum ParameterHelp::Type;
  const std::vector<CommandHelp> commands = list_commands();
  const auto parameter = [&](std::string_view command, std::string_view name) {
    const auto& all = std::ranges::find(commands, command, &CommandHelp::name)->parameters;
    return all.at(as_size(std::ranges::find(all, name, &ParameterHelp::name) - all.begin()));
  };
  EXPECT_EQ(parameter("gemm", "m").type, count);
  EXPECT_EQ(parameter("gemm", "quantize_input").type, flag);
  EXPECT_EQ(parameter("gemm", "group_m").type, list);
  EXPECT_EQ(parameter("serve", "max_tpot").type, quantity);
  EXPECT_EQ(join(parameter("block", "phase").choices), "prefill, decode, training");
  EXPECT_TRUE(parameter("gemm", "set").repeatable);
  EXPECT_TRUE(parameter("predict", "file").positional);
}

}  // namespace
}  // namespace warpline
