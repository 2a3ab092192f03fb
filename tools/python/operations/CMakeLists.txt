# The PyTorch operations of detr_cpp. They use only libtorch's stable ABI, so one build serves 2.10 and later.
add_library(detr_operations MODULE ops.cpp)
detr_defaults(detr_operations)
set_target_properties(detr_operations PROPERTIES CXX_VISIBILITY_PRESET hidden  # as libtorch's stable types are
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/package/detr_cpp)
target_include_directories(detr_operations SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
target_compile_definitions(detr_operations PRIVATE TORCH_TARGET_VERSION=0x020a000000000000)
target_link_libraries(detr_operations PRIVATE detr_matcher_cpu torch_cpu)
if(DETR_WITH_CUDA)
  target_link_libraries(detr_operations PRIVATE detr_matcher_cuda torch_cuda)
  target_compile_definitions(detr_operations PRIVATE USE_CUDA)
endif()
