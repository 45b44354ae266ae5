// A checkpoint's quantisation, as Transformers and the quantising tools state it.
#pragma once

#include "workloads/transformer/config.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// Sets the types of a model that is otherwise complete. Throws InputError.
void read_quantization(const Config& settings, Model& model);
/// The same, where the model's config has DeepSeek-V4's `expert_dtype`.
void read_quantization(const Config& settings, const std::string& expert_dtype, Model& model);
/// Sets only the type of the KV cache, if the settings give one.
void read_cache_type(const Config& settings, Model& model);

}  // namespace warpline
