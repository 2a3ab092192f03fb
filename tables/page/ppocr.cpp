#include "tables/page/ppocr.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/files.h"
#include "base/installed.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/worker_process.h"
#include "data/characters.h"
#include "predict/onnx_card.h"
#include "predict/onnx_session.h"

namespace detr {
namespace {

constexpr int kLineHeight = 48;
constexpr int kWidestLine = 100 * kLineHeight;

class Recogniser {
 public:
  Recogniser() : file_(read_bytes(ppocr_model())), session_(ppocr_model(), file_) {
    const std::string listed = metadata_of(file_, ppocr_model())["character"];
    for (const std::string_view letter : split(listed, "\n")) letters_.emplace_back(letter);
    letters_.emplace_back(" ");
  }

  // Each step across the line gives a letter, the same one again, or none.
  std::vector<Word> read(const cv::Mat& line) {
    const int width = std::clamp(line.cols * kLineHeight / line.rows, kLineHeight / 3, kWidestLine);
    cv::Mat pixels;
    cv::resize(line, pixels, {width, kLineHeight}, 0, 0, line.rows > kLineHeight ? cv::INTER_AREA : cv::INTER_CUBIC);
    cv::Mat1f planes;
    cv::repeat(pixels, 3, 1).convertTo(planes, CV_32F, 2.0 / 255, -1);
    const OnnxTensor input{{1, 3, kLineHeight, width}, std::span<const float>(planes[0], planes.total())};
    const OnnxTensor output = session_.run({{"x", input}}, {}, /*threads=*/1)[0];  // pages are shared out
    const std::vector<int64_t>& sides = output.sizes;
    const double pitch = line.cols / static_cast<double>(sides[1]);
    std::vector<Word> words;
    bool in_word = false;
    for (int64_t step = 0, before = 0; step < sides[1]; ++step) {
      const std::span scores = output.floats().subspan(step * sides[2], sides[2]);
      const int64_t best = std::ranges::max_element(scores) - scores.begin();
      if (std::exchange(before, best) == best || best == 0) continue;
      const std::string& letter = letters_.at(best - 1);
      const double x = static_cast<double>(step) * pitch;
      if (!std::exchange(in_word, letter != " ") && in_word)
        words.push_back({{x - pitch, 0, 0, 1.0 * line.rows}, "", {}, 1});
      if (!in_word) continue;
      Word& word = words.back();
      word.text += letter;
      word.box.w = x + (2 * pitch) - word.box.x;
      word.confidence = std::min<double>(word.confidence.value_or(1), scores[best]);
    }
    return words;
  }

 private:
  std::string file_;
  OnnxSession session_;
  std::vector<std::string> letters_;
};

// It may give a Latin word the wide brackets, commas and stars of Chinese.
std::string with_narrow_signs(const std::string& text) {
  std::u32string codes = code_points(text);
  if (codes.find('*') != std::u32string::npos) std::ranges::replace(codes, U'★', U'*');
  const auto is_wide_sign = [](char32_t code) { return code >= 0xFF01 && code <= 0xFF5E; };
  if (std::ranges::any_of(codes, [&](char32_t code) { return is_of_unspaced_script(code) && !is_wide_sign(code); }))
    return text;
  for (char32_t& code : codes) code -= is_wide_sign(code) ? 0xFF01 - '!' : 0;
  return utf8_of(codes);
}

}  // namespace

bool has_ppocr() {
  const fs::path model = ppocr_model();
  return has_onnx_runtime() && !is_tesseract_asked_for() && model.has_parent_path() && is_file(model);
}

std::vector<std::vector<Word>> read_by_ppocr(std::span<const cv::Mat> lines) {
  static auto* const recogniser = new Recogniser;  // never destroyed: its library may end first
  std::vector<std::vector<Word>> read;
  for (const cv::Mat& line : lines) {
    std::vector<Word>& words = read.emplace_back(recogniser->read(line));
    report_headway();
    int64_t letters = 0;
    for (const Word& word : words) letters += std::ssize(code_points(word.text));
    for (Word& word : words) {
      word.text = with_narrow_signs(word.text);
      // It passes over the letters of scripts that it does not know.
      if ((letters + 1) * line.rows < line.cols) word.confidence = 0;
    }
  }
  return read;
}

}  // namespace detr
