// What every study has because it is declared: its row, sweep, page and place in `predict`.
#include "studies/study.hpp"

#include <map>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using nlohmann::json;
using testing::HasSubstr;

struct StudyCase {
  std::string study;
  Parameters parameters;
  double gpus = 1;
};

/// A quick case of each study. A kernel's is the example in its help.
std::vector<StudyCase> study_cases() {
  const std::map<std::string, std::pair<std::string, double>> flags_and_gpus{
      {"block", {"--hw h100 --model llama3-8b --seq-len 2048 --tp 4 --communicate", 4}},
      {"corun", {"--hw h100 --carve-out 1", 1}},
      {"dropout", {"--hw h100 --model llama3-8b --seq-len 4096 --tp 8", 8}},
      {"moe", {"--hw h100 --model mixtral-8x7b --gpus 8 --batch 64 --draws 4", 8}},
      {"serve",
       {"--hw h200 --model llama3-8b --tp 2 --dp 4 --input-len 512 --output-len 128 "
        "--concurrency 64",
        8}},
      {"train", {"--hw b200 --model llama3-8b --dtype fp8 --seq-len 2048 --tp 2 --dp 4", 8}}};
  std::vector<StudyCase> cases;
  for (const StudyInfo& info : studies()) {
    const auto [flags, gpus] = info.is_kernel
                                   ? std::pair(info.examples.front().substr(info.name.size()), 1.0)
                                   : flags_and_gpus.at(info.name);
    StudyCase& asked = cases.emplace_back(StudyCase{info.name, parameters_of(flags), gpus});
    if (info.name == "corun")
      asked.parameters.push_back({"operations", in_root("examples/graphs/overlap.csv")});
    for (const auto& [name, value] : asked.parameters) {
      if (name == "gpus") asked.gpus = std::stod(value);
    }
  }
  return cases;
}

/// The study's one row. The command of `block` or `corun` lists the operations in its place.
Result row_of(const StudyCase& asked) { return run("sweep " + asked.study, asked.parameters); }

double commands_time_us(const StudyCase& asked) {
  const Result result = run(asked.study, asked.parameters);
  if (!contains(result.columns(), "end_us")) return result.number("time_us");
  double end = 0;
  for (std::size_t row = 0; row < result.size(); ++row)
    end = std::max(end, result.number("end_us", row));
  return end;
}

TEST(EveryStudy, HasALimiterEnergyAndValidatedInEachRow) {
  Names limiters;
  for (const Limiter limiter : kEvery<Limiter>) limiters.push_back(name(limiter));
  for (const StudyCase& asked : study_cases()) {
    for (const Result& result : {run(asked.study, asked.parameters), row_of(asked)}) {
      ASSERT_GT(result.size(), 0U) << asked.study;
      for (std::size_t row = 0; row < result.size(); ++row) {
        EXPECT_TRUE(contains(limiters, result.text("limiter", row))) << asked.study;
        EXPECT_GT(result.number("energy_j", row), 0) << asked.study;
        EXPECT_TRUE(contains(Names{"true", "false"}, result.text("validated", row))) << asked.study;
      }
    }
  }
}

TEST(EveryStudy, ItsGpusDrawBetweenIdlePowerAndTheirLimit) {
  for (StudyCase asked : study_cases()) {
    // A short load may draw more than the limit.
    if (study_named(asked.study).has("sustained"))
      asked.parameters.push_back({"sustained", "true"});
    const Result row = row_of(asked);
    const PowerModel& power = shared_platform(row.text("hw"))->machine().power;
    const double seconds = asked.study == "serve" ? 1 / row.number("output_tokens_per_s")
                                                  : row.number("time_us") * 1e-6;
    const double watts = row.number("energy_j") / seconds / asked.gpus;
    EXPECT_GT(watts, power.idle_watts) << asked.study;
    EXPECT_LT(watts, 1.002 * power.limit_watts) << asked.study;
  }
}

TEST(EveryStudy, ItsSweepAgreesWithItsCommandOnChangedHardware) {
  for (StudyCase asked : study_cases()) {
    const double stock = commands_time_us(asked);
    asked.parameters.push_back({"set", "clock.max=1x,0.6x"});
    const Result swept = row_of(asked);
    ASSERT_EQ(swept.size(), 2U) << asked.study;
    EXPECT_EQ(swept.number("time_us", 0), stock) << asked.study;
    asked.parameters.back().value = "clock.max=0.6x";
    EXPECT_EQ(swept.number("time_us", 1), commands_time_us(asked)) << asked.study;
    EXPECT_GT(swept.number("time_us", 1), stock) << asked.study;
    EXPECT_EQ(swept.text("validated", 1), "false") << asked.study;
  }
}

