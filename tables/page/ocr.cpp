// From an image of a table to its words.
#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/images/image.h"
#include "data/images/text_height.h"
#include "data/limits.h"
#include "data/words/scripts.h"
#include "tables/page/language.h"
#include "tables/page/phrases.h"
#include "tables/page/ppocr.h"
#include "tables/page/shapes.h"
#include "tables/page/tesseract.h"
#include "tables/tables.h"

namespace detr {
namespace {

// In pixels: capital letters are brought to this height, and each phrase gets this margin.
constexpr double kOcrTextHeight = 26;
constexpr int kOcrMargin = 10;

constexpr int kLightestInk = 150;

// Below this, a phrase is read again in the other way.
constexpr double kDoubtful = 0.6;
constexpr double kClearlySurer = 0.15;

std::vector<std::vector<Word>> read_twice_if_doubtful(const std::vector<cv::Mat>& lines, const std::string& language) {
  std::vector<std::vector<Word>> read = recognise_lines(lines, language, LineMode::kLine);
  std::vector<size_t> doubtful;
  std::vector<cv::Mat> again;
  for (size_t i = 0; i < read.size(); ++i) {
    if (least_confidence(read[i]) >= kDoubtful) continue;
    doubtful.push_back(i);
    again.push_back(lines[i]({kOcrMargin / 2, lines[i].rows - (kOcrMargin / 2)}, cv::Range::all()));
  }
  std::vector<std::vector<Word>> second = recognise_lines(again, language, LineMode::kRawLine);
  for (size_t i = 0; i < second.size(); ++i) {
    if (least_confidence(second[i]) > least_confidence(read[doubtful[i]]) + kClearlySurer)
      read[doubtful[i]] = std::move(second[i]);
  }
  return read;
}

double mean_confidence_of(const std::vector<std::vector<Word>>& read) {
  double sum = 0;
  for (const std::vector<Word>& words : read) sum += std::max(least_confidence(words), 0.0);
  return sum / static_cast<double>(read.size());
}

std::vector<std::vector<Word>> read_in_any_language(const std::vector<cv::Mat>& lines) {
  constexpr double kLeastForAnother = 0.75;
  const bool knows_latin = has_ppocr();
  std::vector<std::vector<Word>> read = knows_latin ? read_by_ppocr(lines) : read_twice_if_doubtful(lines, "eng");
  const std::string better = better_language(lines, read, knows_latin);
  if (better.empty()) return read;
  std::vector<std::vector<Word>> other = read_twice_if_doubtful(lines, better);
  if (mean_confidence_of(other) < kLeastForAnother) return read;
  note("OCR takes a table's language for {}. --language names another.", better);
  for (size_t i = 0; i < read.size(); ++i) {
    const bool are_figures = std::ranges::all_of(read[i], is_figure, &Word::text);
    if (least_confidence(read[i]) > 0.9 &&
        (are_figures || least_confidence(other[i]) + 0.1 < least_confidence(read[i])))
      other[i] = read[i];
  }
  return other;
}

int widest_blank(const cv::Mat& line, double from, double to) {
  int widest = 0;
  for (int x = std::max(cvRound(from), 0), blank = 0; x < std::min(cvRound(to), line.cols); ++x) {
    blank = cv::countNonZero(line.col(x) < kLightestInk) == 0 ? blank + 1 : 0;
    widest = std::max(widest, blank);
  }
  return widest;
}

// In pixels: the median blank between two letters.
double usual_letter_gap(const std::vector<cv::Mat>& lines) {
  std::vector<int> gaps = {0};
  for (const cv::Mat& line : lines) {
    cv::Mat1b darkest;
    cv::reduce(line, darkest, 0, cv::REDUCE_MIN);
    for (int x = 0, last_ink = -1; x < line.cols; ++x) {
      if (darkest(x) >= kLightestInk) continue;
      if (last_ink >= 0 && x > last_ink + 1) gaps.push_back(x - last_ink - 1);
      last_ink = x;
    }
  }
  std::ranges::sort(gaps);
  return gaps[gaps.size() / 2];
}

// Tesseract sees spaces where a typewriter's narrow letters and points leave room.
std::vector<Word> without_false_spaces(const std::vector<Word>& words, const cv::Mat& line, double height,
                                       double letter_gap) {
  const double least_space = std::clamp(2 * letter_gap, 0.34 * height, 0.5 * height);
  std::vector<Word> joined;
  for (const Word& word : words) {
    if (joined.empty() || word.box.x < joined.back().box.x) {
      joined.push_back(word);
      continue;
    }
    Word& before = joined.back();
    const bool in_figure = is_figure(word.text) && is_figure(before.text) && before.text.back() == '.';
    const bool at_point = word.text == "." || word.text[0] == ',' || in_figure;
    const auto [from, to] = std::minmax({before.box.x + before.box.w, word.box.x});
    if (widest_blank(line, from - (0.6 * height), to + (0.6 * height)) >= (at_point ? 0.6 * height : least_space)) {
      joined.push_back(word);
      continue;
    }
    before.text += word.text;
    before.box.w = word.box.x + word.box.w - before.box.x;
    before.confidence = std::min(before.confidence, word.confidence);
  }
  return joined;
}

// In the pixels of the phrase's image, for a word that was read in its line's.
Box place_of(const Word& word, const Phrase& phrase, double height) {
  const auto [x, y, width, tall] = phrase.box;
  const double length = phrase.reads_up ? tall : width;
  const double thickness = phrase.reads_up ? width : tall;
  const double line = std::max(thickness, 1.35 * height);  // as tall as its font, like a PDF's word
  const double from = std::clamp(word.box.x - kOcrMargin, 0.0, length - 1);
  const double to = std::clamp(word.box.x + word.box.w - kOcrMargin, from + 1, length);
  if (phrase.reads_up) return {x + ((thickness - line) / 2), y + length - to, line, to - from};
  return {x + from, y + ((thickness - line) / 2), to - from, line};
}

}  // namespace

std::vector<Word> recognise_words(const cv::Mat& image, const std::string& language) {
  const cv::Mat grey = in_colour(image, Colour::kGrey, "the image for OCR");
  const double found_height = text_height(grey).value_or(kOcrTextHeight);
  const double scale =
      std::min(kOcrTextHeight / found_height, std::sqrt(kMostPagePixels / static_cast<double>(grey.total())));
  const double height = found_height * scale;
  cv::Mat scaled;
  cv::resize(grey, scaled, {cvCeil(grey.cols * scale), cvCeil(grey.rows * scale)}, 0, 0,
             scale > 1 ? cv::INTER_CUBIC : cv::INTER_AREA);
  const std::vector<Phrase> phrases = find_phrases(scaled, height);
  std::vector<cv::Mat> lines;
  for (const Phrase& phrase : phrases) {
    if (!phrase.sign.empty()) continue;
    cv::copyMakeBorder(phrase.pixels, lines.emplace_back(), kOcrMargin, kOcrMargin, kOcrMargin, kOcrMargin,
                       cv::BORDER_CONSTANT, 255);
  }
  const std::vector<std::vector<Word>> read =
      language == "auto" ? read_in_any_language(lines) : read_twice_if_doubtful(lines, language);

  std::vector<Word> words;
  const double letter_gap = usual_letter_gap(lines);
  size_t next = 0;
  for (const Phrase& phrase : phrases) {
    const Box whole{kOcrMargin, 0, 1.0 * std::max(phrase.box.width, phrase.box.height), 0};
    std::vector<Word> own = {{whole, phrase.sign, {}, 1}};
    if (phrase.sign.empty()) {
      own = without_false_spaces(read[next], lines[next], height, letter_gap);
      if (own.empty()) own = {{whole, "\uFFFD", {}, 0}};
      if (own.size() == 1 && own[0].text.size() <= 3 && own[0].confidence < 0.85 &&
          sign_of_shape(phrase.pixels < kLightestInk) == U'✓')
        own = {{whole, "✓", {}, 1}};
      ++next;
    }
    for (Word& word : own) {
      const auto [x, y, w, h] = place_of(word, phrase, height);
      word.box = {x / scale, y / scale, w / scale, h / scale};
      words.push_back(std::move(word));
    }
  }
  return words;
}

}  // namespace detr
