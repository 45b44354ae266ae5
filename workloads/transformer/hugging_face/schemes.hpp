// Reads each quantiser's settings into the same rules.
#pragma once

#include "workloads/transformer/config.hpp"
#include "workloads/transformer/hugging_face/modules.hpp"

namespace warpline::hugging_face {

/// A matrix whose type is not given stays in 16 bits.
struct TypeRules {
  MatrixType usual;                   ///< of the matrices that no pattern picks
  std::optional<MatrixType> experts;  ///< of such routed experts, if it differs
  MatrixType head;                    ///< of the output head, if no pattern picks it
  ModulePatterns picked;              ///< each with its place in `types`
  std::vector<MatrixType> types;
  ModulePatterns excluded;  ///< these win
  std::string unmodelled;   ///< the name of a scheme that has no MatrixType
};

/// `model` takes the warnings. Throws InputError.
TypeRules read_type_rules(const Config& settings, Model& model);

}  // namespace warpline::hugging_face
