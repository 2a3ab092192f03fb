# From a file to a page's picture, words and rules.
detr_library(detr_pages
  SOURCES page/annotations.cpp page/glyphs.cpp page/language.cpp page/ppocr.cpp page/marks.cpp page/overprints.cpp page/pdf_content.cpp
          page/pdf_page.cpp page/raised.cpp page/reconcile.cpp page/shapes.cpp page/sight.cpp
          page/child_process.cpp page/damage.cpp page/letters.cpp page/ocr.cpp page/pdf.cpp
          page/pdfium.cpp page/phrases.cpp page/rules.cpp page/tesseract.cpp page/scans.cpp page/tags.cpp
  PUBLIC detr_data_images detr_predict
  PRIVATE libdeflate::libdeflate_shared opencv_imgcodecs opencv_imgproc reproc++ ${CMAKE_DL_LIBS})

detr_library(detr_tables
  SOURCES corrections.cpp table.cpp grid/fill.cpp grid/grid.cpp grid/gutters.cpp grid/labels.cpp grid/lines.cpp
          grid/ruling.cpp grid/spans.cpp text/captions.cpp text/cell_text.cpp join/continuation.cpp join/join.cpp find/page_picture.cpp
          align/align.cpp align/locate.cpp formats/csv.cpp formats/document.cpp formats/formats.cpp formats/html.cpp
          formats/json.cpp formats/markdown.cpp formats/number_format.cpp
          formats/table_files.cpp formats/xlsx.cpp formats/xlsx_reader.cpp
          score/text_similarity.cpp score/grits.cpp crop/frame.cpp crop/tiles.cpp find/finder.cpp find/ruled_grids.cpp
          extract/draw.cpp extract/extract.cpp extract/extractor.cpp extract/inputs.cpp extract/reader.cpp
          extract/labelled_pages.cpp extract/layout_tables.cpp extract/page_reader.cpp layout/decode.cpp layout/features.cpp layout/grouping.cpp
          layout/lessons.cpp layout/neighbours.cpp layout/phrases.cpp layout/placed.cpp layout/upright_page.cpp
          layout/tagged.cpp layout/walls.cpp
          extract/fingerprint.cpp extract/page_bytes.cpp
          extract/page_values.cpp values/codes.cpp values/column.cpp values/date.cpp values/locales.cpp values/marks.cpp
          values/names.cpp values/number.cpp values/orders.cpp values/pattern.cpp values/signs.cpp values/totals.cpp
          values/values.cpp
          pointing/obey.cpp pointing/parts_of_pages.cpp pointing/stencil.cpp pointing/templates.cpp
  PUBLIC detr_pages detr_predict
  PRIVATE cereal::cereal ICU::i18n ICU::uc libzip::zip opencv_imgproc pugixml::pugixml simdjson::simdjson)
detr_public_name(detr_tables tables)
target_link_options(detr_tables INTERFACE LINKER:--build-id)  # for extract/fingerprint.cpp
# A fused multiply-add would break GriTS's ties.
set_property(SOURCE score/grits.cpp PROPERTY COMPILE_OPTIONS -ffp-contract=off)

# What `detr review` does, without its server.
detr_library(detr_review
  SOURCES review/edits.cpp review/marked_page.cpp review/pictures.cpp review/records.cpp review/review.cpp
  PUBLIC detr_tables nlohmann_json::nlohmann_json
  PRIVATE opencv_imgproc)
