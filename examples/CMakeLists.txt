# cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=WHERE_DETR_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(detr-examples LANGUAGES CXX)
if(NOT TARGET detr::detr)
  find_package(detr REQUIRED)
endif()

add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE detr::matcher)

add_executable(custom_detector custom_detector.cpp)
target_link_libraries(custom_detector PRIVATE detr::detr)

add_executable(application application.cpp)
target_link_libraries(application PRIVATE detr::detr)

add_executable(denoising_detector denoising_detector.cpp)
target_link_libraries(denoising_detector PRIVATE detr::detr)

add_executable(rotated_boxes rotated_boxes.cpp)
target_link_libraries(rotated_boxes PRIVATE detr::detr opencv_imgproc)
