// `validate` on training steps.
#pragma once

#include "validation/runs/measured_steps.hpp"

namespace warpline {

Answer validate_steps(const Arguments& arguments, const Context& context,
                      std::optional<double> max_error_pct);

}  // namespace warpline
