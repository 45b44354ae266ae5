#include "workloads/catalogue.hpp"

namespace warpline {

Operation sparse_attention_operation() {
  return {.name = "sparse_attention",
          .summary = "Not modelled yet",
          .blank = {SparseAttention{}},
          .parameters = with_common_parameters({}),
          .prepare = [](const Case&, Platform&) {},
          .sizes = [](const Case&) { return Counts{}; },
          .lower = [](const Case&, const Platform&,
                      Lowered&) { throw InputError("sparse_attention is not modelled yet"); },
          .describe_problem = [](const Case&) { return std::string("sparse_attention"); }};
}

}  // namespace warpline
