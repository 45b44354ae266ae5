cmake_minimum_required(VERSION 3.22)
project(warpline VERSION 0.2.0 DESCRIPTION "Analytical GPU performance simulator" LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(WARPLINE_TESTS "Build the tests and benchmarks where their libraries are found"
       ${PROJECT_IS_TOP_LEVEL})
option(WARPLINE_HARNESS "Build warpline-measure where the CUDA toolkit is found" ${PROJECT_IS_TOP_LEVEL})
option(WARPLINE_PROGRAM "Build the warpline program, and the rules that install and package it"
       ${PROJECT_IS_TOP_LEVEL})
option(WARPLINE_UNITY "Compile files in groups: a faster first build, and a slower one after an edit" ON)
option(WARPLINE_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})

find_package(Boost REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
if(WARPLINE_HARNESS)
  find_package(CUDAToolkit QUIET)
endif()

include(cmake/targets.cmake)

# Each folder may use only those before it; scripts/check-layers holds the includes to that.
set(WARPLINE_LIBRARIES base sim hw models workloads studies validation report api)
foreach(library IN LISTS WARPLINE_LIBRARIES)
  add_subdirectory(${library})
endforeach()

set(WARPLINE_PUBLIC_TARGETS warpline sim hw models workloads validation)
add_subdirectory(compat)

if(WARPLINE_PROGRAM)
  find_package(CLI11 REQUIRED)
  add_subdirectory(cli)
  include(cmake/install.cmake)
  add_subdirectory(python)
endif()
if(WARPLINE_PROGRAM AND WARPLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
