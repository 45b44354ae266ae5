warpline_folder(hw COLD .)
warpline_embed(warpline_hw builtin_gpu_files . *.toml)
target_link_libraries(warpline_hw PUBLIC warpline_sim PRIVATE tomlplusplus::tomlplusplus)
