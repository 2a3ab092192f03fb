# One build of each vector kernel for AVX-512, AVX2, SSE4 and NEON, and a baseline. The kernels keep arrays of
# vectors, which the scalable instruction sets do not allow.
add_library(detr_highway INTERFACE)
target_link_libraries(detr_highway INTERFACE hwy::hwy)
target_compile_definitions(detr_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|(HWY_AVX3-1)|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

set(operations fused_mlp linear_max max_pool_backward sparse_linear)
list(TRANSFORM operations APPEND /cpu.cpp OUTPUT_VARIABLE cpu_sources)
list(TRANSFORM operations APPEND /cuda.cu OUTPUT_VARIABLE cuda_sources)
list(TRANSFORM operations APPEND /reference.cpp OUTPUT_VARIABLE twin_sources)

detr_library(detr_kernels_cpu SOURCES ${cpu_sources} attention/cpu.cpp residual/cpu.cpp PRIVATE detr_highway)

detr_library(detr_kernels
  SOURCES ${twin_sources} attention/attention.cpp compare.cpp twins.cpp fused_mlp/cpu_passes.cpp fused_mlp/device_passes.cpp
          fused_mlp/fused_mlp.cpp linear_max/linear_max.cpp max_pool_backward/relu_max_pool.cpp
          residual/residual.cpp sparse_linear/entries.cpp sparse_linear/sparse_linear.cpp
  PUBLIC detr_torch
  PRIVATE detr_kernels_cpu)
add_library(detr::kernels ALIAS detr_kernels)

if(DETR_WITH_CUDA)
  detr_library(detr_kernels_cuda SOURCES ${cuda_sources} PRIVATE CUDA::cudart)
  target_sources(detr_kernels PRIVATE cuda/stream.cpp sparse_linear/cusparse.cpp)
  target_link_libraries(detr_kernels PRIVATE detr_kernels_cuda CUDA::cudart CUDA::cusparse)
else()
  target_sources(detr_kernels PRIVATE cuda/absent.cpp)
endif()
