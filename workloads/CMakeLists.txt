warpline_folder(workloads HOT numerics/ kernels/
  COLD "recipe_file|routing/(load_file|plan_file|records)|transformer/(config|hugging|model_file|quant)")
foreach(kind gemm attention elementwise rng experts collective exchange engine quantize scan training)
  warpline_embed(warpline_workloads builtin_${kind}_recipe_files recipes/${kind} *.toml)
endforeach()
warpline_embed(warpline_workloads builtin_model_files transformer/presets *.toml)
target_link_libraries(warpline_workloads PUBLIC warpline_models
  PRIVATE Threads::Threads "$<BUILD_INTERFACE:Boost::headers;Eigen3::Eigen;nlohmann_json::nlohmann_json>")
# The emulation rounds after every operation, which a fused multiply-add would not. It reads no
# floating-point flags, and so its loops can be vectorised.
target_compile_options(warpline_workloads PRIVATE -ffp-contract=off -fno-trapping-math)
