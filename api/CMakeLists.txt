warpline_folder(api COLD .)
target_include_directories(warpline_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(warpline_api PUBLIC warpline_report warpline_validation)