TEST(EveryStudy, HasAPageWithAChartAndSoHasItsSweep) {
  for (StudyCase asked : study_cases()) {
    const auto expect_page = [&](const std::string& command) {
      const std::string page = render(run(command, asked.parameters), Rendering::html);
      for (const std::string& part : {"warpline " + command, std::string("<svg")})
        EXPECT_TRUE(page.find(part) != std::string::npos) << command << " lacks " << part;
    };
    expect_page("report " + asked.study);
    asked.parameters.push_back({"set", "dram.bandwidth=1x,2x"});
    expect_page("report sweep " + asked.study);
  }
}

TEST(EveryStudy, IsARowOfOneCsvWithAllTheOthers) {
  const std::vector<StudyCase> cases = study_cases();
  std::map<std::string, std::vector<std::string>> columns;
  for (std::size_t row = 0; row < cases.size(); ++row) {
    columns["op"].push_back(cases[row].study);
    for (const auto& [name, value] : cases[row].parameters) {
      columns[name].resize(cases.size());
      columns[name][row] = value;
    }
  }
  std::vector<std::string> lines(cases.size() + 1);
  for (const auto& [name, cells] : columns) {
    lines[0] += name + ',';
    for (std::size_t row = 0; row < cases.size(); ++row) lines[row + 1] += cells[row] + ',';
  }
  const Result predicted = run("predict", {{"file", "-"}}, join(lines, "\n"));
  ASSERT_EQ(predicted.size(), cases.size());
  EXPECT_EQ(join(predicted.warnings()), "");
  for (std::size_t row = 0; row < cases.size(); ++row) {
    const StudyInfo& info = study_named(cases[row].study);
    EXPECT_EQ(predicted.number("time_us", row), commands_time_us(cases[row])) << info.name;
    Columns results{"limiter", "energy_j", "validated"};
    if (!info.is_kernel) results.insert(results.end(), info.results.begin(), info.results.end());
    const Result own = row_of(cases[row]);
    for (const std::string& column : results)
      EXPECT_EQ(predicted.text(column, row), own.text(column)) << info.name << ' ' << column;
  }
}

TEST(EveryStudy, IsALineOfJsonWhoseLimitersAddUp) {
  std::string lines;
  for (const StudyCase& asked : study_cases()) {
    json line{{"op", asked.study}};
    for (const auto& [name, value] : asked.parameters) line[name] = value;
    lines += line.dump() + '\n';
  }
  const Outcome outcome = run_line("predict -", lines);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Names answers = split(trim(outcome.out), '\n');
  ASSERT_EQ(answers.size(), studies().size());
  for (std::size_t i = 0; const StudyCase& asked : study_cases()) {
    const json answer = json::parse(answers[i++]);
    const Result own = row_of(asked);
    const double time = answer["time_us"];
    EXPECT_NEAR(time / commands_time_us(asked), 1, 1e-6) << asked.study;
    EXPECT_EQ(answer["limiter"], own.text("limiter")) << asked.study;
    EXPECT_EQ(answer["energy_j"], own.number("energy_j")) << asked.study;
    EXPECT_EQ(answer["unused"].dump(), "[]") << asked.study;
    double sum = 0;
    for (const json& part : answer["attribution"]) sum += part["time_us"].get<double>();
    EXPECT_NEAR(sum / time, 1, 1e-6) << asked.study;
  }
}

TEST(StudyRows, ARelativeModelIsFoundBesideTheFile) {
  const Scratch scratch;
  const std::string toml = scratch.write(
      "cases/small.toml", "layers = 2\nhidden = 1024\nvocab = 8000\nheads = 8\nffn = 4096\n");
  (void)scratch.write("cases/checkpoint/config.json",
                      R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 1024,
                      "vocab_size": 8000, "num_attention_heads": 8, "intermediate_size": 4096})");
  const double step_ms =
      run("train", {{"hw", "h100"}, {"model", toml}, {"seq_len", "512"}}).number("step_ms");
  for (const char* model : {"small.toml", "checkpoint", "checkpoint/config.json"}) {
    const std::string csv =
        scratch.write("cases/a.csv", fmt::format("op,hw,model,seq_len\ntrain,h100,{},512", model));
    EXPECT_EQ(run_line("predict " + csv).number("step_ms"), step_ms) << model;
    const std::string lines = scratch.write(
        "cases/a.jsonl",
        json{{"op", "train"}, {"hw", "h100"}, {"model", model}, {"seq_len", 512}}.dump() + '\n');
    EXPECT_EQ(json::parse(run_line("predict " + lines).out)["step_ms"], step_ms) << model;
  }
}

