# Nothing in this folder is hot, and CLI11 and libtorch's templates are slow to optimise.
add_compile_options(-O1)

# The commands that are the same with libtorch and without.
add_library(detr_commands OBJECT command_line.cpp common.cpp)
target_link_libraries(detr_commands PUBLIC CLI11::CLI11 detr_plain)
set_property(SOURCE command_line.cpp PROPERTY COMPILE_DEFINITIONS "DETR_VERSION=\"${PROJECT_VERSION}\"")
detr_defaults(detr_commands)

detr_library(detr_bench
  SOURCES bench/matcher_bench.cpp bench/matcher_problems.cpp bench/matcher_report.cpp bench/matcher_variants.cpp
          bench/kernel_cases.cpp bench/kernels_bench.cpp bench/kernels_report.cpp bench/measure.cpp
          bench/count_flops.cpp bench/step_bench.cpp
  PUBLIC detr_core
  PRIVATE detr_matcher)
target_compile_definitions(detr_bench PRIVATE $<$<BOOL:${DETR_WITH_DLIB}>:DETR_WITH_DLIB>)

detr_library(detr_torch_commands SOURCES bench.cpp bench_kernels.cpp bench_matcher.cpp bench_step.cpp
             PUBLIC detr_commands detr_bench)

# The whole program.
add_executable(detr_cli main.cpp)
detr_defaults(detr_cli)
target_link_libraries(detr_cli PRIVATE detr_torch_commands)
set_target_properties(detr_cli PROPERTIES OUTPUT_NAME detr)

if(DETR_WITH_OPENCV)
  target_sources(detr_commands PRIVATE data_check.cpp data_convert.cpp data_show.cpp data_synth.cpp eval.cpp extract.cpp
                 folder_run.cpp grits.cpp data_align.cpp images.cpp predict.cpp reading.cpp save_labels.cpp
                 table_output.cpp)
  target_link_libraries(detr_commands PUBLIC detr_tables)
  set_property(SOURCE bench.cpp command_line.cpp bench/matcher_bench.cpp APPEND PROPERTY COMPILE_DEFINITIONS DETR_WITH_OPENCV)
  find_path(HTTPLIB_INCLUDE_DIR httplib.h)
  if(HTTPLIB_INCLUDE_DIR)
    add_subdirectory(review)
    target_link_libraries(detr_commands PUBLIC detr_review_command)
    set_property(SOURCE command_line.cpp APPEND PROPERTY COMPILE_DEFINITIONS DETR_WITH_REVIEW)
  else()
    message(STATUS "cpp-httplib was not found, so there will be no `detr review`")
  endif()

  target_sources(detr_bench PRIVATE bench/trained_workload.cpp)
  target_link_libraries(detr_bench PUBLIC detr_library)
  target_sources(detr_torch_commands PRIVATE bench_eval.cpp bench_grits.cpp export.cpp train.cpp)

  # Loading libtorch takes longer than reading a PDF. So `detr` has none, and hands over to `detr-torch` what needs it.
  detr_library(detr_light_commands SOURCES without_libtorch.cpp PUBLIC detr_commands detr_light)
  add_executable(detr_light_cli main.cpp)
  detr_defaults(detr_light_cli)
  target_link_libraries(detr_light_cli PRIVATE detr_light_commands)
  set_target_properties(detr_light_cli PROPERTIES OUTPUT_NAME detr)
  set_target_properties(detr_cli PROPERTIES OUTPUT_NAME detr-torch)
  add_dependencies(detr_cli detr_light_cli)
endif()
add_subdirectory(python)
