find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Google Benchmark was not found, so warpline-bench is not built")
  return()
endif()

add_executable(warpline-bench EXCLUDE_FROM_ALL
  attention_bench.cpp block_bench.cpp gemm_bench.cpp moe_bench.cpp predict_bench.cpp
  training_bench.cpp)
warpline_link(warpline-bench ${WARPLINE_LIBRARIES} cli)
target_link_libraries(warpline-bench PRIVATE benchmark::benchmark_main)
warpline_compile_options(warpline-bench)