TEST(StudyRows, ABadOneIsRefusedWithItsLine) {
  const std::string good = "op,hw,model,seq_len,tp\nblock,h100,llama3-8b,64,1\n";
  expect_refused(run_line("predict -", good + "train,h100,llama3-8b,64,3\n"), {"line 3", "tp '3'"});
  expect_refused(run_line("predict -", good + "trian,h100,llama3-8b,64,1\n"),
                 {"line 3", "did you mean 'train'"});
  expect_refused(run_line("predict -", good + "serve,h100,llama3-8b,,1\n"),
                 {"line 3", "input_len"});
}

Result served(const std::string& flags) {
  return run("serve", parameters_of(
                          "--hw h100 --model llama3-8b --input-len 512 --output-len 128 " + flags));
}

TEST(StudyEnergy, ServesIsThatOfOneOutputToken) {
  // With prefill elsewhere, a step gives each user a token. Its energy is that of 32 blocks, with
  // a tenth more at most for the head and for idling while the host works.
  const std::string as_block =
      " --prefill false --fuse-norms false --dependent-launch false --set "
      "recipes.engine.batching.step=0us";
  const Result serve = served("--concurrency 16" + as_block);
  const Result block =
      run("sweep block",
          parameters_of("--hw h100 --model llama3-8b --phase decode --batch 16 --seq-len 576"));
  EXPECT_NEAR(16 * serve.number("energy_j") / (32 * block.number("energy_j")), 1.06, 0.04);
  // Twice the replicas draw twice the power, for twice the tokens.
  EXPECT_EQ(served("--concurrency 32 --dp 2" + as_block).number("energy_j"),
            serve.number("energy_j"));
  EXPECT_GT(served("--concurrency 16").number("energy_j"), 1.1 * serve.number("energy_j"));
}

TEST(StudyLimiter, IsTheHostWhereTheEngineTakesMostOfAStep) {
  EXPECT_EQ(served("--concurrency 1").text("limiter"), "dram");
  EXPECT_EQ(served("--concurrency 1 --set recipes.engine.batching.step=20ms").text("limiter"),
            "host");
}

TEST(Price, GivesTheCostOfAMillionTokens) {
  // Four GPUs at 2.7 an hour cost 0.003 a second. With prefill elsewhere, a step gives 20 tokens.
  const Result serve = served("--tp 2 --dp 2 --concurrency 20 --prefill false --price 2.7");
  EXPECT_NEAR(
      serve.number("cost_per_million_tokens") / (0.003 * serve.number("tpot_ms") / 1e3 * 1e6 / 20),
      1, 1e-3);
  const std::string step = "--hw h100 --model llama3-8b --seq-len 1000 --batch 10 --tp 2 --dp 2";
  const Result train = run("train", parameters_of(step + " --price 2.7"));
  EXPECT_NEAR(
      train.number("cost_per_million_tokens") / (0.003 * train.number("step_ms") / 1e3 * 100), 1,
      1e-3);
  EXPECT_EQ(run("train", parameters_of(step)).text("cost_per_million_tokens"), "");
  EXPECT_EQ(served("--concurrency 1").text("cost_per_million_tokens"), "");
  EXPECT_EQ(error_key_of([] { served("--concurrency 1 --price -1"); }), "price");
}

