#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// The named recipe or, for an empty name, the built-in one.
const RngRecipe& rng_recipe(const Platform& platform, std::string_view impl = "");

}  // namespace warpline
