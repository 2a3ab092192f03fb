# Makes the Python package in the build's folder `package`, which can go on Python's path as it is.
set(package ${PROJECT_BINARY_DIR}/package)
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} detr_cpp/*.py detr_cpp/py.typed)
file(MAKE_DIRECTORY ${package}/detr_cpp)
foreach(file IN LISTS python_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${package}/${file} SYMBOLIC)
endforeach()

add_subdirectory(operations)