TEST(KernelNotes, ServeSaysThatHopperWidensAnFp8LatentCache) {
  const std::string deepseek =
      "serve --model deepseek-v3 --tp 8 --input-len 8192 --output-len 1024 --concurrency 16 "
      "--draws 2 ";
  const std::string note = "the whole FP8 cache is first cast to BF16";
  const auto output = [&](const std::string& flags) {
    const Outcome outcome = run_line(deepseek + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  };
  EXPECT_THAT(output("--hw h200 --kv-dtype fp8"), HasSubstr(note));
  EXPECT_THAT(run_line(deepseek + "--hw h200 --kv-dtype fp8 --format csv").err, HasSubstr(note));
  for (const char* flags :
       {"--hw h200 --kv-dtype bf16", "--hw b200 --kv-dtype fp8",
        "--hw h200 --kv-dtype fp8 --set recipes.attention.fa3.widens_mla_cache=false"})
    EXPECT_THAT(output(flags), testing::Not(HasSubstr(note))) << flags;
}

TEST(KernelNotes, AModelSaysWhereTheUsualNvfp4LibraryIsSlowerThanCublas) {
  const std::string prefill = "--hw b200 --model llama3-70b --dtype nvfp4 --seq-len 8192";
  const Result usual = run("block", parameters_of(prefill));
  const Result cublas = run("block", parameters_of(prefill + " --gemm-impl cublas"));
  const std::string notes = join(usual.notes(), "\n");
  const std::vector<std::string> names = run_line("block --format csv " + prefill).column("name");
  const std::size_t down = place_of(names, "ffn down");
  const double slowdown = usual.number("time_us", down) / cublas.number("time_us", down);
  EXPECT_GT(slowdown, 1.2);
  EXPECT_THAT(notes, HasSubstr("ffn down"));
  EXPECT_THAT(notes, HasSubstr(fmt::format("takes {:.1f}x as long as cublas", slowdown)));
  EXPECT_EQ(join(cublas.notes()), "");

  const Outcome row = run_line("predict -",
                               "op,hw,model,dtype,input_len,output_len,concurrency\n"
                               "serve,b200,llama3-70b,nvfp4,8192,128,32\n");
  EXPECT_THAT(row.column("notes").at(0), HasSubstr("--gemm-impl cublas"));
}

TEST(KernelNotes, ASweepGivesEachOnceWithItsRow) {
  const std::string flags =
      "--hw h200 --model deepseek-v3 --phase decode --batch 64 --seq-len 8192:8291 --kv-dtype "
      "bf16,fp8";
  const std::vector<std::string> notes = run("sweep block", parameters_of(flags)).notes();
  const auto widens = [](const std::string& note) {
    return note.find("FP8 cache") != std::string::npos;
  };
  ASSERT_EQ(std::ranges::count_if(notes, widens), 1);
  const std::string note = *std::ranges::find_if(notes, widens);
  const Outcome swept = run_line("sweep block " + flags);
  EXPECT_EQ(swept.column("kv_dtype").at(std::stoul(note.substr(4)) - 1), "fp8") << note;
  EXPECT_THAT(swept.err, HasSubstr("note: " + note));
  EXPECT_THAT(run_line("sweep block --format table " + flags).out, HasSubstr("FP8 cache"));
  EXPECT_THAT(run_line("report sweep block " + flags).out, HasSubstr("FP8 cache"));
}

TEST(KernelNotes, TransfersCountOnlyWhereNothingHidesThem) {
  const auto step = [](const std::string& batch) {
    return run("train", parameters_of("--hw b200 --model llama3-8b --dp 16 " + batch));
  };
  const Result hidden = step("--seq-len 8192 --batch 32");
  EXPECT_LT(hidden.number("communication_ms"), 0.05 * hidden.number("step_ms"));
  EXPECT_THAT(join(hidden.notes()), testing::Not(HasSubstr("NVLink domains")));
  EXPECT_THAT(join(step("--seq-len 256").notes()), HasSubstr("NVLink domains"));
}

TEST(StudyInput, RoutedExpertsInFp32AreRefused) {
  const std::string moe = "moe --hw h100 --model mixtral-8x7b --gpus 8 --batch 8 --dtype ";
  expect_refused(run_line(moe + "fp32"), {"dtype", "fp32"});
  EXPECT_THAT(run_line("sweep " + moe + "bf16,fp32").column("error"),
              testing::ElementsAre("", HasSubstr("fp32")));
}

TEST(StudyInput, PredictNamesWhatNoRowTakes) {
  const std::string cases = "op,hw,model,seq_len,gpus\ntrain,h100,llama3-8b,1024,8\n";
  EXPECT_THAT(run_line("predict -", cases).err, HasSubstr("line 2: train takes no gpus"));
  EXPECT_EQ(run_line("predict - --tp 2", cases).status, 0);
  expect_refused(run_line("predict - --concurrency 4", cases), {"concurrency", "'4'"});
}

TEST(StudyInput, CorunTakesItsOperationsJoinedOrApart) {
  const std::string gemm = "gemm --m 64 --n 64 --k 64";
  const std::string rng = "rng --q-len 64 --heads 1";
  const Result apart = run("corun", {{"hw", "h100"}, {"operations", gemm}, {"operations", rng}});
  const Result joined = run("corun", {{"hw", "h100"}, {"operations", gemm + "; " + rng + ";"}});
  EXPECT_EQ(render(joined, Rendering::csv), render(apart, Rendering::csv));
}

TEST(KernelNotes, AKernelThatTakesLittleOfTheTimeIsLeftOut) {
  const auto notes = [](const std::string& context) {
    return join(
        run("block", parameters_of("--hw h200 --model deepseek-v3 --phase decode --batch 64 "
                                   "--kv-dtype fp8 --seq-len " +
                                   context))
            .notes());
  };
  EXPECT_THAT(notes("16384"), HasSubstr("FP8 cache"));
  EXPECT_THAT(notes("64"), testing::Not(HasSubstr("FP8 cache")));
}

}  // namespace
}  // namespace warpline
