# What `cmake --install` puts in place, for find_package(detr).
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/detr)

# Installs the libraries of some folders as one part of the package, and their headers that begin "Public API".
function(detr_install part)
  foreach(folder IN LISTS ARGN)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    install(TARGETS ${targets} EXPORT ${part})
    file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.h)
    foreach(header IN LISTS headers)
      file(STRINGS ${header} first_line LIMIT_COUNT 1)
      cmake_path(GET header PARENT_PATH place)
      if(first_line MATCHES "^// Public API")
        install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/detr-cpp/${place})
      endif()
    endforeach()
  endforeach()
  install(EXPORT ${part} NAMESPACE detr:: DESTINATION ${package_folder})
endfunction()

install(TARGETS detr_highway detr_torch EXPORT core)
detr_install(core kernels matcher)
if(DETR_WITH_OPENCV)
  detr_install(training data detr)
  set_target_properties(detr_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS detr_cli)
  install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/detr-cpp)
endif()

configure_file(cmake/detrConfig.cmake.in detrConfig.cmake @ONLY)
write_basic_package_version_file(detrConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/detrConfig.cmake ${PROJECT_BINARY_DIR}/detrConfigVersion.cmake
        DESTINATION ${package_folder})
