detr_library(detr_card SOURCES card.cpp preprocessing.cpp PUBLIC detr_data_base)

if(DETR_WITH_OPENCV)
  detr_library(detr_predict SOURCES given_words.cpp output_names.cpp predictor.cpp
    PUBLIC detr_card detr_data_annotations detr_data_images)
endif()
