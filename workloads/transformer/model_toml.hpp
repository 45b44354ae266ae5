// A model from TOML files, whose form docs/models.md gives.
#pragma once

#include "hw/inheritance.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// `files` is the chain of inheritance of `reference`, oldest first. Throws InputError.
Model read_model_toml(const std::vector<Layer>& files, std::string_view reference);

}  // namespace warpline
