#pragma once

#include "tables/page/pdf_content.h"

namespace detr {

// The ticks, crosses and other small shapes or pictures in that area, as words. `words` are the page's.
std::vector<Word> find_marks(const PdfContent& content, const cv::Rect2d& area, std::span<const Word> words);

}  // namespace detr
