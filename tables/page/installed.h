// Where the build was told that PDFium and Tesseract are. A variable of the same name overrides each.
#pragma once

#include <string>

namespace detr {

std::string pdfium_library();     // DETR_PDFIUM
std::string tesseract_program();  // DETR_TESSERACT

}  // namespace detr
