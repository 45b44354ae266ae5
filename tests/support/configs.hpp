// Small Hugging Face configs, written for a test.
#pragma once

#include <gtest/gtest.h>

#include "tests/support/files.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {

/// The weights of toy_config(): a layer's attention and its gated FFN, and the two embeddings.
inline constexpr double kToyAttention = 2'621'440;
inline constexpr double kToyFfn = 6'291'456;
inline constexpr double kToyEmbeddings = 2'048'000;

/// A config of 4 layers, 1024 wide, with 8 heads (2 KV) of 128, an FFN of 2048 and 1000 tokens.
/// `members` start on line 3, and replace those of the same name. `beside` is hf_quant_config.json.
inline Model toy_config(const std::string& members, const std::string& beside = "") {
  const Scratch scratch;
  if (!beside.empty()) static_cast<void>(scratch.write("hf_quant_config.json", beside));
  return load_model(scratch.write(
      "config.json",
      R"({"num_hidden_layers": 4, "hidden_size": 1024, "num_attention_heads": 8, "head_dim": 128,
          "num_key_value_heads": 2, "vocab_size": 1000, "intermediate_size": 2048)" +
          (members.empty() ? "" : ",\n" + members) + "}"));
}

inline Model config_of(const std::string& json) {
  return load_model(Scratch().write("config.json", json));
}

/// For tests of the real configs and the known faults in ../shared.
class SharedConfigs : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(path("files"))) GTEST_SKIP() << "no ../shared";
  }
  static std::string path(std::string_view name) {
    return in_root("../shared/" + std::string(name));
  }
};

}  // namespace warpline
