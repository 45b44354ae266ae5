warpline_library(workloads
  advice.cpp case_table.cpp catalogue.cpp platform.cpp
  kernels/quantize.cpp kernels/stream.cpp
  kernels/gemm/cta_plan.cpp kernels/gemm/helper_kernels.cpp
  kernels/gemm/lower.cpp kernels/gemm/main_kernel.cpp kernels/gemm/operation.cpp
  kernels/gemm/problem.cpp kernels/gemm/recipe.cpp kernels/gemm/tile_choice.cpp
  kernels/gemm/tile_rules.cpp)
warpline_embed(warpline_workloads builtin_gemm_recipe_files recipes/gemm *.toml)
target_link_libraries(warpline_workloads PUBLIC warpline::models)
