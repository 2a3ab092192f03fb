# Run by `cmake --install --component libraries`: copies what `program` loads, and `loaded_later`, to `destination`.
list(FILTER loaded_later INCLUDE REGEX "^/")
set(of_the_system "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|cuda))\\.so")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} MODULES ${loaded_later} PRE_EXCLUDE_REGEXES ${of_the_system}
     RESOLVED_DEPENDENCIES_VAR libraries CONFLICTING_DEPENDENCIES_PREFIX found_twice)
foreach(name IN LISTS found_twice_FILENAMES)
  list(GET found_twice_${name} 0 first)
  list(APPEND libraries ${first})
endforeach()

# MKL loads the kernels that suit the processor.
foreach(library IN LISTS libraries)
  if(library MATCHES "^(.*)/libmkl_core\\.so(.*)")
    foreach(processor def mc3 avx2 avx512 cmpt)
      file(GLOB kernels ${CMAKE_MATCH_1}/libmkl_${processor}.so${CMAKE_MATCH_2}
                        ${CMAKE_MATCH_1}/libmkl_vml_${processor}.so${CMAKE_MATCH_2})
      list(APPEND loaded_later ${kernels})
    endforeach()
  endif()
endforeach()

file(INSTALL ${libraries} ${loaded_later} DESTINATION ${CMAKE_INSTALL_PREFIX}/${destination} FOLLOW_SYMLINK_CHAIN
     MESSAGE_NEVER USE_SOURCE_PERMISSIONS)
