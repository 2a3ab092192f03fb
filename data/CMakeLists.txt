detr_library(detr_data_base SOURCES dataset.cpp mask_polygons.cpp masks.cpp placement.cpp PUBLIC detr_base)
# A fused multiply-add would round an outline differently from pycocotools.
target_compile_options(detr_data_base PRIVATE -ffp-contract=off)

if(NOT DETR_WITH_OPENCV)
  return()
endif()

detr_library(detr_data_images
  SOURCES images/depth.cpp images/draw.cpp images/header.cpp images/image.cpp images/prepare.cpp
          images/rearrange.cpp images/resample.cpp images/scan.cpp images/skew.cpp images/text_height.cpp
          images/drawing_file.cpp images/font.cpp images/ink.cpp images/lettering.cpp images/listing.cpp images/paper.cpp
          images/mask_pictures.cpp
          characters.cpp programs.cpp video/ffmpeg.cpp video/reader.cpp video/writer.cpp words/scripts.cpp
  PUBLIC detr_data_base opencv_core
  PRIVATE Freetype::Freetype ICU::uc libdeflate::libdeflate_shared opencv_imgproc opencv_imgcodecs reproc++)
set_property(SOURCE images/font.cpp PROPERTY COMPILE_DEFINITIONS "DETR_FONT_DIR=\"${DETR_FONT_DIR}\"")

detr_library(detr_data_annotations
  SOURCES annotations/adopt.cpp annotations/box_forms.cpp annotations/box_repair.cpp annotations/coco.cpp
          annotations/brush_strokes.cpp annotations/coco_masks.cpp annotations/coco_writer.cpp annotations/losses.cpp
          annotations/cvat.cpp annotations/html_file.cpp annotations/image_finder.cpp annotations/index.cpp
          annotations/index_encoding.cpp annotations/json_file.cpp annotations/json_list.cpp annotations/json_lists.cpp
          annotations/label_formats.cpp annotations/label_studio.cpp annotations/labelme.cpp annotations/layout.cpp
          annotations/load.cpp annotations/per_image.cpp annotations/voc.cpp annotations/xml_file.cpp
          annotations/voc_writer.cpp annotations/yolo.cpp annotations/yolo_layout.cpp
          checks/accounts.cpp checks/checks.cpp checks/files.cpp checks/labels.cpp
          words/features.cpp words/markup.cpp words/placing.cpp words/tsv.cpp words/words.cpp
          writing/dataset_writer.cpp
  PUBLIC detr_data_base
  PRIVATE detr_data_images cereal::cereal LibXml2::LibXml2 nlohmann_json::nlohmann_json pugixml::pugixml
          simdjson::simdjson yaml-cpp::yaml-cpp)

detr_library(detr_data_synth
  SOURCES synth/content.cpp synth/fonts.cpp synth/labels.cpp synth/pictures.cpp synth/render.cpp synth/style.cpp
          synth/synth.cpp synth/page_parts.cpp synth/pages.cpp synth/texts.cpp synth/typeset.cpp synth/wear.cpp
  PUBLIC detr_data_images
  PRIVATE detr_data_annotations Freetype::Freetype opencv_imgproc)

detr_library(detr_data
  SOURCES batching/augment.cpp batching/echoes.cpp batching/loader.cpp batching/mirroring.cpp batching/padded.cpp batching/photographs.cpp
          batching/stretched.cpp batching/targets.cpp
  PUBLIC detr_data_annotations detr_data_images detr_data_synth)
detr_public_name(detr_data data)
