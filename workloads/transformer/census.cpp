#include "workloads/transformer/census.hpp"

#include "workloads/transformer/lower.hpp"

namespace warpline {
namespace {

/// Any pass over the model meets all of its weights.
Job one_token_of(const Model& model) {
  Job job{.batch = {.prompts = {1, 1, 1}}};
  if (!model.unmodelled_quantization.empty()) job.precision.dtype = model.wide_type();
  return job;
}

}  // namespace

Census census_of(const Model& model) {
  const Memory memory(lower_model(model, one_token_of(model)));
  Census census{memory.parameters, memory.parameters - memory.idle_parameters, memory.weight_bytes};
  for (const auto& [kept, layers] : memory.per_sequence()) {
    const double token_bytes =
        layers * real(kept.cache_width) * kHalfBytes / real(kept.cache_compression);
    census.kv_bytes_per_token += token_bytes;
    if (kept.cache_window == 0) census.growing_bytes_per_token += token_bytes;
    census.fixed_state_bytes += token_bytes * real(kept.cache_window) + layers * kept.state_bytes;
  }
  return census;
}

double Model::parameters() const { return census_of(*this).parameters; }
double Model::active_parameters() const { return census_of(*this).active_parameters; }
Count Model::kv_bytes_per_token() const { return rounded(census_of(*this).kv_bytes_per_token); }

double Model::parameters(const LayerKind& kind) const {
  return Memory(lower_layer(*this, one_token_of(*this), kind)).parameters;
}

}  // namespace warpline
