# Makes the Python package in the build's folder `package`, which can go on Python's path as it is.
set(package ${PROJECT_BINARY_DIR}/package)
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} detr_cpp/*.py detr_cpp/py.typed)
file(MAKE_DIRECTORY ${package}/detr_cpp)
foreach(file IN LISTS python_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${package}/${file} SYMBOLIC)
endforeach()

add_subdirectory(operations)
if(NOT DETR_WITH_OPENCV)
  return()
endif()

add_library(detr_calls OBJECT native/calls.cpp native/detectors.cpp native/entry.cpp native/tables.cpp)
target_link_libraries(detr_calls PUBLIC detr_tables opencv_imgproc)
detr_defaults(detr_calls)

# detr_python_library(TARGET PACKAGE NAME SOURCE COMMANDS). It exports one function, so that nothing of ours takes the
# place of another package's.
function(detr_python_library target folder name source commands)
  add_library(${target} MODULE ${source})
  detr_defaults(${target})
  target_link_libraries(${target} PRIVATE detr_calls ${commands})
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map,-z,defs)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package}/${folder})
endfunction()

detr_python_library(detr_python detr_cpp detr native/without_libtorch.cpp detr_light_commands)
detr_python_library(detr_python_train detr_cpp_train detr_train native/training.cpp detr_torch_commands)
