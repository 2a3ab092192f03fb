#include "tables/page/overprints.h"

#include <cmath>
#include <map>

#include "tables/page/letter_index.h"

namespace detr {
namespace {

// The letters that are seen, of one object or of several that are alike.
struct Overprint {
  std::vector<int> objects;
  std::u32string text;
  cv::Rect2d box;
  double size = 0, slant = 0;  // in points, and in degrees from the nearest of the page's axes
  int64_t crossings = 0, pale_letters = 0;

  void add(const Overprint& other) {
    objects.insert(objects.end(), other.objects.begin(), other.objects.end());
    text += other.text;
    size = other.size;
    slant = other.slant;
    crossings += other.crossings;
    pale_letters += other.pale_letters;
  }

  [[nodiscard]] bool is_pale() const { return 3 * pale_letters > 2 * std::ssize(text); }
  [[nodiscard]] bool slants() const { return slant >= 10; }
};

// `body` is the page's commonest style.
bool is_watermark(const Overprint& style, const Overprint& body) {
  constexpr double kLargeOnAnyPage = 36;  // in points
  const bool large = style.size >= kLargeOnAnyPage || (body.size > 0 && style.size >= 2 * body.size);
  const bool pale = style.is_pale() && style.objects != body.objects;
  const bool lone_line = style.objects.size() <= 2 && style.text.size() > 3;
  if (style.crossings >= 2 && (large || style.slants() || (pale && style.size > 1.3 * body.size))) return true;
  return (large && style.slants()) || (pale && lone_line && (style.slants() || style.size >= kLargeOnAnyPage));
}

bool is_copy(const Letter& letter, const Letter& original) {
  constexpr double kFarthest = 0.14;  // in the heights of letters
  const cv::Point2d shift = letter.origin - original.origin;
  const auto [narrow, tall] = std::minmax(letter.box.width, letter.box.height);
  return letter.code == original.code && cv::norm(shift) < kFarthest * tall &&
         std::abs(shift.dot(letter.direction)) < 0.6 * narrow;
}

std::map<int, Overprint> by_object(std::span<const Letter> letters, const Sight& sight) {
  constexpr int kPale = 135;
  const LetterIndex index(letters);
  std::map<int, Overprint> objects;
  for (size_t i = 0; i < letters.size(); ++i) {
    if (sight.contrast[i] == 0) continue;
    const Letter& letter = letters[i];
    bool crosses = false;
    index.each_near(letter.ink, [&](int other) {
      const bool unlike = letters[other].size != letter.size || letters[other].direction != letter.direction ||
                          2 * sight.contrast[other] > 3 * sight.contrast[i];
      crosses |= unlike && sight.contrast[other] > 0 && letters[other].object != letter.object &&
                 overprint(letter, letters[other]);
    });
    Overprint& own = objects[letter.object];
    if (own.objects.empty()) {
      const double degrees = std::atan2(letter.direction.y, letter.direction.x) * 180 / CV_PI;
      own = {.objects = {letter.object}, .size = letter.size, .slant = std::abs(std::remainder(degrees, 90))};
    }
    own.text += letter.code;
    own.box |= letter.ink;
    own.crossings += crosses ? 1 : 0;
    own.pale_letters += sight.contrast[i] < kPale ? 1 : 0;
  }
  return objects;
}

}  // namespace

void hide_copies(std::span<const Letter> letters, Sight& sight) {
  const LetterIndex index(letters);
  std::map<int, int> lengths;
  for (const Letter& letter : letters) ++lengths[letter.object];
  // A copy may be printed in pieces, which would part a word.
  const auto rank = [&](int i) { return std::tuple(-lengths[letters[i].object], letters[i].object, i); };
  for (int i = 0; i < std::ssize(letters); ++i) {
    index.each_near(letters[i].ink, [&](int other) {
      const bool is_ligature = std::abs(other - i) <= 2 && letters[other].object == letters[i].object &&
                               letters[other].origin == letters[i].origin;
      if (is_ligature || sight.contrast[i] == 0 || sight.contrast[other] == 0 || !is_copy(letters[i], letters[other]) ||
          rank(other) >= rank(i))
        return;
      sight.contrast[other] = std::max(sight.contrast[other], sight.contrast[i]);
      sight.contrast[i] = 0;
    });
  }
}

std::set<int> find_watermarks(std::span<const Letter> letters, const Sight& sight, bool is_scan) {
  constexpr size_t kMostLettersOfAStamp = 200;
  std::map<std::pair<int, int>, Overprint> styles;
  std::map<std::tuple<std::u32string, int, int>, Overprint> lines;
  const std::map<int, Overprint> objects = by_object(letters, sight);
  for (const auto& [object, own] : objects) {
    styles[{cvRound(own.size), cvRound(own.slant)}].add(own);
    if (own.text.size() > 3) lines[{own.text, cvRound(own.size), cvRound(own.slant)}].add(own);
  }
  Overprint body;
  for (const auto& [key, style] : styles) {
    if (!style.slants() && style.text.size() > body.text.size()) body = style;
  }
  std::set<int> found;
  const auto take = [&](const Overprint& watermark) {
    found.insert(watermark.objects.begin(), watermark.objects.end());
  };
  for (const auto& [key, style] : styles) {
    if (is_watermark(style, body)) take(style);
  }
  for (const auto& [key, line] : lines) {
    const bool tiled = line.objects.size() >= 3 && line.crossings >= 4;
    const auto is_on_print = [&](int object) {
      return count_printed_marks(objects.at(object).box, sight.without_text) >= 2;
    };
    const bool may_be_stamp = is_scan && (body.text.size() < kMostLettersOfAStamp || line.objects.size() >= 3);
    if ((line.is_pale() || line.slants()) &&
        (tiled || (may_be_stamp && std::ranges::any_of(line.objects, is_on_print))))
      take(line);
  }
  return found;
}

}  // namespace detr
