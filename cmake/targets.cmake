include(GNUInstallDirs)

# What every target of this project shares. Includes are written from the root.
function(detr_defaults target)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/detr-cpp>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)
endfunction()

# detr_library(NAME SOURCES ... [PUBLIC libraries] [PRIVATE libraries])
function(detr_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  detr_defaults(${name})
endfunction()

# detr_embed(OUTPUT STEM|FILENAME FILE...): writes the entries of a C++ map, from that part of each path to its text.
function(detr_embed output part)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(entries "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path ${part} name)
    file(READ ${path} text)
    string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@entries@" @ONLY)
endfunction()

# Leaves targets out of a unity build: a vector kernel's file includes itself, and the .cu files repeat names.
function(detr_compile_apart)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD OFF)
endfunction()

# The target is detr::NAME, both installed and as a subproject.
function(detr_public_name target name)
  add_library(detr::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endfunction()
