warpline_folder(models)
target_link_libraries(warpline_models PUBLIC warpline::hw)
