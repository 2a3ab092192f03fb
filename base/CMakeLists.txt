detr_library(detr_base
  SOURCES checksum.cpp csv.cpp files.cpp json.cpp log.cpp messages.cpp resources.cpp settings.cpp text.cpp unicode.cpp
          unfinished.cpp cpu_quota.cpp installed.cpp interrupts.cpp own_process.cpp threads.cpp
          forks.cpp worker_process.cpp workers.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Crc32c::crc32c ${DETR_ICONV})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/detr/generated/installed_paths.inc @ONLY CONTENT [[
static const char* const kBuiltWithPdfium = R"(@DETR_PDFIUM@)";
static const char* const kBuiltWithTesseract = R"(@DETR_TESSERACT@)";
static const char* const kBuiltWithPpocr = R"(@DETR_PPOCR@)";
static const char* const kBuiltWithOnnxRuntime = R"(@DETR_ONNXRUNTIME@)";
]])
target_include_directories(detr_base PRIVATE ${PROJECT_BINARY_DIR}/detr/generated)
