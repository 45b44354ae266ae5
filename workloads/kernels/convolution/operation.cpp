#include "workloads/catalogue.hpp"

namespace warpline {

Operation convolution_operation() {
  return {.name = "convolution",
          .summary = "Not modelled yet",
          .blank = {Convolution{}},
          .parameters = with_common_parameters({}),
          .prepare = [](const Case&, Platform&) {},
          .sizes = [](const Case&) { return Counts{}; },
          .lower = [](const Case&, const Platform&,
                      Lowered&) { throw InputError("convolution is not modelled yet"); },
          .describe_problem = [](const Case&) { return std::string("convolution"); }};
}

}  // namespace warpline
