// Reads a stock Hugging Face config. Mechanisms are recognised by their keys. `model_type` supplies
// the defaults, and what a family's code fixes.
#pragma once

#include "workloads/transformer/model.hpp"

namespace warpline {

/// Also reads any hf_quant_config.json in the same folder. Throws InputError.
Model read_hugging_face(const std::string& path);

}  // namespace warpline
