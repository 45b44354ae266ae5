#include "workloads/kernels/exchange/problem.hpp"

#include "models/interconnect.hpp"

namespace warpline {

const Choices& choices_of(ExchangePhase /*tag*/) {
  static const Choices choices{{"dispatch", "combine"}};
  return choices;
}

double Exchange::message_bytes() const {
  const Format& format = format_of(dtype);
  const double blocks = format.scale_block > 0 ? real(ceil_div(hidden, format.scale_block)) : 0;
  return real(hidden) * format.element_bytes + blocks * format.scale_bytes;
}

const Schema<Exchange>& Exchange::schema() {
  using E = Exchange;
  constexpr Rule kSize = required(kLength);
  constexpr Rule kGroups = automatic(between(1, 1024));
  static const auto schema =
      Schema<E>()
          .add("phase", &E::phase, "direction of the all-to-all")
          .add("gpus", &E::gpus,
               "GPUs that take part; nvlink.domain or pcie.domain says how they link",
               required(between(1, kMostGpus)))
          .add("tokens", &E::tokens, "tokens of one GPU", kSize)
          .add("hidden", &E::hidden, "elements of a token", kSize)
          .add("topk", &E::topk, "experts of a token", required(between(1, 65536)))
          .add("experts", &E::experts, "experts on all GPUs together", kSize)
          .add("dtype", &E::dtype, "type in which tokens travel")
          .add("traffic", &E::traffic,
               "token-expert pairs from each GPU to each GPU, row by row, as in 3+1+0+4, "
               "in place of random routing",
               automatic(between(0, 1e12)))
          .add("sms", &E::sms, "SMs that the kernel may use (default the library's number)",
               automatic(between(1, 1e6)))
          .add("expert_groups", &E::groups,
               "groups of consecutive experts, if a token may pick from only some", kGroups)
          .add("topk_groups", &E::topk_groups, "groups that a token picks from", kGroups)
          .add("hook", &E::hook,
               "receive in a second launch, and leave the SMs free while the network works")
          .add("end_to_end", &E::end_to_end,
               "also cast the tokens and group them by expert, or sum each GPU's results first, "
               "where the library's kernel does not");
  return schema;
}

}  // namespace warpline
