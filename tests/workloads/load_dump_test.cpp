// SGLang's and vLLM's dumps as loads. dumps_test.py tries the other ways of writing them.
#include <fstream>

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/random.hpp"
#include "tests/support/files.hpp"
#include "workloads/numerics/stored_array.hpp"
#include "workloads/routing/load_file.hpp"
#include "workloads/routing/pickle.hpp"

namespace warpline {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kSglangDump = "sglang-dump/expert_distribution_recorder_1.pt";
constexpr std::string_view kVllmDump = "vllm-routed-experts/routed_experts.npy";

std::string in_dumps(std::string_view name) {
  return in_root("tests/workloads/dumps/").append(name);
}

std::string dump_bytes(std::string_view name) {
  std::ifstream stream = open_input(in_dumps(name));
  return read_bytes(stream, 1 << 16);
}

Model dumped_model() {
  return {.name = "toy", .layers = 3, .experts = 8, .topk = 2, .dense_layers = {0}};
}

void expect_same_load(std::string_view dump, std::string_view table, bool with_routes) {
  const ExpertLoad read = load_for(dumped_model(), in_dumps(dump), 1, 0);
  const ExpertLoad right = load_for(dumped_model(), in_dumps(table), 1, 0);
  EXPECT_THAT(read.warnings, ElementsAre());
  ASSERT_EQ(read.layers.size(), 2);
  for (std::size_t i = 0; i < read.layers.size(); ++i) {
    EXPECT_EQ(read.layers[i].layer, right.layers[i].layer);
    EXPECT_EQ(read.layers[i].weights, right.layers[i].weights);
    if (with_routes) {
      EXPECT_EQ(read.layers[i].routes, right.layers[i].routes);
    }
  }
}

TEST(LoadDump, SglangsStepsAddUp) {
  expect_same_load(kSglangDump, "sglang-dump/right_counts.csv", true);
}

TEST(LoadDump, VllmsTokensKeepTheirExperts) {
  expect_same_load(kVllmDump, "vllm-routed-experts/right_tokens.csv", true);
  expect_same_load(kVllmDump, "vllm-routed-experts/right_counts.csv", false);
}

TEST(LoadDump, IsRefusedAsTruncatedWhereverItIsCut) {
  for (const std::string_view name : {kSglangDump, kVllmDump}) {
    const std::string whole = dump_bytes(name);
    for (std::size_t length = 6; length < whole.size(); ++length) {
      EXPECT_THAT(
          error_of([&] { parse_load_dump(whole.substr(0, length), "cut", dumped_model()); }),
          testing::ContainsRegex("^cut: .*truncated"))
          << name << " " << length;
    }
  }
}

TEST(LoadDump, AChangedByteIsRefusedOrChangesNoCount) {
  const std::string whole = dump_bytes(kSglangDump);
  const ExpertLoad right = parse_load_dump(whole, "whole", dumped_model());
  Random random(1);
  Count refused = 0;
  for (std::size_t place = 4; place < whole.size(); ++place) {
    std::string changed = whole;
    changed[place] = static_cast<char>(changed[place] ^ (1 + random.below(255)));
    try {
      EXPECT_EQ(parse_load_dump(changed, "changed", dumped_model()).at(1).weights,
                right.at(1).weights);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GE(refused, 238 + 384);  // the bytes of the pickle and of the counts
}

TEST(Pickle, NotesACallAndDoesNotMakeIt) {
  // {"a": os.getcwd(), "b": -2}
  const Pickle pickle("\x80\x02}(X\1\0\0\0acos\ngetcwd\n)RX\1\0\0\0bJ\xFE\xFF\xFF\xFFu."sv);
  EXPECT_EQ(pickle.root().find("a")->kind, PickledValue::Kind::call);
  EXPECT_EQ(pickle.root().find("a")->items[0]->text, "getcwd");
  EXPECT_EQ(pickle.root().find("b")->number, -2);
  EXPECT_EQ(pickle.root().find("c"), nullptr);
}

TEST(Pickle, SaysWhatIsWrongWithIt) {
  const auto refusal = [](std::string_view bytes) { return error_of([&] { Pickle{bytes}; }); };
  EXPECT_THAT(refusal("\x80\x02}"), HasSubstr("truncated"));
  EXPECT_THAT(refusal("\x80\x06N."), HasSubstr("protocol '6'"));
  EXPECT_THAT(refusal("N\xFF."), HasSubstr("byte 2 has an unknown opcode, 0xff"));
  EXPECT_THAT(refusal("N(R."), HasSubstr("lacks its operand"));
  EXPECT_THAT(refusal("h\7."), HasSubstr("never stored"));
  EXPECT_THAT(refusal(std::string(3 << 20, '(')), HasSubstr("limit of 2^21 values"));
}

}  // namespace
}  // namespace warpline
