set(operations deformable_attention fused_mlp linear_max max_pool_backward sparse_linear)
list(TRANSFORM operations APPEND /cpu.cpp OUTPUT_VARIABLE cpu_sources)
list(TRANSFORM operations APPEND /cuda.cu OUTPUT_VARIABLE cuda_sources)
list(TRANSFORM operations APPEND /reference.cpp OUTPUT_VARIABLE twin_sources)

detr_library(detr_kernels_cpu
  SOURCES ${cpu_sources} attention/cpu.cpp convolution/patches_cpu.cpp convolution/winograd_cpu.cpp layer_norm/cpu.cpp
          int8_encoder/cpu.cpp muon/cpu.cpp neighbour_attention/cpu.cpp norm_relu/cpu.cpp quality_loss/cpu.cpp residual/cpu.cpp
          tokens/cpu.cpp windows/cpu.cpp
  PRIVATE detr_highway)
detr_compile_apart(detr_kernels_cpu)
if(DETR_TABLES_ONLY)
  return()
endif()

detr_library(detr_kernels
  SOURCES ${twin_sources} attention/attention.cpp compare.cpp convolution/convolution.cpp frozen_weights.cpp twins.cpp
          deformable_attention/deformable_attention.cpp
          fused_mlp/cpu_passes.cpp fused_mlp/device_passes.cpp fused_mlp/fused_mlp.cpp layer_norm/layer_norm.cpp
          linear_max/line_pool.cpp linear_max/linear_max.cpp max_pool_backward/relu_max_pool.cpp muon/muon.cpp
          norm_relu/group_norm_relu.cpp norm_relu/norm_relu.cpp residual/residual.cpp shared_gradient.cpp
          sparse_linear/entries.cpp sparse_linear/sparse_linear.cpp tokens/pointers.cpp
          tokens/tokens.cpp tokens/zone_means.cpp neighbour_attention/neighbour_attention.cpp windows/windows.cpp
  PUBLIC detr_torch
  PRIVATE detr_kernels_cpu)
detr_public_name(detr_kernels kernels)

if(DETR_WITH_CUDA)
  detr_library(detr_kernels_cuda SOURCES ${cuda_sources} PRIVATE CUDA::cudart)
  detr_compile_apart(detr_kernels_cuda)
  target_sources(detr_kernels PRIVATE cuda/stream.cpp sparse_linear/cusparse.cpp)
  target_link_libraries(detr_kernels PRIVATE detr_kernels_cuda CUDA::cudart CUDA::cusparse)
else()
  target_sources(detr_kernels PRIVATE no_cuda/absent.cpp)
endif()
# The tests' CUDA emulator takes the place of these, so the linker must be able to leave them out.
set_property(SOURCE no_cuda/absent.cpp cuda/stream.cpp sparse_linear/cusparse.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
