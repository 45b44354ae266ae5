// The measurements that the model is fitted and scored on, which are not in the repository.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/files.hpp"

namespace warpline {

/// What a test says when it skips for want of them.
inline constexpr std::string_view kNoCorpus = "no measurements; scripts/fetch-corpus rebuilds them";

/// Whether they are the sample that the checked-in figures come from, and not a rebuilt one.
inline bool has_reference_corpus() { return std::filesystem::exists(in_root("../shared/silicon")); }

inline std::string in_corpus(const std::string& file) {
  return in_root((has_reference_corpus() ? "../shared/silicon/" : "build/silicon/") + file);
}

inline bool has_corpus() { return std::filesystem::exists(in_corpus("gemm.csv")); }

/// The paths of all of its files.
inline std::vector<std::string> corpus_files() {
  std::vector<std::string> paths;
  for (const std::string name :
       {"gemm", "attention_prefill", "attention_decode", "mla_decode", "experts", "collective",
        "exchange", "more/gemm_pcie", "more/attention_prefill_pcie", "more/attention_decode_pcie"})
    paths.push_back(in_corpus(name + ".csv"));
  // scripts/fetch-corpus does not rebuild the measurements of the engines' kernels.
  for (const std::string name :
       {"all_reduce", "exchange", "exchange_normal", "experts", "experts_4bit", "gemm_int",
        "linear_attention", "scan", "sparse_attention", "sparse_attention_module"}) {
    if (has_reference_corpus()) paths.push_back(in_corpus("more/" + name + ".csv"));
  }
  return paths;
}

}  // namespace warpline
