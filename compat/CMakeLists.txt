# Generates the forwarding headers of headers.txt. Only other projects have them on their path.
set(WARPLINE_FORWARDING_FOLDER ${CMAKE_CURRENT_BINARY_DIR}/include)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS headers.txt)
file(STRINGS headers.txt lines REGEX "^[a-z]")
list(TRANSFORM lines REPLACE " .*" "" OUTPUT_VARIABLE released_paths)
list(REMOVE_DUPLICATES released_paths)

foreach(path IN LISTS released_paths)
  set(start "// A released path, which forwards to today's headers.\n#pragma once\n")
  if(EXISTS ${PROJECT_SOURCE_DIR}/${path})
    file(READ ${PROJECT_SOURCE_DIR}/${path} start)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  endif()
  set(includes ${lines})
  list(FILTER includes INCLUDE REGEX "^${path} ")
  list(TRANSFORM includes REPLACE ".* (.+)" "#include \"\\1\"\n")
  string(JOIN "" includes ${includes})
  file(CONFIGURE OUTPUT ${WARPLINE_FORWARDING_FOLDER}/${path} CONTENT "@start@\n@includes@" @ONLY)
endforeach()

# What other projects link: warpline::warpline, or the released name of one folder's library.
foreach(name IN LISTS WARPLINE_PUBLIC_TARGETS)
  add_library(warpline_public_${name} INTERFACE)
  add_library(warpline::${name} ALIAS warpline_public_${name})
  set_target_properties(warpline_public_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(warpline_public_${name} INTERFACE
    $<BUILD_INTERFACE:${WARPLINE_FORWARDING_FOLDER}>)
  target_link_libraries(warpline_public_${name} INTERFACE warpline_api)
endforeach()

set(WARPLINE_FORWARDING_FOLDER ${WARPLINE_FORWARDING_FOLDER} PARENT_SCOPE)
set(WARPLINE_FORWARDED_PATHS ${released_paths} PARENT_SCOPE)
