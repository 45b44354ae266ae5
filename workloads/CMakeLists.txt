warpline_folder(workloads HOT numerics/ kernels/gemm kernels/attention "kernels/(experts|collective|exchange)"
  kernels/user/expression "kernels/(user|counted)" "kernels/(tensor|convolution)"
  "kernels/(scan|recurrence|linear_attention|sparse_attention)" kernels/ "transformer/(layer[s_]|lower|census)" plan/ training/
  COLD "transformer/(config|hugging|quant)" transformer/
  "recipe_file|routing/(load_dump|load_file|pickle|plan_file|records|torch_file|zip_archive)")
warpline_embed(warpline_workloads builtin_recipe_files recipes *.toml)
warpline_embed(warpline_workloads builtin_model_files transformer/presets *.toml)
warpline_embed(warpline_workloads builtin_kernel_files ../examples/kernels *.toml)
warpline_embed(warpline_workloads builtin_family_files transformer/hugging_face *.json)
target_link_libraries(warpline_workloads PUBLIC warpline_models
  PRIVATE Threads::Threads ZLIB::ZLIB "$<BUILD_INTERFACE:Boost::headers;Eigen3::Eigen;nlohmann_json::nlohmann_json>")
# The emulation rounds after every operation, which a fused multiply-add would not. It reads no
# floating-point flags, and so its loops can be vectorised.
target_compile_options(warpline_workloads PRIVATE -ffp-contract=off -fno-trapping-math)
# Eigen would otherwise size a product's blocks, and so order its sums, by the processor's caches.
target_compile_definitions(warpline_workloads PRIVATE EIGEN_NO_CPUID)
