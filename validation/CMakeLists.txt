# The files that see each line of a profile or row of cases are hot. Eigen slows any unit that it shares.
warpline_folder(validation EXCEPT cupti harness
  HOT "import/(json_repair|line_parser|nsight|recording|source|torch_trace|trace_)|commands/(echo_rows|predict)"
  sass/
  COLD least_squares runs/ "import/(torch_|kernel_names)" .)
warpline_embed(warpline_validation builtin_figure_files . figures.csv)
target_link_libraries(warpline_validation
  PUBLIC warpline_studies
  PRIVATE ZLIB::ZLIB "$<BUILD_INTERFACE:Boost::headers;Eigen3::Eigen;nlohmann_json::nlohmann_json>")

if(NOT WARPLINE_PROGRAM)
  return()
endif()

# The harness's logic needs no CUDA, so it is built and tested everywhere.
warpline_library(timing harness/timing.cpp)
target_link_libraries(warpline_timing PUBLIC warpline_base)
warpline_library(harness
  harness/card_file.cpp harness/journal.cpp harness/loops.cpp harness/plan.cpp harness/power.cpp
  harness/spot_checks.cpp harness/suite.cpp)
target_link_libraries(warpline_harness PUBLIC warpline_validation warpline_timing)

if(WARPLINE_HARNESS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13 AND TARGET CUDA::cupti)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
  add_subdirectory(cupti)
elseif(WARPLINE_HARNESS)
  message(STATUS "No CUDA 13 toolkit with CUPTI was found, so warpline-measure is not built")
endif()
