warpline_folder(models)
target_link_libraries(warpline_models PUBLIC warpline_hw PRIVATE $<BUILD_INTERFACE:Boost::headers>)
