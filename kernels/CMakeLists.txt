# One build of each vector kernel for AVX-512, AVX2, SSE4 and NEON, and a baseline. The kernels keep arrays of
# vectors, which the scalable instruction sets do not allow.
add_library(detr_highway INTERFACE)
target_link_libraries(detr_highway INTERFACE hwy::hwy)
target_compile_definitions(detr_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|(HWY_AVX3-1)|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

detr_library(detr_kernels
  SOURCES twins.cpp linear_max/cpu.cpp linear_max/linear_max.cpp linear_max/reference.cpp
  PUBLIC detr_torch
  PRIVATE detr_highway)
add_library(detr::kernels ALIAS detr_kernels)

if(DETR_WITH_CUDA)
  target_sources(detr_kernels PRIVATE cuda/stream.cpp)
  target_link_libraries(detr_kernels PRIVATE CUDA::cudart)
endif()
