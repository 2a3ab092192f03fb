#include "tables/layout/phrases.h"

#include <opencv2/imgproc.hpp>

#include "base/text.h"
#include "base/unicode.h"
#include "data/words/scripts.h"
#include "tables/layout/walls.h"

namespace detr {
namespace {

// In the heights of a line.
constexpr double kWidestPhraseSpace = 0.42;

// In levels. A picture that has its text in it may be a scan, or compressed.
constexpr int kFaintestDrawnEdge = 7;
constexpr int kFaintestPicturedEdge = 24;

cv::Rect pixels_of(const Box& box, const cv::Mat& picture) {
  const cv::Rect whole({}, picture.size());
  return cv::Rect(cv::Rect2d(box.x, box.y, box.w, box.h) & cv::Rect2d(whole)) & whole;
}

// Most of a word's box is its ground.
cv::Mat with_words_erased(const cv::Mat& picture, std::span<const Word> words) {
  cv::Mat bare = picture.clone();
  for (const Word& word : words) {
    const auto [x, y, w, h] = word.box;
    const cv::Rect core = pixels_of({x - 0.5, y + (0.05 * h), w + 1, 0.9 * h}, picture);
    if (core.empty()) continue;
    const cv::Mat3b part = picture(core);
    std::vector<cv::Vec3b> colours(part.begin(), part.end());
    const bool is_light = cv::mean(part)[1] > 110;
    const auto usual = colours.begin() + (std::ssize(colours) * (is_light ? 4 : 1) / 5);
    std::ranges::nth_element(colours, usual, {}, [](const cv::Vec3b& colour) { return colour[1]; });
    bare(core) = cv::Scalar(*usual);
  }
  return bare;
}

bool goes_on(const Word& before, const Word& next, const Walls& walls) {
  const double size = std::max(before.box.h, next.box.h);
  const double gap = next.box.x - before.box.x - before.box.w;
  const auto lies_flat = [](const Word& word) { return word.box.h < 1.3 * word.box.w || word.text.size() < 4; };
  const bool level =
      along(kDown, before.box).overlap(along(kDown, next.box)) > 0.6 * std::min(before.box.h, next.box.h);
  // Figures may stand as close in two columns as in one number.
  const double widest = is_figure(before.text) && is_figure(next.text) ? 0.1 : kWidestPhraseSpace;
  return level && gap > -0.25 * size && gap < widest * size && lies_flat(before) && lies_flat(next) &&
         !walls.part(before.box, next.box);
}

// Signs stand for themselves.
char32_t kind_of_character(char32_t code) {
  if (code >= '0' && code <= '9') return '0';
  if (is_of_unspaced_script(code)) return 'J';
  if (is_small_letter(code)) return 'a';
  if (direction_of(code) != Direction::kNeutral) return 'A';
  return is_dash(code) ? '-' : code;
}

void describe_text(PagePhrase& phrase, std::span<const Word> words) {
  constexpr size_t kLongestShape = 4;
  std::u32string kinds;
  for (const Word& word : words) {
    if (!kinds.empty()) kinds += ' ';
    std::ranges::transform(code_points(word.text), std::back_inserter(kinds), kind_of_character);
  }
  phrase.has_leader = kinds.ends_with(U"....") ? 1 : 0;
  if (const size_t last = kinds.find_last_not_of(U". "); phrase.has_leader > 0 && last < kinds.size())
    kinds.resize(last + 1);
  phrase.letters = static_cast<float>(std::max<size_t>(kinds.size(), 1));
  const auto share = [&](char32_t kind) {
    return static_cast<float>(std::ranges::count(kinds, kind)) / phrase.letters;
  };
  phrase.digits = share('0');
  phrase.capitals = share('A');
  phrase.small_letters = share('a');
  std::u32string shape;
  std::ranges::unique_copy(kinds, std::back_inserter(shape));
  const auto last = [](const std::u32string& text, size_t count) {
    return utf8_of(text.substr(text.size() - std::min(count, text.size())));
  };
  const auto spelling = [](const Word& word) { return is_figure(word.text) ? "" : case_folded(word.text); };
  const std::array<std::string, kTokensANode> texts = {utf8_of(kinds.substr(0, 1)),
                                                       last(kinds, 1),
                                                       utf8_of(shape.substr(0, 2)),
                                                       last(shape, 2),
                                                       shape.size() <= kLongestShape ? utf8_of(shape) : "",
                                                       kinds.size() <= kLongestShape ? utf8_of(kinds) : "",
                                                       spelling(words.front()),
                                                       spelling(words.back())};
  // The first half of the tokens is kept for shapes, so that no unknown word passes for one.
  constexpr int kHalf = kTokenKinds / 2;
  for (int i = 0; i < kTokensANode; ++i) {
    const uint64_t hash = (fnv1a(std::to_string(i) + texts.at(i)) >> 20U) % (kHalf - 1);
    phrase.tokens.at(i) = static_cast<int16_t>(1 + hash + (i >= kTokensANode - 2 ? kHalf : 0));
  }
}

void describe_ink(PagePhrase& phrase, const cv::Mat& picture, const cv::Mat& bare) {
  const cv::Rect area = pixels_of(phrase.box, picture);
  if (area.empty()) return;
  double ink = 0;
  double edges = 0;
  for (int y = area.y; y < area.br().y; ++y) {
    int before = 0;
    for (int x = area.x; x < area.br().x; ++x) {
      const int here = std::abs(picture.at<cv::Vec3b>(y, x)[1] - bare.at<cv::Vec3b>(y, x)[1]);
      ink += here;
      edges += std::abs(here - std::exchange(before, here));
    }
  }
  const cv::Scalar ground = cv::mean(bare(area)) / 255;
  const auto [least, most] = std::minmax({ground[0], ground[1], ground[2]});
  phrase.ink = static_cast<float>(ink / 255 / area.area());
  phrase.stroke = static_cast<float>(ink / std::max(edges, 1.0));
  phrase.ground = static_cast<float>(std::sqrt(1 - std::min((least + most) / 2, 1.0)));
  phrase.tint = static_cast<float>(std::sqrt(most - least));
}

}  // namespace

std::vector<PagePhrase> phrases_of(std::span<const Word> words, const cv::Mat& picture, const cv::Mat& bare) {
  const cv::Mat ground = bare.empty() ? with_words_erased(picture, words) : bare;
  const Walls walls(ground, bare.empty() ? kFaintestPicturedEdge : kFaintestDrawnEdge);
  std::vector<PagePhrase> phrases;
  for (int first = 0, end = 0; first < std::ssize(words); first = end) {
    Box box = words[first].box;
    for (end = first + 1; end < std::ssize(words) && goes_on(words[end - 1], words[end], walls); ++end)
      box = hull_of(box, words[end].box);
    PagePhrase phrase{box, first, end, static_cast<int>(phrases.size())};
    describe_text(phrase, words.subspan(first, end - first));
    phrase.size = static_cast<float>(std::max(phrase.letters > 3 ? std::min(box.w, box.h) : box.h, 1.0));
    phrase.first_width = static_cast<float>(words[first].box.w);
    describe_ink(phrase, picture, ground);
    for (const Axis axis : {kAcross, kDown})
      phrase.walls.at(axis) = {walls.beside(box, phrase.size, axis, false), walls.beside(box, phrase.size, axis, true)};
    phrases.push_back(phrase);
  }
  return phrases;
}

}  // namespace detr
