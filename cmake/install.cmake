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

if(NOT DETR_TABLES_ONLY)
  install(TARGETS detr_highway detr_torch EXPORT core)
  if(NOT hwy_FOUND)
    install(TARGETS hwy EXPORT core)
  endif()
  detr_install(core kernels matcher)
endif()
if(DETR_WITH_OPENCV)
  detr_install(tables base data predict tables)
endif()
if(DETR_WITH_OPENCV AND NOT DETR_TABLES_ONLY)
  detr_install(training detr)
  # It looks beside itself first, and only then where it was built.
  set(own_libraries ${CMAKE_INSTALL_LIBDIR}/detr-cpp)
  file(RELATIVE_PATH up /${CMAKE_INSTALL_BINDIR} /)
  # The built program has that path too. CMake would keep room for it with empty entries, which mean the current folder.
  set_target_properties(detr_cli detr_light_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${up}${own_libraries}"
                        INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS detr_cli detr_light_cli)
  install(CODE "set(program [[$<TARGET_FILE:detr_cli>]])
                set(loaded_later [[${DETR_PDFIUM};${DETR_ONNXRUNTIME};${CURL_LIBRARIES}]])
                set(destination [[${own_libraries}]])
                include([[${PROJECT_SOURCE_DIR}/cmake/install_libraries.cmake]])"
          COMPONENT libraries EXCLUDE_FROM_ALL)
  install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/detr-cpp)
endif()

configure_file(cmake/detrConfig.cmake.in detrConfig.cmake @ONLY)
write_basic_package_version_file(detrConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/detrConfig.cmake ${PROJECT_BINARY_DIR}/detrConfigVersion.cmake
        DESTINATION ${package_folder})
