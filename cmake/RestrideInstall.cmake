# Install rules, the CMake package and CPack. Every path is relative, so that the prefix can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/restride)

# To change a search path on installing, CMake pads it with empty entries, each of which has the loader look in the
# working folder. So every file is built with the search path that it keeps.
set(library_search_path $ORIGIN)
if(hwy_DIR)
  get_filename_component(highway_folder ${hwy_DIR}/../.. REALPATH)
  if(NOT highway_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND library_search_path ${highway_folder})
  endif()
endif()

# Each component has a file of targets of its own, so that only those asked for need their dependencies.
function(restride_install component target)
  if(NOT TARGET ${target})
    return()
  endif()
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${component} INSTALL_RPATH "${library_search_path}" BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} EXPORT ${component}-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${component}-targets NAMESPACE restride:: DESTINATION ${package_folder})
  export(EXPORT ${component}-targets NAMESPACE restride:: FILE ${PROJECT_BINARY_DIR}/${component}-targets.cmake)
endfunction()

restride_install(restride restride)
restride_install(cudnn restride_cudnn)
restride_install(dlpack restride_dlpack)
restride_install(files restride_files)
restride_install(xtensor restride_xtensor)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/restride TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

if(TARGET restride_cli)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(restride_cli PROPERTIES BUILD_RPATH $ORIGIN/${libraries})
  install(PROGRAMS $<TARGET_FILE:restride_cli> TYPE BIN)
endif()

# With the exported targets, these two make the build folder a package as well.
configure_file(${PROJECT_SOURCE_DIR}/cmake/restride-config.cmake ${PROJECT_BINARY_DIR} COPYONLY)
write_basic_package_version_file(restride-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/restride-config.cmake ${PROJECT_BINARY_DIR}/restride-config-version.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_CONTACT "The restride authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
