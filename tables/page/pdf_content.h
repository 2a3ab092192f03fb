// What a page of a PDF draws, whether or not it can be seen.
#pragma once

#include <functional>
#include <opencv2/core/mat.hpp>

#include "tables/page/letters.h"
#include "tables/page/pdfium.h"

namespace detr {

struct PdfObject {
  pdfium::Handle handle, font;
  pdfium::ObjectType type;
  cv::Rect2d box;
};

// All is in points, from the top left of the page as it is shown.
class PdfContent {
 public:
  // Throws if the page cannot be read whole. Its forms and annotations become a part of it.
  PdfContent(pdfium::Owned document, int index, std::string name);

  [[nodiscard]] cv::Size2d size() const { return size_; }
  [[nodiscard]] const std::vector<PdfObject>& objects() const { return objects_; }
  [[nodiscard]] pdfium::Handle page() const { return page_.get(); }
  [[nodiscard]] std::vector<Letter> letters() const;

  // Of typed annotations that have no appearance, which viewers typeset themselves.
  [[nodiscard]] std::vector<Word> typed_words() const;

  // In BGR, with about so many pixels on the long side of the page, or of that part of it.
  [[nodiscard]] cv::Mat draw(double long_side) const;
  [[nodiscard]] cv::Mat draw(const cv::Rect2d& area, double long_side) const;

  // Chooses the text objects that are drawn from now on, by their places among all objects.
  void show_text(const std::function<bool(int)>& is_shown);

  // These are of the letter's object or font.
  [[nodiscard]] bool is_never_drawn(const Letter& letter) const;
  [[nodiscard]] double lightness(const Letter& letter) const;
  [[nodiscard]] bool is_embedded(const Letter& letter) const;
  [[nodiscard]] std::string font_name(const Letter& letter) const;

  // Of the shape that its font has for it. Nothing if there is none.
  [[nodiscard]] std::optional<int> count_holes(const Letter& letter) const;

 private:
  void list_object(pdfium::Handle object, const cv::Matx33d& map);
  void render(cv::Mat& pixels, const cv::Rect& page) const;

  std::string name_;
  pdfium::Owned document_, page_;
  cv::Size2d size_;
  cv::Matx33d to_points_;
  std::vector<PdfObject> objects_;
  std::vector<std::pair<pdfium::Rect, std::string>> typed_;
};

}  // namespace detr
