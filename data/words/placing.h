// Which page of a words file an image shows, and at what scale.
#pragma once

#include "data/data.h"
#include "data/words/ocr_formats.h"

namespace detr {

// In the image's pixels. Where names and sizes leave a doubt, the image's ink decides.
std::vector<Word> place_words(const std::vector<WordsPage>& pages, const fs::path& image, cv::Size size,
                              const WordsRequest& request);

}  // namespace detr
