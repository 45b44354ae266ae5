# What a wheel holds: the module, the program, and the licences of what they link in.
# Only linking differs from the ordinary build, so a compiler cache serves both.

# Makes everything that links the imported library take bundled.cpp instead, with the same flags.
function(warpline_bundle library)
  get_target_property(type ${library} TYPE)
  if(NOT type MATCHES "SHARED|UNKNOWN")
    return()
  endif()
  set(archive ${CMAKE_CURRENT_BINARY_DIR}/libwarpline_bundled.a)
  set_target_properties(${library} PROPERTIES IMPORTED_CONFIGURATIONS "" IMPORTED_LOCATION ${archive}
    IMPORTED_LOCATION_RELEASE ${archive})
  add_dependencies(${library} warpline_bundled)
endfunction()

if(fmt_VERSION VERSION_LESS 11)
  warpline_bundle(fmt::fmt)
  warpline_bundle(tomlplusplus::tomlplusplus)
else()
  message(WARNING "bundled.cpp does not know fmt ${fmt_VERSION}, so this wheel needs the shared "
                  "libraries of fmt and toml++")
endif()

# A Python from conda may load a C++ library older than the compiler's. The module keeps the shared
# libgcc, since the C library uses that one to end a thread.
target_link_options(warpline_core PRIVATE -static-libstdc++)
target_link_options(warpline PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(warpline PROPERTIES INSTALL_RPATH "")

install(TARGETS warpline DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
install(TARGETS warpline_core DESTINATION warpline COMPONENT python)
install(FILES ${package}/__init__.pyi DESTINATION warpline COMPONENT python)

function(warpline_licence name file)
  if(EXISTS ${file})
    file(REAL_PATH ${file} file)
    install(FILES ${file} RENAME LICENSE.${name} DESTINATION ${SKBUILD_METADATA_DIR}/licenses
            COMPONENT python)
  else()
    message(WARNING "${file} is missing: add the licence of ${name} before you share this wheel")
  endif()
endfunction()

warpline_licence(boost /usr/share/doc/libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev/copyright)
warpline_licence(cli11 /usr/share/doc/libcli11-dev/copyright)
warpline_licence(eigen /usr/share/doc/libeigen3-dev/copyright)
warpline_licence(eigen-mpl /usr/share/common-licenses/MPL-2.0)
warpline_licence(fmt /usr/share/doc/libfmt-dev/copyright)
warpline_licence(libstdc++ /usr/share/doc/libstdc++6/copyright)
warpline_licence(nlohmann-json /usr/share/doc/nlohmann-json3-dev/copyright)
warpline_licence(tomlplusplus /usr/share/doc/libtomlplusplus-dev/copyright)
warpline_licence(zlib /usr/share/doc/zlib1g-dev/copyright)
file(GLOB nanobind_licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
warpline_licence(nanobind "${nanobind_licence}")

# nanobind carries robin-map, whose licence is the comment that opens its header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end)
string(SUBSTRING "${header}" 0 ${end} comment)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${comment}")
warpline_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
