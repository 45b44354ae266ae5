# The target warpline-python makes the package, which is importable from this folder of the build.
# pip supplies Python and nanobind. In a checkout they come from the environment that scripts/test
# makes, and until it exists nothing here is needed.
if(NOT SKBUILD)
  set(venv ${PROJECT_BINARY_DIR}/venv)
  file(GLOB nanobind_config CONFIGURE_DEPENDS ${venv}/lib/*/site-packages/nanobind/cmake)
  if(NOT nanobind_config)
    return()
  endif()
  set(Python_EXECUTABLE ${venv}/bin/python)
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND NOT SKBUILD)
  return()
endif()
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_config})

set(package ${CMAKE_CURRENT_BINARY_DIR}/warpline)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
nanobind_add_module(warpline_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS module.cpp without_gil.cpp)
set_target_properties(warpline_core PROPERTIES OUTPUT_NAME _core EXCLUDE_FROM_ALL ON
  LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
warpline_link(warpline_core ${WARPLINE_LIBRARIES})
target_link_options(warpline_core PRIVATE LINKER:--version-script=${exports})
warpline_compile_options(warpline_core)
# pip unpacks nanobind in a new folder each time, so no compiler cache helps with its sources.
if(TARGET nanobind-static)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(nanobind-static PRIVATE $<$<CONFIG:Release>:-O1>)
endif()

# The stubs of the commands' functions are written by asking the module that was just built.
file(GLOB sources CONFIGURE_DEPENDS warpline/*.py warpline/*.pyi warpline/py.typed)
add_custom_command(OUTPUT ${package}/__init__.pyi
  COMMAND ${CMAKE_COMMAND} -E copy ${sources} ${package}
  COMMAND Python::Interpreter -I -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package}
  DEPENDS warpline_core ${sources} write_stubs.py
  VERBATIM)
add_custom_target(warpline-python DEPENDS ${package}/__init__.pyi)

add_library(warpline_bundled STATIC EXCLUDE_FROM_ALL bundled.cpp)
set_target_properties(warpline_bundled PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(warpline_bundled SYSTEM PRIVATE
  $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)

if(SKBUILD)
  include(wheel.cmake)
endif()
