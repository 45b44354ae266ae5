warpline_folder(cli EXCEPT main.cpp)
warpline_embed(warpline_cli report_asset_files report/assets *)
target_link_libraries(warpline_cli
  PUBLIC warpline::validation
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPLINE_VERSION="${PROJECT_VERSION}")

add_executable(warpline main.cpp)
target_link_libraries(warpline PRIVATE warpline::cli)
warpline_compile_options(warpline)
