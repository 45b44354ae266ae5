warpline_folder(base)
target_link_libraries(warpline_base PUBLIC fmt::fmt PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# The injection library links it.
set_target_properties(warpline_base PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(warpline_base PRIVATE -fno-semantic-interposition)
