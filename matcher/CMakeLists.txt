detr_library(detr_matcher_cpu SOURCES cost_cpu.cpp masks_cpu.cpp solve_cpu.cpp PRIVATE detr_highway)
detr_compile_apart(detr_matcher_cpu)

detr_library(detr_matcher
  SOURCES boxes.cpp checks.cpp device.cpp matcher.cpp reference.cpp
  PUBLIC detr_kernels
  PRIVATE detr_matcher_cpu)
detr_public_name(detr_matcher matcher)
# It calls the CUDA kernels, so the linker must be able to leave it out.
set_property(SOURCE device.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

if(DETR_WITH_DLIB)
  detr_library(detr_matcher_dlib SOURCES solve_dlib.cpp PRIVATE dlib::dlib)
  target_link_libraries(detr_matcher PRIVATE detr_matcher_dlib)
  set_property(SOURCE matcher.cpp APPEND PROPERTY COMPILE_DEFINITIONS DETR_WITH_DLIB)
endif()

if(DETR_WITH_CUDA)
  detr_library(detr_matcher_cuda SOURCES cost_cuda.cu masks_cuda.cu solve_cuda.cu PRIVATE CUDA::cudart)
  detr_compile_apart(detr_matcher_cuda)
  target_link_libraries(detr_matcher PRIVATE detr_matcher_cuda)
  set_property(SOURCE matcher.cpp APPEND PROPERTY COMPILE_DEFINITIONS DETR_WITH_CUDA)
endif()
