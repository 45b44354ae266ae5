// Which library's expert kernels a serving engine runs on a GPU.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

struct ExpertsRecipe;

/// The built-in recipe that an engine would run for exactly these types; null if none has them.
const ExpertsRecipe* engine_recipe(const Experts& problem, const Platform& platform);

/// The case that a tuned engine would run for a checkpoint's experts. `problem.dtype` is the input
/// type that the checkpoint asks for (16-bit for weight-only quantisation), and `weight_dtype` is
/// set if it differs. The result has an `impl`, is `tuned`, and may have other types: a GPU that
/// lacks the type keeps the weights packed and dequantises them. The choice depends only on the
/// types, and on whether `local_experts` is given and is less than `experts`. So the caller may
/// change the other sizes afterwards. Throws InputError if no library can run the problem.
Case as_engine_runs(Experts problem, const Platform& platform);

}  // namespace warpline
