# Helpers that every folder's CMakeLists.txt uses.

function(warpline_compile_options target)
  # The project names only the members that differ from their defaults.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
    $<$<BOOL:${WARPLINE_WERROR}>:-Werror>)
  # Nothing reads errno after arithmetic, and setting it keeps a loop from being vectorised.
  target_compile_options(${target} PRIVATE -fno-math-errno)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # The compiler collects no garbage below this many KiB.
    target_compile_options(${target} PRIVATE --param=ggc-min-heapsize=1000000)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # GCC would clear the solver's small arrays with `rep stos`, which is slow to start.
    target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)  # GCC bug 105329, in std::string
  endif()
endfunction()

# Generated sources lie at the top of the build, even inside another project's, and name files from
# the root. So ccache sees the same commands in any build folder that is directly inside a checkout.
set(WARPLINE_UNITS ${CMAKE_BINARY_DIR}/warpline-units)
find_program(WARPLINE_CCACHE ccache DOC "The compiler cache, or OFF")
if(WARPLINE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime ${WARPLINE_CCACHE})
endif()

# Any library may go into a shared one.
function(warpline_library_options target)
  warpline_compile_options(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

add_subdirectory(cmake/precompiled ${WARPLINE_UNITS}/precompiled)

# warpline_sources(TARGET SOURCE... [HOT PATTERN...] [COLD PATTERN...])
# Most of a file's compile time goes on templates that its neighbours need too. So files compile as
# one unit, and their private names must differ. Each pattern, a regular expression for the start of
# a path, takes what it matches into a unit of its own, in the order above. The rest is one more,
# and hot. Cold code, where no long run spends its time, is barely optimised and compiles faster.
function(warpline_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HOT;COLD")
  set(rest ${arg_UNPARSED_ARGUMENTS})
  if(NOT WARPLINE_UNITY)
    target_sources(${target} PRIVATE ${rest})
    return()
  endif()
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(pattern IN LISTS arg_HOT arg_COLD ITEMS .)
    set(sources ${rest})
    list(FILTER sources INCLUDE REGEX "^(${pattern})")
    list(FILTER rest EXCLUDE REGEX "^(${pattern})")
    if(NOT sources)
      continue()
    endif()
    list(GET sources 0 first)
    set(unit ${WARPLINE_UNITS}/${folder}/${first})
    if(pattern IN_LIST arg_COLD)
      cmake_path(REPLACE_EXTENSION unit .cold.cpp)
      # At this level GCC sees uninitialised values in std::regex that are not there.
      set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS
        $<$<CONFIG:Release>:-Og> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    endif()
    list(TRANSFORM sources REPLACE ".+" "#include \"${folder}/\\0\"  // NOLINT(bugprone-*)\n")
    string(JOIN "" text ${sources})
    file(GENERATE OUTPUT ${unit} CONTENT "${text}")
    target_sources(${target} PRIVATE ${unit})
  endforeach()
endfunction()

# warpline_library(NAME ...) makes warpline_NAME, as warpline_sources.
function(warpline_library name)
  set(target warpline_${name})
  add_library(${target} STATIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  warpline_library_options(${target})
  target_precompile_headers(${target} REUSE_FROM warpline_precompiled)
  warpline_sources(${target} ${ARGN})
endfunction()

# warpline_link(TARGET NAME...) links those libraries. A linker keeps the first copy that it meets
# of each template, so their optimised units go before any cold one.
function(warpline_link target)
  foreach(name IN LISTS ARGN)
    target_sources(${target} PRIVATE "$<FILTER:$<TARGET_OBJECTS:warpline_${name}>,EXCLUDE,[.]cold[.]>")
    target_link_libraries(${target} PRIVATE warpline_${name})
  endforeach()
endfunction()

# warpline_folder(NAME [EXCEPT PATTERN...] ...) makes that library, as warpline_sources, from
# every source under this folder.
function(warpline_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "EXCEPT;HOT;COLD")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  foreach(path IN LISTS folder_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${path}")
  endforeach()
  warpline_library(${name} ${sources} HOT ${folder_HOT} COLD ${folder_COLD})
endfunction()

# warpline_embed(TARGET FUNCTION FOLDER PATTERN) compiles the files under FOLDER that match PATTERN
# into TARGET, as `std::span<const EmbeddedFile> FUNCTION()`.
function(warpline_embed target function folder pattern)
  set(root ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  set(output ${WARPLINE_UNITS}/${function}.inc)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/${pattern})
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DROOT=${root} "-DFILES=${files}"
            -DOUTPUT=${output} -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  # As a source, the output would hold the target up until the libraries before it were built.
  add_custom_target(warpline_${function} DEPENDS ${output})
  add_dependencies(${target} warpline_${function})
  # One unit includes all of a target's.
  get_target_property(earlier ${target} EMBEDDED)
  set_property(TARGET ${target} APPEND PROPERTY EMBEDDED "#include \"${function}.inc\"")
  if(NOT earlier)
    set(unit ${WARPLINE_UNITS}/${target}_files.cpp)
    file(GENERATE OUTPUT ${unit} CONTENT "$<JOIN:$<TARGET_PROPERTY:${target},EMBEDDED>,\n>\n")
    set_property(SOURCE ${unit} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    target_sources(${target} PRIVATE ${unit})
  endif()
endfunction()
