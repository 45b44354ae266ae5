#include "workloads/catalogue.hpp"

namespace warpline {

Operation linear_attention_operation() {
  return {.name = "linear_attention",
          .summary = "Not modelled yet",
          .blank = {LinearAttention{}},
          .parameters = with_common_parameters({}),
          .prepare = [](const Case&, Platform&) {},
          .sizes = [](const Case&) { return Counts{}; },
          .lower = [](const Case&, const Platform&,
                      Lowered&) { throw InputError("linear_attention is not modelled yet"); },
          .describe_problem = [](const Case&) { return std::string("linear_attention"); }};
}

}  // namespace warpline
