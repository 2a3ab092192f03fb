// Public API: for a package that brings along the files that the library would look for where it was built.
#pragma once

#include <filesystem>

namespace detr {

// An empty path leaves the build's own.
struct Resources {
  std::filesystem::path fonts;                                   // the folder that tables are rendered with
  std::filesystem::path pdfium, onnx_runtime, ppocr, tesseract;  // unless the environment names others
};

// For the whole process. Call it before any other thread uses the library.
void set_resources(Resources resources);
const Resources& resources();

}  // namespace detr
