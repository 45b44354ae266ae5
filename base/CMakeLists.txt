warpline_folder(base)
target_link_libraries(warpline_base PUBLIC fmt::fmt PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
