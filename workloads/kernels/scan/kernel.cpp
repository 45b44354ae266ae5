#include "workloads/kernels/scan/kernel.hpp"

#include <fmt/core.h>

#include "workloads/kernels/stream.hpp"

namespace warpline {

void Scan::check() const {
  require_given("a scan", {{"seq_len", seq_len}, {"heads", heads}});
  if (heads % groups != 0)
    throw InputError(fmt::format("heads '{}' is not a multiple of groups '{}'", heads, groups));
  if (state_bytes() * real(seq_len) / kFloatBytes <= kMostElements * real(chunk) &&
      real(batch) * real(seq_len) * real(heads) <= kMostElements)
    return;
  throw InputError(
      fmt::format("batch '{}' and seq_len '{}' overflow: a tensor may have 2^48 elements at most",
                  batch, seq_len));
}

double Scan::token_bytes() const {
  return real(batch) * real(seq_len) * real(heads * (2 * head_dim + 1) + 2 * groups * state) *
         kHalfBytes;
}

const Schema<Scan>& Scan::schema() {
  constexpr Rule kFew = between(1, 65536);
  static const auto schema =
      Schema<Scan>()
          .add("batch", &Scan::batch, "sequences", kLength)
          .add("seq_len", &Scan::seq_len, "tokens of a sequence; 1 updates a stored state",
               required(kLength))
          .add("heads", &Scan::heads, "heads", required(kFew))
          .add("head_dim", &Scan::head_dim, "channels of a head", kFew)
          .add("state", &Scan::state, "elements of a channel's state", kFew)
          .add("groups", &Scan::groups, "groups of heads that share B and C", kFew)
          .add("chunk", &Scan::chunk, "tokens per chunk of the scan", kFew)
          .add("pass", &Scan::pass, "which pass");
  return schema;
}

const Choices& choices_of(ScanForm /*tag*/) {
  static const Choices choices{{"streams", "tiles", "fused"}};
  return choices;
}

const Schema<ScanRecipe>& ScanRecipe::schema() {
  using R = ScanRecipe;
  static const auto schema =
      Schema<R>()
          .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
          .add("decay_instructions", &R::decay_instructions,
               "instructions to decay and mask one token pair's weight", between(0, 1e4))
          .add("backward_ratio", &R::backward_ratio, "backward work relative to forward",
               between(1, 100))
          .add("form", &R::form, "how the scan is divided into kernels")
          .add("types", &R::types, "types of input that the library has kernels for")
          .nest("walk.", &R::walk, ChunkWalkRecipe::schema());
  return schema;
}

void add_scan_kernels(Kernels& kernels, const Scan& problem, double cold, const ScanRecipe& recipe,
                      const GpuSpec& gpu) {
  const Count chunks = ceil_div(problem.seq_len, problem.chunk);
  const Count ctas = problem.batch * chunks * problem.heads;
  const double times = problem.pass == Pass::backward ? recipe.backward_ratio : 1;
  const double states = problem.state_bytes() * real(chunks);
  const auto add = [&](std::string_view name, double read, double written, const Instructions& mix,
                       double products) {
    Kernel& kernel = add_stream_kernel(kernels, name, ctas, recipe.threads);
    // Later kernels may find what the first one read and wrote in L2.
    const double miss =
        cold * (kernels.size() == 1 ? 1 : miss_ratio(states + problem.token_bytes(), gpu.l2));
    add_pass(kernel, {name, times, read * times, miss, written * times, miss, mix * times}, gpu.l2);
    kernel.phases[0].steps[0].work[Resource::tensor] =
        2 * products / (gpu.tensor.sync_ratio * real(ctas));
  };
  const double tokens = real(problem.batch) * real(problem.seq_len);
  const double outputs = tokens * real(problem.heads * problem.head_dim);
  const double inputs = problem.token_bytes() - outputs * kHalfBytes;
  if (problem.seq_len == 1) {
    return add("state update", inputs + states, outputs * kHalfBytes + states,
               {.fma = 3 * states / kFloatBytes}, 0);
  }

  // Three kernels compute each chunk's effect on the state, then the state at each chunk's start,
  // and then the outputs, from that state and the chunk's own earlier tokens.
  const double earlier = tokens * real(std::min(problem.chunk, problem.seq_len)) / 2;
  const double weights = earlier * real(problem.heads);
  add("chunk states", inputs, states, {.fma = outputs}, outputs * real(problem.state));
  add("pass states", states, states / 2, {.fma = states / kFloatBytes}, 0);
  add("chunk scan", inputs + states / 2, outputs * kHalfBytes,
      {.fma = weights * recipe.decay_instructions, .sfu = weights},
      outputs * real(problem.state) + weights * real(problem.head_dim) +
          earlier * real(problem.groups * problem.state));
}

}  // namespace warpline
