# What `cmake --install` and CPack deliver: the programs, the libraries and their headers.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(own_libraries ${CMAKE_INSTALL_LIBDIR}/warpline)
file(RELATIVE_PATH from_programs /${CMAKE_INSTALL_BINDIR} /${own_libraries})
set_target_properties(warpline PROPERTIES INSTALL_RPATH $ORIGIN/${from_programs})
install(TARGETS warpline RUNTIME_DEPENDENCY_SET needed COMPONENT program)
install(FILES cli/warpline.bash RENAME warpline COMPONENT program
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT program)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS COMPONENT program)

# A forwarding header takes the place of today's header of the same path.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/warpline)
string(JOIN "|" forwarded ${WARPLINE_FORWARDED_PATHS})
install(DIRECTORY base sim hw models workloads studies validation compat include/warpline/
        DESTINATION ${headers} COMPONENT library FILES_MATCHING PATTERN *.hpp
        REGEX "/(commands|cupti|harness|fitted|presets|recipes|${forwarded})$" EXCLUDE)
install(DIRECTORY ${WARPLINE_FORWARDING_FOLDER}/ DESTINATION ${headers} COMPONENT library)
list(TRANSFORM WARPLINE_LIBRARIES PREPEND warpline_ OUTPUT_VARIABLE libraries)
list(TRANSFORM WARPLINE_PUBLIC_TARGETS PREPEND warpline_public_ OUTPUT_VARIABLE public_targets)
install(TARGETS ${libraries} ${public_targets} EXPORT warpline-targets COMPONENT library
        ARCHIVE DESTINATION ${own_libraries} INCLUDES DESTINATION ${headers} ${CMAKE_INSTALL_INCLUDEDIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpline)
install(EXPORT warpline-targets NAMESPACE warpline:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(warpline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/warpline-config.cmake ${PROJECT_BINARY_DIR}/warpline-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

# The harness is installed if it has been built. It needs CUDA's libraries, so no package has it.
if(TARGET warpline-measure)
  set_target_properties(warpline-measure warpline-inject PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS warpline-measure warpline-inject OPTIONAL
          RUNTIME COMPONENT harness LIBRARY DESTINATION ${own_libraries} COMPONENT harness)
endif()

# The tarball alone carries the shared libraries that another system may lack, with their licences.
install(RUNTIME_DEPENDENCY_SET needed DESTINATION ${own_libraries} COMPONENT bundled EXCLUDE_FROM_ALL
        PRE_INCLUDE_REGEXES libfmt libtomlplusplus PRE_EXCLUDE_REGEXES .)
foreach(name fmt tomlplusplus)
  install(FILES /usr/share/doc/lib${name}-dev/copyright RENAME LICENSE.${name} TYPE DOC OPTIONAL
          COMPONENT bundled EXCLUDE_FROM_ALL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/packages.cmake)
set(CPACK_PACKAGE_CONTACT "warpline maintainers")
set(CPACK_PACKAGE_VENDOR warpline)
set(CPACK_PACKAGE_DESCRIPTION
    "Says how long a kernel, a model or a server takes on a GPU, and what limits it.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_FILE_NAME warpline-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libtomlplusplus-dev, zlib1g-dev")
include(CPack)
