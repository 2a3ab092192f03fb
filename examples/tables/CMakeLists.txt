# cmake -S examples/tables -B build/tables -DCMAKE_PREFIX_PATH=WHERE_DETR_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(detr-tables-example LANGUAGES CXX)
if(NOT TARGET detr::tables)
  find_package(detr REQUIRED COMPONENTS tables)
endif()

add_executable(tables_to_csv tables_to_csv.cpp)
target_link_libraries(tables_to_csv PRIVATE detr::tables)
