#include "data/words/ocr_formats.h"

#include <sstream>

#include "base/messages.h"
#include "base/text.h"
#include "data/annotations/html_file.h"

namespace detr {
namespace {

constexpr double kFarthest = 1e9;

double coordinate(std::string_view text, const std::string& file, long line) {
  const std::optional<double> number = parse_number(text);
  if (number && std::abs(*number) < kFarthest) return *number;
  throw InputError("{}:{}: expected a number, found \"{}\".\nWrite the file again.", file, line, excerpt(text));
}

Box between(double x0, double y0, double x1, double y1) {
  return {std::min(x0, x1), std::min(y0, y1), std::abs(x1 - x0), std::abs(y1 - y0)};
}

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
  const auto at = [&](size_t i) { return coordinate(corners.at(i), file, element.line()); };
  return between(at(0), at(1), at(2), at(3));
}

}  // namespace

std::vector<WordsPage> read_tesseract_tsv(std::string_view text, const std::string& file) {
  enum Field : uint8_t {
    kLevel,
    kPage,
    kBlock,
    kParagraph,
    kLine,
    kWord,
    kLeft,
    kTop,
    kWidth,
    kHeight,
    kConfidence,
    kText
  };
  std::vector<WordsPage> pages;
  std::istringstream lines{std::string(text)};
  std::string line;
  std::getline(lines, line);
  for (long number = 2; std::getline(lines, line); ++number) {
    if (trimmed(line).empty()) continue;
    std::istringstream parts(line);
    std::vector<std::string> fields;
    for (std::string field; std::getline(parts, field, '\t');) fields.push_back(field);
    if (fields.size() < kText) {
      throw InputError("{}:{}: expected Tesseract's 12 fields, found {}.\nWrite the file again.", file, number,
                       fields.size());
    }
    const auto at = [&](Field field) { return coordinate(fields[field], file, number); };
    if (at(kLevel) == 1) pages.push_back({at(kWidth), at(kHeight)});
    if (at(kLevel) != 5 || fields.size() == kText) continue;
    if (pages.empty()) pages.emplace_back();  // a script has kept only the words
    pages.back().words.push_back(
        {between(at(kLeft), at(kTop), at(kLeft) + at(kWidth), at(kTop) + at(kHeight)), fields[kText]});
  }
  return pages;
}

std::vector<WordsPage> read_word_markup(std::string_view text, const std::string& file) {
  const HtmlFile html(text, file);
  std::vector<WordsPage> pages;
  for (const HtmlElement page : html.root().find(of_class("ocr_page"))) {
    const Box bounds = hocr_box(page, file);
    pages.push_back({bounds.x + bounds.w, bounds.y + bounds.h});
    for (const HtmlElement word : page.find(of_class("ocrx_word")))
      pages.back().words.push_back({hocr_box(word, file), word.text()});
  }
  const auto at = [&](HtmlElement element, const char* name) {
    return coordinate(element.attribute(name), file, element.line());
  };
  for (const HtmlElement page : html.root().find(named("page"))) {
    pages.push_back({at(page, "width"), at(page, "height"), {}, true});
    for (const HtmlElement word : page.find(named("word"))) {
      pages.back().words.push_back(
          {between(at(word, "xmin"), at(word, "ymin"), at(word, "xmax"), at(word, "ymax")), word.text()});
    }
  }
  if (!pages.empty() && lower_case(text).rfind("</html>") == std::string::npos &&
      lower_case(text).find("<html") != std::string::npos) {
    throw InputError("{}: there is no </html>, so the file is cut off.\nWrite it again.", file);
  }
  return pages;
}

}  // namespace detr
