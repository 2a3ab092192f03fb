// Which of a page's letters a person sees. A letter is seen if drawing it changes the picture, which settles colour,
// covering, clipping and layers at once.
#pragma once

#include "tables/page/pdf_content.h"

namespace detr {

// A page's picture, to be looked at in points.
struct View {
  cv::Mat pixels;
  cv::Size2d size;

  [[nodiscard]] cv::Rect2d scaled(const cv::Rect2d& area) const;
  [[nodiscard]] cv::Mat part(const cv::Rect2d& area) const;  // may be empty
};

struct Sight {
  std::vector<int> contrast;  // of each letter, from 0 to 255; 0 if it cannot be seen
  View without_text;
  cv::Mat whole;  // the page as it is, if that had to be drawn
};

Sight look_at(PdfContent& content, std::span<const Letter> letters, double long_side);

// Whether most of the smaller one's ink lies under the other's.
bool overprint(const Letter& a, const Letter& b);

// Whether the picture has strokes all along that word.
bool lies_on_print(const Box& word, const View& view);

// How many patches of ink there have the shape of a letter or a word.
int count_printed_marks(const cv::Rect2d& area, const View& view);

}  // namespace detr
