warpline_folder(report COLD .)
warpline_embed(warpline_report report_asset_files html/assets *)
target_link_libraries(warpline_report PUBLIC warpline_studies)
target_compile_definitions(warpline_report PRIVATE WARPLINE_VERSION="${PROJECT_VERSION}")
