#include "tables/page/phrases.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"

namespace detr {
namespace {

// Lengths are in the heights of capital letters.
constexpr double kWidestSpace = 0.85;
constexpr double kLeastLetter = 0.45;
constexpr double kLeastStar = 0.3;
constexpr double kTallestLetter = 3.5;
constexpr double kLeastRuleAcross = 3.5;
constexpr double kLeastRuleDown = 1.9;

constexpr int kFaintestInk = 45;
constexpr int kMostMarks = 150'000;

cv::Mat morph(const cv::Mat& image, cv::MorphTypes operation, double width, double height) {
  cv::Mat result;
  cv::morphologyEx(image, result, operation, cv::Mat::ones(cvRound(height) | 1, cvRound(width) | 1, CV_8U));
  return result;
}

struct Patches {
  cv::Mat1i labels, statistics;
  int count;

  explicit Patches(const cv::Mat& mask) {
    cv::Mat centres;
    count = cv::connectedComponentsWithStats(mask, labels, statistics, centres);
  }

  [[nodiscard]] cv::Rect box(int i) const {
    return {statistics(i, 0), statistics(i, 1), statistics(i, 2), statistics(i, 3)};
  }
  [[nodiscard]] int area(int i) const { return statistics(i, cv::CC_STAT_AREA); }
};

// How far each pixel is from its paper: darker, or on a dark fill, lighter.
cv::Mat ink_of(const cv::Mat& grey, double height) {
  constexpr int kLightestFill = 175;
  cv::Mat ink = morph(grey, cv::MORPH_BLACKHAT, height, height);
  const Patches fills(morph(grey < kLightestFill, cv::MORPH_OPEN, 0.25 * height, 0.25 * height));
  for (int i = 1; i < fills.count; ++i) {
    const cv::Rect box = fills.box(i);
    if (fills.area(i) < 3 * height * height || box.height < 1.2 * height) continue;
    const cv::Mat solid = fills.labels(box) == i;
    const cv::Mat fill = morph(solid, cv::MORPH_CLOSE, 1.6 * height, 1.6 * height);
    const double level = cv::mean(grey(box), solid)[0];
    const auto count = [&](const cv::Mat& where) { return cv::countNonZero(where & fill); };
    if (count(grey(box) > level + kFaintestInk) < count(grey(box) < level - kFaintestInk)) continue;
    morph(grey(box), cv::MORPH_TOPHAT, height, height).copyTo(ink(box), fill);
  }
  return ink;
}

// The mask of boxes that, widened by half a space and cut to their middle, touch each other. Rules part them.
Patches runs_of(const std::vector<cv::Rect>& boxes, const cv::Mat& rules, double height) {
  cv::Mat bands = cv::Mat::zeros(rules.size(), CV_8U);
  const int reach = cvRound(kWidestSpace * height / 2);
  for (const cv::Rect& box : boxes) {
    const int half = std::min(cvRound(0.3 * height), box.height / 2);
    cv::rectangle(bands, {box.x - reach, box.y + (box.height / 2) - half},
                  {box.br().x + reach, box.y + (box.height / 2) + half}, 255, cv::FILLED);
  }
  bands.setTo(0, rules);
  return Patches(bands);
}

cv::Point centre_of(const cv::Rect& box) { return box.tl() + cv::Point(box.width / 2, box.height / 2); }

struct Group {
  cv::Rect box;
  std::vector<int> marks;

