# Helpers that every folder's CMakeLists.txt uses.

function(warpline_compile_options target)
  # The project names only the members that differ from their defaults.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
    $<$<BOOL:${WARPLINE_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # GCC would clear the solver's small arrays with `rep stos`, which is slow to start.
    target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)  # GCC bug 105329, in std::string
  endif()
endfunction()

# Most of a file's compile time goes on the headers that it shares with its neighbours. So a few files
# of one folder compile as one, and names in their unnamed namespaces must differ.
function(warpline_group_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WARPLINE_UNITY} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    string(MAKE_C_IDENTIFIER "in_${folder}" folder)
    list(LENGTH ${folder} before)
    list(APPEND ${folder} ${source})
    math(EXPR part "${before} / 8")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
endfunction()

# warpline_library(NAME SOURCE...) makes warpline_NAME, also known as warpline::NAME.
function(warpline_library name)
  add_library(warpline_${name} STATIC ${ARGN})
  add_library(warpline::${name} ALIAS warpline_${name})
  target_include_directories(warpline_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(warpline_${name} PUBLIC cxx_std_20)
  set_target_properties(warpline_${name} PROPERTIES EXPORT_NAME ${name})
  warpline_compile_options(warpline_${name})
  warpline_group_sources(warpline_${name})
endfunction()

# warpline_folder(NAME [EXCEPT PATH...]) makes that library from every source under this folder.
function(warpline_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" EXCEPT)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  foreach(path IN LISTS folder_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${path}")
  endforeach()
  warpline_library(${name} ${sources})
endfunction()

# warpline_embed(TARGET FUNCTION FOLDER PATTERN) compiles the files under FOLDER that match PATTERN
# into TARGET, as `std::span<const EmbeddedFile> FUNCTION()`.
function(warpline_embed target function folder pattern)
  set(root ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/${pattern})
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DROOT=${root} "-DFILES=${files}"
            -DOUTPUT=${output} -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
