// Loads a model from a preset or a file.
#pragma once

#include "hw/inheritance.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

const Shelf& model_shelf();

/// A preset, a TOML file, a Hugging Face config.json, or the folder that holds one. Throws
/// InputError, also for a kind of layer that is not modelled.
Model load_model(std::string_view reference);

}  // namespace warpline
