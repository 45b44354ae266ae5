warpline_folder(report)
warpline_embed(warpline_report report_asset_files html/assets *)
target_link_libraries(warpline_report PUBLIC warpline::studies)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPLINE_VERSION="${PROJECT_VERSION}")
