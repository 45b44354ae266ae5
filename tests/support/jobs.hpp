// Small training jobs, whose bytes and bubbles can be worked out by hand.
#pragma once

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "workloads/training/step_plan.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {

/// A GPT of 8 layers, 1024 wide, with 8 heads and an FFN of 4096. `more` adds keys to its file.
inline Model toy_gpt(const std::string& more = "") {
  return load_model(Scratch().write("gpt.toml",
                                    "layers = 8\nhidden = 1024\nvocab = 2048\nheads = 8\n"
                                    "ffn = 4096\ngated = false\nrope = false\n" +
                                        more));
}

struct ToyJob {
  static constexpr Count kSeqLen = 2048;
  /// Elements of one pass's activations between two layers: Korthikanti's s b h.
  static constexpr double kSbh = 2048.0 * 1024;
  static constexpr double kLayerWeights = 12.0 * 1024 * 1024;

  TrainingLayout layout;
  Model model = toy_gpt();
  Framework framework;
  std::string attention_impl;
  DropoutWay dropout = DropoutWay::none;

  /// It refers to this.
  [[nodiscard]] TrainingJob job() const {
    TrainingJob made{.model = model,
                     .platform = hopper(),
                     .framework = framework,
                     .layout = layout,
                     .precision = {DataType::bf16, DataType::bf16},
                     .libraries = {"", attention_impl},
                     .dropout = dropout};
    made.layout.seq_len = kSeqLen;
    return made;
  }
  [[nodiscard]] Unit layer() const { return lower_step(job()).units.front(); }
};

}  // namespace warpline
