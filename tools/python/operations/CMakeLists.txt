# The PyTorch operations of detr_cpp. They use only libtorch's stable ABI, so one build serves 2.10 and later.
add_library(detr_operations MODULE deformable_attention.cpp layer_losses.cpp lists.cpp matching.cpp)
detr_defaults(detr_operations)
set(package ${PROJECT_BINARY_DIR}/package/detr_cpp)
set_target_properties(detr_operations PROPERTIES CXX_VISIBILITY_PRESET hidden  # as libtorch's stable types are
                      LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_options(detr_operations PRIVATE -O2)  # a small match is mostly this code
target_include_directories(detr_operations SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
target_compile_definitions(detr_operations PRIVATE TORCH_TARGET_VERSION=0x020a000000000000)
target_link_libraries(detr_operations PRIVATE detr_kernels_cpu detr_matcher_cpu torch_cpu)
target_link_options(detr_operations PRIVATE LINKER:--as-needed)  # other builds of torch have other libraries
if(DETR_WITH_CUDA)
  target_link_libraries(detr_operations PRIVATE detr_kernels_cuda detr_matcher_cuda torch_cuda)
  target_compile_definitions(detr_operations PRIVATE USE_CUDA)
endif()

# set_loss reads its settings from the recipes.
file(GLOB recipes CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/configs/*.json)
file(MAKE_DIRECTORY ${package}/configs)
foreach(recipe IN LISTS recipes)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${recipe} ${package}/${recipe} SYMBOLIC)
endforeach()
