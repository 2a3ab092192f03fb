#include "data/words/ocr_formats.h"

#include <sstream>

#include "base/messages.h"
#include "base/text.h"
#include "data/annotations/html_file.h"
#include "data/words/scripts.h"

namespace detr {
namespace {

auto of_class(const std::string& name) {
  return [name](HtmlElement element) {
    return (" " + element.attribute("class") + " ").find(" " + name + " ") != std::string::npos;
  };
}

auto named(std::string_view name) {
  return [name](HtmlElement element) { return element.name() == name; };
}

// From a title such as: image "a.png"; bbox 0 0 640 480; ppageno 0
Box hocr_box(HtmlElement element, const std::string& file) {
  std::istringstream properties(element.attribute("title"));
  std::array<std::string, 4> corners;
  for (std::string property, key; std::getline(properties, property, ';');) {
    std::istringstream words(property);
    if (words >> key && key == "bbox") words >> corners[0] >> corners[1] >> corners[2] >> corners[3];
  }
  const auto at = [&](size_t i) { return read_coordinate(corners.at(i), file, element.line()); };
  return box_between(at(0), at(1), at(2), at(3));
}

// Tesseract can give each character an element, on a line of its own, and list the other choices for it.
std::string hocr_text(HtmlElement word) {
  std::string text;
  for (const HtmlElement part : word.find(of_class("ocrx_cinfo"))) {
    if (part.attribute("title").find("x_bboxes") != std::string::npos) text += part.text();
  }
  if (text.empty()) text = word.text(of_class("ocrx_cinfo"));
  return text.empty() ? word.text() : text;
}

}  // namespace

double read_coordinate(std::string_view text, const std::string& file, long line) {
  constexpr double kFarthest = 1e9;
  const std::optional<double> number = parse_number(text);
  if (number && std::abs(*number) < kFarthest) return *number;
  throw InputError("{}:{}: expected a number, found \"{}\".\nWrite the file again.", file, line, excerpt(text));
}

Box box_between(double x0, double y0, double x1, double y1) {
  return {std::min(x0, x1), std::min(y0, y1), std::abs(x1 - x0), std::abs(y1 - y0)};
}

std::vector<WordsPage> read_word_markup(std::string_view text, const std::string& file) {
  const HtmlFile html(text, file);
  std::vector<WordsPage> pages;
  for (const HtmlElement page : html.root().find(of_class("ocr_page"))) {
    const Box bounds = hocr_box(page, file);
    pages.push_back({bounds.x + bounds.w, bounds.y + bounds.h});
    for (const HtmlElement word : page.find(of_class("ocrx_word")))
      pages.back().words.push_back({hocr_box(word, file), hocr_text(word)});
  }
  const auto at = [&](HtmlElement element, const char* name) {
    return read_coordinate(element.attribute(name), file, element.line());
  };
  for (const HtmlElement page : html.root().find(named("page"))) {
    pages.push_back({at(page, "width"), at(page, "height"), {}, true});
    for (const HtmlElement word : page.find(named("word"))) {
      pages.back().words.push_back({box_between(at(word, "xmin"), at(word, "ymin"), at(word, "xmax"), at(word, "ymax")),
                                    in_reading_order(word.text())});
    }
  }
  if (!pages.empty() && lower_case(text).rfind("</html>") == std::string::npos &&
      lower_case(text).find("<html") != std::string::npos) {
    throw InputError("{}: there is no </html>, so the file is cut off.\nWrite it again.", file);
  }
  return pages;
}

}  // namespace detr
