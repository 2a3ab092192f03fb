# The recipes of configs/ are built into the program.
file(GLOB recipe_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.json)
detr_embed(generated/builtin_recipes.inc STEM ${recipe_files})

# What needs no libtorch.
detr_library(detr_plain
  SOURCES config/defaults.cpp config/hub_files.cpp
          config/model_card.cpp config/model_options.cpp config/recipe.cpp
          eval/coco_metrics.cpp eval/report.cpp eval/tally.cpp report/plot.cpp report/run_report.cpp
          runtime/device_names.cpp train/checkpoints.cpp train/metrics_log.cpp train/progress.cpp train/run_state.cpp train/schedule.cpp
          train/tensorboard.cpp weights/formats/pickle.cpp weights/formats/pth_index.cpp
          weights/formats/safetensors_index.cpp weights/formats/zip.cpp
  PUBLIC detr_card nlohmann_json::nlohmann_json)
target_link_libraries(detr_plain PRIVATE libzip::zip)
target_include_directories(detr_plain PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# A fused multiply-add would round areas and thresholds differently from pycocotools.
set_property(SOURCE eval/coco_metrics.cpp PROPERTY COMPILE_OPTIONS -ffp-contract=off)

# The models, the loss and the training step: libtorch, but no OpenCV.
detr_library(detr_core
  SOURCES api/process.cpp distributed/group.cpp distributed/meeting.cpp
          loss/layer_losses.cpp loss/losses.cpp loss/masks.cpp loss/pairs.cpp loss/set_loss.cpp loss/terms.cpp
          runtime/allocator.cpp runtime/devices.cpp runtime/process.cpp runtime/thread_groups.cpp
          runtime/warnings.cpp train/agreement.cpp train/gradients.cpp train/graphs.cpp train/memory_limit.cpp
          train/graphs_$<IF:$<BOOL:${DETR_WITH_CUDA}>,cuda,absent>.cpp train/loss_sums.cpp
          train/optimizer.cpp train/step.cpp train/upload.cpp weights/tensor_files.cpp zoo/architectures.cpp
          zoo/export.cpp zoo/fine_tuning.cpp zoo/forward.cpp zoo/model.cpp zoo/recipes.cpp
          zoo/simple_models.cpp zoo/stored_model.cpp zoo/layout.cpp
  PUBLIC detr_plain
  PRIVATE detr_builtin detr_kernels_cpu detr_matcher)
# These files only call libtorch, and torch::nn's templates take a long time to optimise.
target_compile_options(detr_core PRIVATE $<$<CONFIG:Release>:-O1>)

# Each folder of models/ lists its own files: `plain_sources` need no libtorch, and `tensor_sources` do.
file(GLOB source_lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} models/*/sources.cmake)
foreach(source_list IN LISTS source_lists)
  set(plain_sources "")
  set(tensor_sources "")
  include(${source_list})
  cmake_path(GET source_list PARENT_PATH folder)
  list(TRANSFORM plain_sources PREPEND ${folder}/)
  list(TRANSFORM tensor_sources PREPEND ${folder}/)
  target_sources(detr_plain PRIVATE ${plain_sources})
  target_sources(detr_core PRIVATE ${tensor_sources})
endforeach()

if(DETR_WITH_MPI)
  target_sources(detr_core PRIVATE distributed/mpi.cpp)
  target_link_libraries(detr_core PRIVATE ${CMAKE_DL_LIBS})
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  file(REAL_PATH ${mpi_library} mpi_file)
  # By its major version, so that an update of MPI is found.
  string(REGEX REPLACE "(\\.so\\.[0-9]+)\\..*" "\\1" mpi_file ${mpi_file})
  target_include_directories(detr_core SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  set_property(SOURCE distributed/group.cpp APPEND PROPERTY COMPILE_DEFINITIONS DETR_WITH_MPI)
  set_property(SOURCE distributed/mpi.cpp PROPERTY COMPILE_DEFINITIONS OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX
               "DETR_MPI_LIBRARY=\"${mpi_file}\"")
endif()
if(DETR_WITH_NCCL)
  target_sources(detr_core PRIVATE distributed/nccl.cpp)
  set_property(SOURCE distributed/group.cpp APPEND PROPERTY COMPILE_DEFINITIONS DETR_WITH_NCCL)
  set_property(SOURCE distributed/nccl.cpp PROPERTY COMPILE_DEFINITIONS USE_C10D_NCCL)
  set_property(SOURCE distributed/nccl.cpp PROPERTY COMPILE_OPTIONS -isystem ${NCCL_INCLUDE_DIR})
endif()

if(DETR_WITH_OPENCV)
  detr_library(detr_hub SOURCES zoo/hub/cache.cpp zoo/hub/http.cpp zoo/hub/hub.cpp
    PUBLIC detr_plain
    PRIVATE OpenSSL::Crypto ${CMAKE_DL_LIBS})
  target_include_directories(detr_hub SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

  # Predicting and scoring, whatever runs the model. detr_light and detr_library each hold these objects.
  add_library(detr_scoring OBJECT
    api/detector.cpp api/evaluation.cpp api/prelabels.cpp api/video.cpp eval/evaluate.cpp eval/mistakes.cpp
    eval/table_scores.cpp eval/trained_images.cpp report/detector_sections.cpp report/evaluation_report.cpp report/pictures.cpp)
  target_link_libraries(detr_scoring PUBLIC detr_plain detr_data detr_tables opencv_imgproc OpenSSL::Crypto)
  detr_defaults(detr_scoring)

  detr_library(detr_light SOURCES api/without_libtorch.cpp PUBLIC detr_scoring)

  detr_library(detr_onnx
    SOURCES onnx/arithmetic_rules.cpp onnx/export.cpp onnx/free_numbers.cpp onnx/graph.cpp onnx/layer_rules.cpp
            onnx/own_rules.cpp onnx/shape_rules.cpp onnx/signatures.cpp onnx/trace.cpp onnx/translation.cpp
    PRIVATE detr_core detr_kernels detr_predict opencv_imgproc)
  target_compile_options(detr_onnx PRIVATE -O0)  # it only lists what a network does

  detr_library(detr_library
    SOURCES api/stored_detector.cpp api/tensors.cpp api/training.cpp eval/detect.cpp report/validation_report.cpp
            train/first_state.cpp train/run_folder.cpp train/fitted_recipe.cpp train/fitted_size.cpp
            train/replay.cpp train/trainer.cpp
            train/training_data.cpp train/validation.cpp train/lesson_loader.cpp
    PUBLIC detr_core detr_hub detr_scoring
    PRIVATE detr_matcher detr_onnx)
  # The others include no libtorch, and would compile slower for it.
  set_property(SOURCE api/tensors.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  # A user of detr::detr also gets libtorch's headers, which the command line compiles faster without.
  add_library(detr_everything INTERFACE)
  target_link_libraries(detr_everything INTERFACE detr_library detr_matcher)
  detr_public_name(detr_everything detr)
endif()
