#pragma once

#include "tables/page/sight.h"

namespace detr {

// The ticks, crosses and other small shapes or pictures in that area, as words. `words` are the page's.
std::vector<Word> find_marks(const PdfContent& content, const View& without_text, const cv::Rect2d& area,
                             std::span<const Word> words);

}  // namespace detr
