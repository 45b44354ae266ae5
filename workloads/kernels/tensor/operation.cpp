#include "workloads/catalogue.hpp"

namespace warpline {

Operation tensor_operation() {
  return {.name = "tensor",
          .summary = "Not modelled yet",
          .blank = {TensorKernel{}},
          .parameters = with_common_parameters({}),
          .prepare = [](const Case&, Platform&) {},
          .sizes = [](const Case&) { return Counts{}; },
          .lower = [](const Case&, const Platform&,
                      Lowered&) { throw InputError("tensor is not modelled yet"); },
          .describe_problem = [](const Case&) { return std::string("tensor"); }};
}

}  // namespace warpline
