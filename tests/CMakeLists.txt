find_package(GTest QUIET)
find_package(rapidcheck QUIET)
if(NOT TARGET GTest::gmock_main OR NOT rapidcheck_FOUND)
  message(STATUS "GoogleTest, GoogleMock or RapidCheck was not found, so the tests are not built")
  return()
endif()

include(GoogleTest)

function(warpline_test_options target)
  warpline_compile_options(${target})
  target_compile_options(${target} PRIVATE -O0)  # they compile far longer than they run
endfunction()

# warpline_tests(TARGET SOURCE...)
function(warpline_tests target)
  add_executable(${target})
  warpline_link(${target} ${WARPLINE_LIBRARIES})
  warpline_sources(${target} ${ARGN} HOT "base/|sim/|hw/|models/" validation/
    "workloads/(attention|block|model|gemm|plan|properties|recipe)" workloads/ studies/)
  target_link_libraries(${target} PRIVATE warpline_test_support GTest::gmock_main)
  warpline_test_options(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120
    PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endfunction()

add_library(warpline_test_support STATIC)
warpline_sources(warpline_test_support support/app.cpp support/files.cpp)
target_link_libraries(warpline_test_support PUBLIC warpline_cli warpline_harness GTest::gmock)
target_compile_definitions(warpline_test_support PRIVATE WARPLINE_ROOT="${PROJECT_SOURCE_DIR}")
warpline_test_options(warpline_test_support)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "^(compat/|validation/cupti)")
warpline_tests(warpline-tests ${test_sources})
target_link_libraries(warpline-tests PRIVATE rapidcheck nlohmann_json::nlohmann_json ZLIB::ZLIB)

if(CUDAToolkit_FOUND)  # its headers are an oracle for the number formats
  target_include_directories(warpline-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(TARGET warpline-measure)
  # Apart from the rest, since CUDA's libraries take longer to load than most tests take to run.
  warpline_tests(warpline-cupti-tests validation/cupti_test.cpp)
  target_link_libraries(warpline-cupti-tests PRIVATE warpline_gpu ${CMAKE_DL_LIBS})
  target_include_directories(warpline-cupti-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_library(warpline-mock-nvml MODULE support/mock_nvml.cpp)
  add_dependencies(warpline-cupti-tests warpline-mock-nvml)
  target_compile_definitions(warpline-cupti-tests PRIVATE
    WARPLINE_MOCK_NVML="$<TARGET_FILE:warpline-mock-nvml>"
    WARPLINE_INJECT="${PROJECT_BINARY_DIR}/libwarpline-inject.so")
  add_dependencies(warpline-tests warpline-cupti-tests warpline-inject warpline-measure)
  add_test(NAME measure COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/validation/measure_test.sh
    $<TARGET_FILE:warpline-measure>)
  add_test(NAME sass COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/validation/sass_test.py
    $<TARGET_FILE:warpline> $<TARGET_FILE:warpline_kernels>)
  add_test(NAME sass_command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/validation/sass_command_test.py
    $<TARGET_FILE:warpline> $<TARGET_FILE:warpline_kernels> ${CUDAToolkit_NVCC_EXECUTABLE})
  set_tests_properties(sass sass_command PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${PROJECT_BINARY_DIR}/cuda-tools/bin)
endif()

# Other scripts build these; this tells the linter how.
add_library(warpline_linted OBJECT EXCLUDE_FROM_ALL fuzz/import_fuzzer.cpp fuzz/dump_fuzzer.cpp
  fuzz/kernel_fuzzer.cpp fuzz/sass_fuzzer.cpp ../examples/library/what_if.cpp
  ../examples/study/prefill.cpp)
target_link_libraries(warpline_linted PRIVATE warpline::warpline)

add_test(NAME golden COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/golden/golden_test.py $<TARGET_FILE:warpline>)
add_test(NAME faults COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/faults_test.py $<TARGET_FILE:warpline>)
add_test(NAME released_interface COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compat/released_test.py
  $<TARGET_FILE:warpline>)
add_subdirectory(compat)
add_dependencies(warpline-tests warpline-released-client)
add_subdirectory(python)
add_test(NAME layers COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-layers)
add_test(NAME program COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/program_test.sh $<TARGET_FILE:warpline>)
add_test(NAME optimiser COMMAND ${PROJECT_SOURCE_DIR}/examples/optimise.py $<TARGET_FILE:warpline>)
set_tests_properties(optimiser PROPERTIES TIMEOUT 60 PASS_REGULAR_EXPRESSION "the recipe.*persistent")
add_test(NAME published COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/validation/published_test.sh
  $<TARGET_FILE:warpline>)
add_test(NAME published_steps COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/validation/published_steps_test.sh
  $<TARGET_FILE:warpline>)
set_tests_properties(published published_steps PROPERTIES SKIP_RETURN_CODE 77)

# scripts/test makes this environment. A test skips if a package that it needs is missing.
foreach(path validation/aiconfigurator cli/docs cli/pages workloads/dumps)
  get_filename_component(name ${path} NAME)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${path}_test.py $<TARGET_FILE:warpline>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 COST 10
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_SOURCE_DIR}/build/venv/bin)
endforeach()
