#include "tables/find/ruled_grids.h"

#include <map>
#include <opencv2/imgproc.hpp>
#include <set>

#include "data/words/scripts.h"
#include "tables/geometry.h"
#include "tables/page/rules.h"

namespace detr {
namespace {

// Where the rules that cut the axis lie, of those that run along half of `whole`. The frame's own are left out.
std::vector<double> inner_rules(const std::vector<Box>& rules, Axis axis, const Box& whole, double height) {
  std::map<double, double> lengths;
  for (const Box& rule : rules) {
    if (along(axis, rule).length() == 0) lengths[along(axis, rule).from] += along(other(axis), rule).length();
  }
  std::vector<double> places;
  for (const auto& [place, length] : lengths) {
    const bool apart = place > (places.empty() ? along(axis, whole).from : places.back()) + height;
    if (apart && place < along(axis, whole).to - height && 2 * length > along(other(axis), whole).length())
      places.push_back(place);
  }
  return places;
}

bool is_grid_of_text(const std::vector<Box>& rules, const Box& whole, std::span<const Word> words, double height) {
  const std::array cuts = {inner_rules(rules, kAcross, whole, height), inner_rules(rules, kDown, whole, height)};
  if (cuts[kAcross].empty() || cuts[kDown].empty()) return false;
  std::vector<std::set<int64_t>> filled(cuts[kDown].size() + 1);
  for (const Word& word : words) {
    const auto line = [&](Axis axis) {
      return std::ranges::lower_bound(cuts[axis], along(axis, word.box).centre()) - cuts[axis].begin();
    };
    if (share_in(word.box, whole) > 0.5) filled[line(kDown)].insert(line(kAcross));
  }
  const auto is_record = [&](const std::set<int64_t>& row) {
    return row.size() > 1 && 2 * row.size() > cuts[kAcross].size();
  };
  return 5 * std::ranges::count_if(filled, is_record) >= 3 * std::ssize(filled);
}

}  // namespace

std::vector<Box> find_ruled_grids(const cv::Mat& grey, std::span<const Word> words) {
  constexpr int kTouching = 2;  // in pixels
  const std::vector<Box> rules = find_rules(grey, words);
  if (std::ranges::count(rules, 0, &Box::w) < 2) return {};
  cv::Mat drawn = cv::Mat::zeros(grey.size(), CV_8U);
  const auto corner = [&](const Box& rule) {
    return cv::Point(std::min(cvFloor(rule.x), grey.cols - 1), std::min(cvFloor(rule.y), grey.rows - 1));
  };
  for (const Box& rule : rules) {
    const cv::Point room(kTouching, kTouching);
    cv::rectangle(drawn, corner(rule) - room, corner(rule) + cv::Point(cvCeil(rule.w), cvCeil(rule.h)) + room, 255,
                  cv::FILLED);
  }
  cv::Mat1i labels;
  std::vector<std::vector<Box>> connected(cv::connectedComponents(drawn, labels));
  for (const Box& rule : rules) connected[labels(corner(rule))].push_back(rule);

  const double height = usual_height(words);
  std::vector<Box> grids;
  for (const std::vector<Box>& own : connected) {
    if (own.size() < 4) continue;
    Box whole = own[0];
    for (const Box& rule : own) whole = hull_of(whole, rule);
    if (is_grid_of_text(own, whole, words, height)) grids.push_back(whole);
  }
  return grids;
}

}  // namespace detr
