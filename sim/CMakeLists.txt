warpline_folder(sim)
target_link_libraries(warpline_sim PUBLIC warpline_base PRIVATE $<BUILD_INTERFACE:Boost::headers>)
