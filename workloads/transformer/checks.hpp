// Checks of a model's sizes. Each throws an InputError that carries the keys at fault.
#pragma once

#include <fmt/core.h>

#include "workloads/transformer/model.hpp"

namespace warpline {

inline void require_key(Count value, std::string_view name) {
  if (value == 0) throw InputError(fmt::format("{} is missing", name), std::string(name));
}

inline void require_multiple(Count value, std::string_view name, Count of, std::string_view of_name,
                             std::string_view preface = "") {
  if (value % of == 0) return;
  throw ModelConflict(
      fmt::format("{}{} '{}' is not a multiple of {} '{}'", preface, name, value, of_name, of),
      {name, of_name});
}

inline void require_at_most(Count value, std::string_view name, Count most,
                            std::string_view most_name) {
  if (value <= most) return;
  throw ModelConflict(fmt::format("{} '{}' is more than {} '{}'", name, value, most_name, most),
                      {name, most_name});
}

}  // namespace warpline
