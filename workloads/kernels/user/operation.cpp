#include "workloads/catalogue.hpp"

namespace warpline {

Operation kernel_operation() {
  return {.name = "kernel",
          .summary = "Not modelled yet",
          .blank = {UserKernel{}},
          .parameters = with_common_parameters({}),
          .prepare = [](const Case&, Platform&) {},
          .sizes = [](const Case&) { return Counts{}; },
          .lower = [](const Case&, const Platform&,
                      Lowered&) { throw InputError("kernel is not modelled yet"); },
          .describe_problem = [](const Case&) { return std::string("kernel"); }};
}

}  // namespace warpline