  void add(const Group& other) {
    box |= other.box;
    marks.insert(marks.end(), other.marks.begin(), other.marks.end());
  }
};

std::vector<Group> joined_along_lines(const std::vector<Group>& groups, const cv::Mat& rules, double height) {
  std::vector<cv::Rect> boxes(groups.size());
  std::ranges::transform(groups, boxes.begin(), &Group::box);
  const Patches runs = runs_of(boxes, rules, height);
  std::vector<Group> joined(runs.count);
  for (const Group& group : groups) {
    const int run = runs.labels(centre_of(group.box));
    (run == 0 ? joined.emplace_back() : joined[run]).add(group);
  }
  std::erase_if(joined, [](const Group& group) { return group.marks.empty(); });
  return joined;
}

// Gives dots, commas, accents and minus signs to the letters beside them. Returns the others.
std::vector<Group> attach(const std::vector<Group>& small, std::vector<Group>& words, cv::Size size, double height) {
  cv::Mat1i owners(size, -1);
  for (const double reach : {kWidestSpace, 0.2}) {  // the nearer comes last, and wins
    const cv::Point room(cvRound(reach * height), cvRound(0.35 * height));
    for (int i = 0; i < std::ssize(words); ++i) {
      owners(cv::Rect(words[i].box.tl() - room, words[i].box.br() + room) & cv::Rect({}, size)) = i;
    }
  }
  std::vector<Group> others;
  for (const Group& mark : small) {
    int owner = owners(centre_of(mark.box));
    if (owner < 0) owner = owners(centre_of(mark.box).y, mark.box.br().x - 1);
    (owner < 0 ? others.emplace_back() : words[owner]).add(mark);
  }
  return others;
}

std::vector<Group> without_leaders(const std::vector<Group>& small, const std::vector<Group>& letters,
                                   const Patches& marks, double height) {
  // No letter stands within a leader.
  cv::Mat barriers = cv::Mat::zeros(marks.labels.size(), CV_8U);
  const cv::Point room(0, cvRound(0.5 * height));
  for (const Group& letter : letters)
    cv::rectangle(barriers, letter.box.tl() - room, letter.box.br() + room, 255, cv::FILLED);
  std::vector<Group> kept;
  for (const Group& run : joined_along_lines(small, barriers, 1.6 * height)) {
    const auto is_dot = [&](int mark) { return marks.box(mark).height < kLeastStar * height; };
    const bool is_flat = run.box.width > 2 * height && run.box.height < kLeastLetter * height;
    if (is_flat && std::ranges::count_if(run.marks, is_dot) >= 4) continue;
    for (const int mark : run.marks) kept.push_back({marks.box(mark), {mark}});
  }
  return kept;
}

// An upright letter has another close beside it.
bool is_flanked(const cv::Rect& letter, const Patches& marks, double height) {
  const int reach = cvCeil(0.25 * height);
  return std::ranges::any_of(std::array{letter.x - reach, letter.br().x}, [&](int x) {
    const cv::Rect strip = cv::Rect(x, letter.y, reach, letter.height) & cv::Rect({}, marks.labels.size());
    return !strip.empty() && 4 * cv::countNonZero(marks.labels(strip)) > letter.height;
  });
}

// Lines of print follow each other at more than their height, and a turned word's letters at less.
bool is_turned_text(const Group& run, const Patches& marks, double height) {
  constexpr int kFewestLetters = 4;
  std::vector<cv::Rect> boxes;
  boxes.reserve(run.marks.size());
  for (const int mark : run.marks) boxes.push_back(marks.box(mark));
  std::ranges::sort(boxes, {}, &cv::Rect::y);
  int letters = 0;
  int reach = -1;
  for (const cv::Rect& box : boxes) {
    const int run_together = box.height > 1.45 * height ? cvRound(box.height / (0.8 * height)) : 1;
    letters += box.y + 1 >= reach && box.width > kLeastLetter * height ? run_together : 0;
    reach = std::max(reach, box.br().y);
  }
  return letters >= kFewestLetters && run.box.width < 1.7 * height && run.box.height < 1.2 * height * letters &&
         2 * std::ranges::count_if(
                 boxes, [&](const cv::Rect& box) { return is_flanked(box, marks, height); }) <
             std::ssize(boxes);
}

// Takes the marks of text that reads upwards, as headers may, out of `all`.
std::vector<Group> take_turned_text(std::vector<Group>& all, const Patches& marks, const cv::Mat& rules,
                                    double height) {
  const auto transposed = [](std::vector<Group> groups) {
    for (Group& group : groups) group.box = {group.box.y, group.box.x, group.box.height, group.box.width};
    return groups;
  };
  std::vector<Group> turned = transposed(joined_along_lines(transposed(all), rules.t(), height));
  std::erase_if(turned, [&](const Group& run) { return !is_turned_text(run, marks, height); });
  std::erase_if(all, [&](const Group& mark) {
    const auto owner =
        std::ranges::find_if(turned, [&](const Group& run) { return run.box.contains(centre_of(mark.box)); });
    if (owner != turned.end()) owner->add(mark);
    return owner != turned.end();
  });
  return turned;
}

// Of marks too small for letters, those that tables put for a missing figure; or nothing. What is left of a rule lies
// on no line of text.
std::string sign_of_marks(const Group& group, const Patches& marks, const std::vector<Group>& words, double height) {
  const cv::Rect& box = group.box;
  const auto is_level = [&](const Group& word) {
    return word.box.y <= centre_of(box).y && word.box.br().y > centre_of(box).y;
  };
  const auto are_round = [&](double least_side, double most_oblong) {
    return std::ranges::all_of(group.marks, [&](int mark) {
      const cv::Rect own = marks.box(mark);
      const auto [thin, wide] = std::minmax(own.width, own.height);
      return thin >= least_side * height && wide < most_oblong * thin;
    });
  };
  if (std::ranges::none_of(words, is_level)) return "";
  if (are_round(kLeastStar, 1.6)) return group.marks.size() > 1 ? std::string(group.marks.size(), '*') : "";
  const bool is_narrow = box.width < kLeastStar * height && box.height > 0.5 * height && box.height < height;
  if (is_narrow && group.marks.size() == 2 && are_round(0.1, 2.1)) return ":";  // some fonts' dots are oblong
  return box.width >= 0.3 * height && box.width >= 1.8 * box.height && group.marks.size() <= 2 ? "-" : "";
}

// The dots of a colon lie above each other.
std::vector<Group> with_colons_joined(std::vector<Group> loose, double height) {
  for (Group& upper : loose) {
    const auto lower = std::ranges::find_if(loose, [&](const Group& other) {
      const cv::Point step = centre_of(other.box) - centre_of(upper.box);
      return other.marks.size() == 1 && std::abs(step.x) < 0.1 * height && step.y > 0.3 * height &&
             step.y < 0.7 * height;
    });
    if (upper.marks.size() == 1 && lower != loose.end()) upper.add(std::exchange(*lower, {}));
  }
  std::erase_if(loose, [](const Group& group) { return group.marks.empty(); });
  return loose;
}

Phrase phrase_of(const Group& group, const Patches& marks, const cv::Mat& ink) {
  const cv::Rect box = (group.box - cv::Point(2, 2) + cv::Size(4, 4)) & cv::Rect({}, ink.size());
  cv::Mat own = cv::Mat::zeros(box.size(), CV_8U);
  for (const int mark : group.marks) own(marks.box(mark) - box.tl()).setTo(255, marks.labels(marks.box(mark)) == mark);
  cv::Mat pixels;
  cv::normalize(ink(box) & morph(own, cv::MORPH_DILATE, 5, 5), pixels, 0, 255, cv::NORM_MINMAX);
  return {box, ~pixels};
}

}  // namespace

std::vector<Phrase> find_phrases(const cv::Mat& grey, double height) {
  cv::Mat ink = ink_of(grey, height);
  const cv::Mat faint = ink > kFaintestInk;
  const cv::Mat down = morph(morph(faint, cv::MORPH_OPEN, 1, kLeastRuleDown * height), cv::MORPH_DILATE, 3, 3);
  const cv::Mat across = morph(faint, cv::MORPH_OPEN, kLeastRuleAcross * height, 1);
  // Letters that run together are thicker than a rule.
  const cv::Mat thick = morph(morph(across, cv::MORPH_OPEN, 1, 0.45 * height), cv::MORPH_DILATE, 1, 3);
  ink.setTo(0, down | morph(across & ~thick, cv::MORPH_DILATE, 3, 3));
  const cv::Mat strongest = morph(ink, cv::MORPH_DILATE, 0.6 * height, 0.6 * height);
  const Patches marks((ink > kFaintestInk) & (ink > 0.35 * strongest));

  if (marks.count > kMostMarks) {
    throw InputError("OCR: the table has {} marks of ink, and the limit is {}.\nCut it into parts, or use --ocr never.",
                     marks.count, kMostMarks);
  }
  std::vector<Group> letters;
  for (int i = 1; i < marks.count; ++i) {
    if (marks.area(i) >= 0.008 * height * height && marks.box(i).height <= kTallestLetter * height)
      letters.push_back({marks.box(i), {i}});
  }
  std::vector<Phrase> phrases;
  for (const Group& group : take_turned_text(letters, marks, across, height)) {
    Phrase& phrase = phrases.emplace_back(phrase_of(group, marks, ink));
    cv::rotate(phrase.pixels, phrase.pixels, cv::ROTATE_90_CLOCKWISE);
    phrase.reads_up = true;
  }
  const auto rest = std::ranges::stable_partition(
      letters, [&](const Group& mark) { return mark.box.height >= kLeastLetter * height; });
  const std::vector<Group> small(rest.begin(), rest.end());
  letters.erase(rest.begin(), rest.end());
  std::vector<Group> words = joined_along_lines(letters, down, height);
  const std::vector<Group> loose = attach(without_leaders(small, letters, marks, height), words, grey.size(), height);
  for (const Group& group : joined_along_lines(words, down, height)) phrases.push_back(phrase_of(group, marks, ink));
  for (const Group& group : with_colons_joined(joined_along_lines(loose, down, height), height)) {
    if (std::string sign = sign_of_marks(group, marks, words, height); !sign.empty())
      phrases.push_back({.box = group.box, .sign = std::move(sign)});
  }
  return phrases;
}

}  // namespace detr
