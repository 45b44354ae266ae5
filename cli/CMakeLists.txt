warpline_folder(cli EXCEPT main.cpp)
target_link_libraries(warpline_cli PUBLIC warpline::api PRIVATE CLI11::CLI11)

add_executable(warpline main.cpp)
target_link_libraries(warpline PRIVATE warpline::cli)
warpline_compile_options(warpline)
