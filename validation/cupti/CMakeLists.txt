# warpline-measure and the injection library. Neither links the driver, so both load without one.
enable_language(CUDA)

add_library(warpline_kernels STATIC kernels.cu probes.cu roomy_gemm.cu)
target_include_directories(warpline_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warpline_kernels PUBLIC CUDA::cudart_static)
set_target_properties(warpline_kernels PROPERTIES CUDA_ARCHITECTURES OFF CUDA_STANDARD 17)
target_compile_options(warpline_kernels PRIVATE
  --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
  -gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90a,code=sm_90a
  -gencode=arch=compute_100a,code=sm_100a -gencode=arch=compute_103a,code=sm_103a
  $<$<BOOL:${WARPLINE_WERROR}>:--Werror=all-warnings>)

warpline_library(activity activity.cpp kernel_totals.cpp)
target_link_libraries(warpline_activity PUBLIC warpline_timing CUDA::cupti CUDA::toolkit)

add_library(warpline-inject MODULE injection.cpp)
target_link_libraries(warpline-inject PRIVATE warpline_activity Threads::Threads)
target_link_options(warpline-inject PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(warpline-inject PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
warpline_compile_options(warpline-inject)

warpline_library(gpu
  cast.cpp cuda.cpp gemm.cpp gpu.cpp mask.cpp microbenchmarks.cpp missing_libraries.cpp
  power_sensor.cpp profiler.cpp roomy.cpp)
target_link_libraries(warpline_gpu
  PUBLIC warpline_harness warpline_activity warpline_kernels CUDA::cublasLt ${CMAKE_DL_LIBS})

# use_if_found(LIBRARY HEADER WORD SOURCE...): the header must hold the word.
function(use_if_found library header word)
  string(TOUPPER ${library} name)
  find_library(${name}_LIBRARY ${library} HINTS ${CUDAToolkit_LIBRARY_DIR})
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(${name}_LIBRARY AND ${name}_INCLUDE_DIR)
    file(STRINGS ${${name}_INCLUDE_DIR}/${header} found REGEX ${word})
  endif()
  if(NOT found)
    target_compile_definitions(warpline_gpu PUBLIC WARPLINE_${name}=0)
    message(STATUS "No ${library} with ${word} was found, so the harness skips its cases")
    return()
  endif()
  target_compile_definitions(warpline_gpu PUBLIC WARPLINE_${name}=1)
  target_sources(warpline_gpu PRIVATE ${ARGN})
  target_include_directories(warpline_gpu SYSTEM PUBLIC ${${name}_INCLUDE_DIR})
  target_link_libraries(warpline_gpu PUBLIC ${${name}_LIBRARY})
endfunction()
use_if_found(cudnn cudnn_graph.h SDPA_FWD_DESCRIPTOR attention.cpp attention_graph.cpp)
use_if_found(nccl nccl.h ncclSend collective.cpp)

# cuDNN's frontend is a set of headers, which scripts/test takes from PyPI's nvidia-cudnn-frontend.
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h
  HINTS ${PROJECT_BINARY_DIR}/cudnn-frontend/include ${CUDAToolkit_INCLUDE_DIRS})
get_target_property(gpu_definitions warpline_gpu COMPILE_DEFINITIONS)
if(CUDNN_FRONTEND_INCLUDE_DIR AND WARPLINE_CUDNN=1 IN_LIST gpu_definitions)
  target_compile_definitions(warpline_gpu PUBLIC WARPLINE_CUDNN_FRONTEND=1)
  target_sources(warpline_gpu PRIVATE frontend_graph.cpp masked_attention.cpp)
  target_include_directories(warpline_gpu SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR})
  target_link_libraries(warpline_gpu PUBLIC CUDA::nvrtc)
  # It only builds graphs, and optimising it would take minutes.
  set_source_files_properties(frontend_graph.cpp PROPERTIES
    COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS CUDNN_FRONTEND_SKIP_JSON_LIB SKIP_PRECOMPILE_HEADERS ON)
else()
  target_compile_definitions(warpline_gpu PUBLIC WARPLINE_CUDNN_FRONTEND=0)
  message(STATUS "cuDNN's frontend was not found, so the harness skips masked and backward attention")
endif()

add_executable(warpline-measure main.cpp)
target_link_libraries(warpline-measure PRIVATE warpline_gpu)
target_compile_definitions(warpline-measure PRIVATE WARPLINE_VERSION="${PROJECT_VERSION}")
warpline_compile_options(warpline-measure)
