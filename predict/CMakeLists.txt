detr_library(detr_card SOURCES card.cpp detections.cpp preprocessing.cpp PUBLIC detr_data_base)

detr_library(detr_builtin SOURCES builtin.cpp)
file(GLOB model_files ${PROJECT_SOURCE_DIR}/models/*/config.json ${PROJECT_SOURCE_DIR}/models/*/model.*)
set_source_files_properties(builtin.cpp PROPERTIES OBJECT_DEPENDS "${model_files}"
                            COMPILE_DEFINITIONS "DETR_MODELS_DIR=\"${PROJECT_SOURCE_DIR}/models\"")

if(NOT DETR_WITH_OPENCV)
  return()
endif()

# ONNX Runtime is loaded on first use, so only its headers are needed here.
if(DETR_ONNXRUNTIME)
  cmake_path(GET DETR_ONNXRUNTIME PARENT_PATH beside)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h HINTS ${beside}/../include REQUIRED
            PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  detr_library(detr_sessions SOURCES onnx_session.cpp own_operators.cpp PRIVATE detr_base detr_kernels_cpu ${CMAKE_DL_LIBS})
  target_include_directories(detr_sessions SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
else()
  detr_library(detr_sessions SOURCES onnx_absent.cpp)
endif()

detr_library(detr_predict SOURCES given_words.cpp onnx.cpp onnx_card.cpp onnx_inputs.cpp output_names.cpp predictor.cpp
          tiles.cpp
  PUBLIC detr_builtin detr_card detr_data_annotations detr_data_images detr_sessions)
