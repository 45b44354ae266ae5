// How one library exchanges tokens. Sizes are in bytes, and delays in SM cycles.
#pragma once

#include "workloads/kernels/exchange/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

enum class ExchangeDesign : std::uint8_t {
  per_expert,  ///< a message for each token and expert, straight to that expert's buffer
  channels,    ///< a token goes once to each GPU, through queues that a few SMs serve
  one_sided,   ///< a CTA stores its token into each GPU's memory, and later loads the results
};
const Choices& choices_of(ExchangeDesign);

struct ExchangePhaseRecipe {
  double setup = 0;
  double message = 0;       ///< delay for a warp to copy one KiB
  double network_hops = 0;  ///< network latencies per phase
  double nvlink_cost = 0;   ///< NVLink time per byte, relative to a ring
  double expert = 0;        ///< delay to count or signal one expert
  double token = 0;         ///< delay for each of a CTA's tokens, in turn
  double copy = 0;          ///< a channel's delay per message, besides storing it
  double chunk = 0;         ///< tokens that a channel sends before its receiver can start
};

struct ExchangeRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  Count thread_registers = 0;
  double header = 0;  ///< sent with each token
  double cast_instructions = 0;
  ExchangePhaseRecipe dispatch;
  ExchangePhaseRecipe combine;

  ExchangeDesign design = ExchangeDesign::per_expert;
  Count sms = 0;           ///< 0 for as many as the grid can use
  Count smem = 0;          ///< of a CTA
  double pick_bytes = 0;   ///< sent with a dispatched token for each of its experts
  double sum_vector = 0;   ///< a warp's delay to sum one vector, besides waiting for L2
  double sum_copy = 0;     ///< added to sum_vector for each GPU's result
  Count most_tokens = 0;   ///< tokens per GPU that an engine's buffers hold; 0 for no limit
  Count least_tokens = 0;  ///< fewest tokens per GPU for an engine to use this
  Count least_domain = 0;  ///< smallest nvlink.domain for an engine to use this

  [[nodiscard]] const ExchangePhaseRecipe& of(ExchangePhase phase) const {
    return phase == ExchangePhase::dispatch ? dispatch : combine;
  }

  static const Schema<ExchangeRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("exchange"); }
  static ExchangeRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<ExchangeRecipe>(reference, gpu);
  }
};

}  // namespace warpline
