find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the compiler, not in their own code.
add_library(detr_testing INTERFACE)
target_link_libraries(detr_testing INTERFACE GTest::gmock)
target_compile_options(detr_testing INTERFACE -O0)

# detr_tests(NAME SOURCES ... LIBRARIES ...). Programs are few, because each takes long to link.
function(detr_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} detr_testing GTest::gmock_main)
  detr_defaults(${name})
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

# Tests that each program runs on the backends that it has.
add_library(detr_suites OBJECT
  kernels/convolution_suite.cpp kernels/cpu_suite.cpp kernels/fused_mlp_suite.cpp kernels/linear_max_suite.cpp
  kernels/windows_suite.cpp
  kernels/deformable_attention_suite.cpp kernels/int8_encoder_suite.cpp kernels/layer_losses_suite.cpp
  kernels/relu_max_pool_suite.cpp kernels/sparse_linear_suite.cpp kernels/tokens_suite.cpp matcher/suite.cpp)
target_link_libraries(detr_suites PUBLIC detr_core detr_matcher detr_highway PRIVATE detr_testing)
target_compile_definitions(detr_suites PRIVATE $<$<BOOL:${DETR_WITH_DLIB}>:DETR_WITH_DLIB>)
detr_defaults(detr_suites)

# Apart, so that `./run cuda-build` can compile the tests that include CUDA's headers without all the others.
add_library(detr_gpu_tests OBJECT gpu/nccl_test.cpp matcher/gpu_test.cpp)
target_link_libraries(detr_gpu_tests PRIVATE detr_torch detr_testing)
target_compile_definitions(detr_gpu_tests PRIVATE $<$<BOOL:${DETR_WITH_CUDA}>:DETR_WITH_CUDA>
                                                  $<$<BOOL:${DETR_WITH_NCCL}>:DETR_WITH_NCCL>)
detr_defaults(detr_gpu_tests)

detr_tests(tensor_tests
  SOURCES detr/consensus_test.cpp detr/cuts_test.cpp detr/detr_test.cpp detr/optimizer_test.cpp detr/recorded_step_test.cpp
          detr/safetensors_test.cpp
          detr/recipe_test.cpp detr/schedule_test.cpp detr/set_loss_test.cpp detr/step_test.cpp gpu/devices_test.cpp
          gpu/agreement_test.cpp
          gpu/graphs_test.cpp gpu/launch_test.cpp gpu/meeting_test.cpp gpu/memory_limit_test.cpp kernels/kernels_test.cpp
          kernels/twins_test.cpp matcher/matcher_test.cpp
  LIBRARIES detr_gpu_tests detr_suites)

foreach(probe criterion_probe step_probe)
  add_executable(detr_${probe} support/${probe}.cpp)
  target_link_libraries(detr_${probe} PRIVATE detr_core detr_matcher)
  target_compile_options(detr_${probe} PRIVATE -O0)
  detr_defaults(detr_${probe})
endforeach()

# detr_sanitized_copy(NAME SANITIZERS TARGET...): the targets' sources once more. Objects come first on the link line,
# so they take the place of the libraries' own.
function(detr_sanitized_copy name sanitizers)
  add_library(${name} OBJECT)
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(target IN LISTS ARGN)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(${name} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${target})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/detr/generated)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    target_link_libraries(${name} PRIVATE ${libraries} INTERFACE ${target})
  endforeach()
  target_compile_options(${name} PUBLIC -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all PRIVATE -O0)
  target_link_options(${name} INTERFACE -fsanitize=${sanitizers})
endfunction()

if(DETR_WITH_OPENCV)
  # All that needs no libtorch.
  detr_sanitized_copy(detr_sanitized_plain address,undefined
    detr_base detr_data_base detr_data_images detr_data_annotations detr_data_synth detr_data
    detr_card detr_predict detr_pages detr_tables detr_plain detr_hub)
  set_property(SOURCE ../data/images/font.cpp PROPERTY COMPILE_DEFINITIONS "DETR_FONT_DIR=\"${DETR_FONT_DIR}\"")
  detr_tests(plain_tests
    SOURCES base/unicode_test.cpp data/augmentation_test.cpp data/damage_test.cpp data/prepare_test.cpp data/rearrange_test.cpp
            data/words_test.cpp data/writing_test.cpp tables/alignment_test.cpp tables/cell_text_test.cpp
            data/fields_test.cpp data/mirroring_test.cpp
            tables/letters_test.cpp base/cpu_quota_test.cpp tables/grid_test.cpp tables/mending_test.cpp
            tables/grits_reference_test.cpp detr/log_test.cpp tables/table_test.cpp tables/extraction_test.cpp
            tables/join_test.cpp tables/layout_test.cpp detr/tally_test.cpp detr/tiles_test.cpp
            fuzz/weights_fuzzer.cpp fuzz/weights_test.cpp
            support/sanitizer_options.cpp
    LIBRARIES detr_sanitized_plain opencv_imgproc)

  detr_tests(api_tests
    SOURCES detr/api_test.cpp detr/architecture_test.cpp detr/detect_test.cpp detr/run_folder_test.cpp detr/warnings_test.cpp
    LIBRARIES detr::detr opencv_imgproc)

  # The whole program on those objects, for the command line's tests that are marked `sanitized`.
  add_executable(detr_sanitized ../tools/main.cpp support/sanitizer_options.cpp)
  target_link_libraries(detr_sanitized PRIVATE detr_sanitized_plain detr_light_commands)
  add_executable(detr_sanitized-torch ../tools/main.cpp support/sanitizer_options.cpp)
  target_link_libraries(detr_sanitized-torch PRIVATE detr_sanitized_plain detr_torch_commands)

  detr_sanitized_copy(detr_sanitized_loader thread detr_data)
  detr_tests(loader_tests SOURCES data/loader_test.cpp LIBRARIES detr_sanitized_loader opencv_imgproc)
endif()

# The kernels once more, under sanitizers, with the .cu files built by the host compiler.
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS ../kernels/*.cu ../matcher/*.cu)
file(GLOB cpu_sources CONFIGURE_DEPENDS ../kernels/*/*cpu.cpp ../matcher/*_cpu.cpp)
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
add_library(detr_sanitized_kernels OBJECT
  ${cuda_sources} ${cpu_sources} support/emulator/emulator.cpp support/emulator/emulator_test.cpp)
target_include_directories(detr_sanitized_kernels BEFORE PRIVATE support/emulator/include)
target_link_libraries(detr_sanitized_kernels PRIVATE detr_highway GTest::gtest)
target_compile_options(detr_sanitized_kernels PRIVATE -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(detr_sanitized_kernels INTERFACE -fsanitize=address,undefined)
detr_defaults(detr_sanitized_kernels)
detr_compile_apart(detr_sanitized_kernels)

detr_tests(sanitized_tests
  SOURCES kernels/sanitized_test.cpp matcher/sanitized_test.cpp support/emulator/libraries.cpp support/sanitizer_options.cpp
  LIBRARIES detr_sanitized_kernels detr_suites)

# `./run test` builds these as users do. Here they are for the linters.
if(DETR_WITH_OPENCV)
  add_subdirectory(../examples examples EXCLUDE_FROM_ALL)
  add_subdirectory(../examples/tables tables_example EXCLUDE_FROM_ALL)
endif()
