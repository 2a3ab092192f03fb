// Where the files are that are loaded or run on first use. A variable of the same name overrides each.
#pragma once

#include <string>

namespace detr {

std::string pdfium_library();        // DETR_PDFIUM
std::string tesseract_program();     // DETR_TESSERACT
std::string ppocr_model();           // DETR_PPOCR
std::string onnx_runtime_library();  // DETR_ONNXRUNTIME

bool is_tesseract_asked_for();

}  // namespace detr
