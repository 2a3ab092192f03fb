#include "data/images/rearrange.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <utility>

#include "data/images/prepare.h"

namespace detr {
namespace {

// In pixels: edges that are nearer than this are one.
constexpr double kSlack = 1.5;

std::vector<int> cuts_of(const std::vector<Object>& objects, double Box::* start, double Box::* size, int side) {
  std::vector<int> cuts;
  for (const Object& object : objects) {
    for (const double edge : {object.box.*start, object.box.*start + object.box.*size}) {
      cuts.push_back(cvRound(std::clamp<double>(edge, 0, side)));
    }
  }
  std::ranges::sort(cuts);
  cuts.erase(std::ranges::unique(cuts, [](int a, int b) { return std::abs(b - a) < kSlack; }).begin(), cuts.end());
  return cuts;
}

struct Row {
  cv::Range lines;
  Object* object;
};

// Null unless the band is a plain row.
Object* only_object_in(cv::Range band, cv::Range table, std::vector<Object>& objects) {
  Object* only = nullptr;
  for (Object& object : objects) {
    const double top = object.box.y;
    const double bottom = top + object.box.h;
    const bool apart = bottom < band.start + kSlack || top > band.end - kSlack;
    if (apart || (top < table.start + kSlack && bottom > table.end - kSlack)) continue;
    if (only != nullptr || top < band.start - kSlack || bottom > band.end + kSlack) return nullptr;
    only = &object;
  }
  return only;
}

void shuffle_run(std::vector<Row> run, const cv::Mat& before, cv::Mat& page, Random& random) {
  if (run.empty()) return;
  int top = run[0].lines.start;
  random.shuffle(run);
  for (const Row& row : run) {
    before.rowRange(row.lines).copyTo(page.rowRange(top, top + row.lines.size()));
    row.object->box.y += top - row.lines.start;
    top += row.lines.size();
  }
}

}  // namespace

void shuffle_rows(cv::Mat& page, std::vector<Object>& objects, Random& random) {
  const std::vector<int> cuts = cuts_of(objects, &Box::y, &Box::h, page.rows);
  std::vector<std::vector<Row>> runs(1);
  for (size_t i = 1; i + 2 < cuts.size(); ++i) {
    const cv::Range band(cuts[i], cuts[i + 1]);
    if (Object* row = only_object_in(band, {cuts.front(), cuts.back()}, objects)) {
      runs.back().push_back({band, row});
    } else {
      runs.emplace_back();
    }
  }
  const cv::Mat before = std::exchange(page, page.clone());
  for (const std::vector<Row>& run : runs) shuffle_run(run, before, page, random);
}

void warp_columns(cv::Mat& page, std::vector<Object>& objects, double amount, Random& random) {
  const std::vector<int> cuts = cuts_of(objects, &Box::x, &Box::w, page.cols);
  std::vector<int> knots = {0};
  for (size_t i = 1; i < cuts.size(); ++i) knots.push_back((cuts[i - 1] + cuts[i]) / 2);
  knots.push_back(page.cols);

  std::vector<cv::Mat> strips;
  std::vector<int> moved = {0};
  for (size_t i = 1; i < knots.size(); ++i) {
    const int width = cvCeil((knots[i] - knots[i - 1]) * std::pow(1 + amount, random.uniform(-1, 1)));
    strips.push_back(resized(page.colRange(knots[i - 1], knots[i]), {width, page.rows}));
    moved.push_back(moved.back() + width);
  }
  page = cv::Mat();  // its pixels may be a caller's
  cv::hconcat(strips, page);

  const auto follow = [&](double x) {
    const size_t i = std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin();
    return std::lerp(moved[i - 1], moved[i], (x - knots[i - 1]) / (knots[i] - knots[i - 1]));
  };
  for (Object& object : objects) {
    const double left = follow(object.box.x);
    object.box.w = follow(object.box.x + object.box.w) - left;
    object.box.x = left;
  }
}

}  // namespace detr
