warpline_folder(cli EXCEPT main.cpp COLD .)
target_link_libraries(warpline_cli PUBLIC warpline_api PRIVATE CLI11::CLI11)

add_executable(warpline main.cpp)
warpline_link(warpline ${WARPLINE_LIBRARIES} cli)
warpline_compile_options(warpline)
