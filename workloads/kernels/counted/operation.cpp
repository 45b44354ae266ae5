#include "workloads/catalogue.hpp"

namespace warpline {

Operation counters_operation() {
  return {.name = "counters",
          .summary = "Not modelled yet",
          .blank = {CountedKernel{}},
          .parameters = with_common_parameters({}),
          .prepare = [](const Case&, Platform&) {},
          .sizes = [](const Case&) { return Counts{}; },
          .lower = [](const Case&, const Platform&,
                      Lowered&) { throw InputError("counters is not modelled yet"); },
          .describe_problem = [](const Case&) { return std::string("counters"); }};
}

}  // namespace warpline
