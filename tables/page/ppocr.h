// PaddlePaddle's recogniser PP-OCR, on ONNX Runtime. It reads the Latin script, Chinese and Japanese.
#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "data/types.h"

namespace detr {

// Whether it is installed, and DETR_TESSERACT does not ask for Tesseract instead.
bool has_ppocr();

// As recognise_lines.
std::vector<std::vector<Word>> read_by_ppocr(std::span<const cv::Mat> lines);

}  // namespace detr
