# A program that was written against the released headers. It builds with the other tests, and as a
# project of its own against an installed warpline.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET warpline::warpline)
  project(released_client LANGUAGES CXX)
  find_package(warpline 0.1 REQUIRED)
endif()

add_executable(warpline-released-client released_client.cpp)
target_link_libraries(warpline-released-client PRIVATE warpline::warpline)
target_compile_options(warpline-released-client PRIVATE -O0)
add_test(NAME released COMMAND warpline-released-client)
