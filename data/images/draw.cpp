#include "data/images/draw.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <span>

#include "base/unicode.h"
#include "data/images/image.h"
#include "data/images/lettering.h"
#include "data/images/mask_pictures.h"

namespace detr {
namespace {

constexpr int kComfortableSide = 1400;
constexpr double kPaper = 240;  // of the margins and the legend

// Okabe and Ito's seven, which colour-blind readers can tell apart. Each further one is the least like those before it.
std::vector<cv::Vec3b> make_palette() {
  constexpr int kLevels = 7;
  constexpr int kStep = 38;  // short of white, which would not show on paper
  std::vector<cv::Vec3b> colours = {{60, 60, 60},  {0, 94, 213},    {178, 114, 0}, {115, 158, 0},
                                    {0, 159, 230}, {167, 121, 204}, {233, 180, 86}};
  const size_t given = colours.size();
  for (int i = 0; i < kLevels * kLevels * kLevels; ++i) {
    const cv::Vec3i levels(i % kLevels, i / kLevels % kLevels, i / kLevels / kLevels);
    if (cv::sum(levels)[0] > 2 && cv::sum(levels)[0] < 15) colours.emplace_back(levels * kStep);
  }
  std::vector<double> nearest(colours.size(), HUGE_VAL);
  for (size_t i = 0; i < colours.size(); ++i) {
    const auto rest = std::span(nearest).subspan(i);
    const size_t next = i < given ? i : i + (std::ranges::max_element(rest) - rest.begin());
    std::swap(colours[i], colours[next]);
    std::swap(nearest[i], nearest[next]);
    for (size_t later = i + 1; later < colours.size(); ++later)
      nearest[later] = std::min(nearest[later], cv::norm(cv::Vec3d(colours[later]) - cv::Vec3d(colours[i])));
  }
  return colours;
}

cv::Scalar colour_of(int category) {
  static const std::vector<cv::Vec3b> kPalette = make_palette();
  return kPalette[category % kPalette.size()];
}

// Rows, columns and cells tile a table, so filling them would tint it all. The other classes mark areas.
bool is_filled(const Category& category) {
  return category.name != "cell" && std::ranges::find(kTableClasses.begin(), kTableClasses.begin() + 3,
                                                      category.name) == kTableClasses.begin() + 3;
}

bool is_column(const Category& category) { return category.name == "table column"; }
bool is_row_or_header(const Category& category) {
  return category.name == "table row" || (category.name.starts_with("table ") && category.name.ends_with(" header"));
}

std::string shown_name(const Category& category) {
  constexpr size_t kLongestName = 32;
  const std::u32string letters = code_points(single_spaced(category.name));
  std::string name = utf8_of(letters.substr(0, kLongestName)) + (letters.size() > kLongestName ? "..." : "");
  if (!name.empty() && can_be_lettered(name)) return name;
  const std::string by_id = "class " + to_json_text(category.id);
  return can_be_lettered(by_id) ? by_id : "class";
}

// Boxes and their tags on a BGR picture.
class Drawing {
 public:
  Drawing(cv::Mat picture, double zoom, const std::vector<Category>& categories)
      : canvas_(std::move(picture)),
        used_({}, canvas_.size()),
        zoom_(zoom),
        thickness_(std::max(2, std::max(canvas_.cols, canvas_.rows) / 1000)),
        line_(std::max(16, std::max(canvas_.cols, canvas_.rows) / 70)),
        categories_(categories) {}

  void outline(const std::vector<Detection>& detections) {
    for (const Detection& detection : detections) {
      // Drawn inside the box, so that the outlines of neighbours stay apart.
      const cv::Point inset(thickness_, thickness_);
      const cv::Rect box = place_of(detection);
      const cv::Rect edge(box.tl() + inset, box.br() - inset);
      const cv::Rect visible = edge & used_;
      if (const Mask* mask = find_mask(detection.fields)) {
        tint(*mask, colour_of(detection.category));
      } else if (is_filled(categories_.at(detection.category)) && !visible.empty()) {
        cv::Mat area = canvas_(visible);
        cv::addWeighted(area, 0.75, cv::Mat(area.size(), area.type(), colour_of(detection.category)), 0.25, 0, area);
      }
      cv::rectangle(canvas_, edge.tl(), edge.br(), colour_of(detection.category), thickness_);
    }
  }

  // For the tags of a table's rows and columns, which would hide its text. What stays empty is cut off.
  void add_margins() {
    cv::copyMakeBorder(canvas_, canvas_, 0, (kTiers + 1) * line_, 0, 32 * line_, cv::BORDER_CONSTANT,
                       cv::Scalar::all(kPaper));
  }

  // No tag covers another, and earlier detections choose first. Gives the number of those that found no room.
  int tag(const std::vector<Detection>& detections) {
    taken_ = cv::Mat::zeros(canvas_.size(), CV_8U);
    std::map<int, cv::Mat> names;
    int untagged = 0;
    for (const Detection& detection : detections) {
      const cv::Scalar colour = colour_of(detection.category);
      cv::Mat& name = names[detection.category];
      if (name.empty()) name = lettered(shown_name(categories_.at(detection.category)), line_, colour);
      cv::Mat whole;
      cv::Mat score;
      if (std::isnan(detection.score)) {
        whole = name;
      } else {
        score = lettered(fmt::format("{:.2f}", detection.score), line_, colour);
        cv::hconcat(name, score, whole);
      }
      // It would leave in doubt which column is meant.
      const bool is_too_wide =
          is_column(categories_[detection.category]) && whole.cols > place_of(detection).width + line_;
      if ((is_too_wide || !put(whole, detection)) && (score.empty() || !put(score, detection))) ++untagged;
    }
    return untagged;
  }

  [[nodiscard]] cv::Mat with_legend(const std::vector<Detection>& detections, int untagged) const {
    std::map<int, int> counts;
    for (const Detection& detection : detections) ++counts[detection.category];
    const cv::Scalar paper = cv::Scalar::all(kPaper);
    std::vector<cv::Mat> entries;
    for (const auto& [category, count] : counts) {
      cv::hconcat(std::vector{cv::Mat(line_, line_, CV_8UC3, colour_of(category)),
                              lettered(shown_name(categories_[category]), line_, paper),
                              lettered(fmt::format("({})", count), line_, paper)},
                  entries.emplace_back());
    }
    if (untagged > 0) entries.push_back(lettered(fmt::format("no room to name {}", untagged), line_, paper));
    const int gap = line_ / 2;
    cv::Size slot(1, line_ + gap);
    for (const cv::Mat& entry : entries) slot.width = std::max(slot.width, entry.cols + (2 * gap));
    const int per_line = std::max(used_.width / slot.width, 1);
    const int lines = (static_cast<int>(entries.size()) + per_line - 1) / per_line;
    cv::Mat all(used_.height + gap + (lines * slot.height), std::max(used_.width, slot.width), CV_8UC3, paper);
    canvas_(used_).copyTo(all(used_));
    for (int i = 0; i < std::ssize(entries); ++i) {
      const cv::Point corner(gap + (i % per_line * slot.width), used_.height + gap + (i / per_line * slot.height));
      entries[i].copyTo(all({corner, entries[i].size()}));
    }
    return all;
  }

 private:
  static constexpr int kTiers = 3;

  [[nodiscard]] cv::Rect place_of(const Detection& detection) const {
    const Box& box = detection.box;
    return {cv::Point(cv::Point2d(box.x, box.y) * zoom_), cv::Point(cv::Point2d(box.x + box.w, box.y + box.h) * zoom_)};
  }

  void tint(const Mask& mask, const cv::Scalar& colour) {
    const Mask shown = placed(mask, scaling(mask.width, mask.height, used_.width, used_.height));
    const Box bounds = mask_bounds(shown);
    const cv::Rect area = cv::Rect2d(bounds.x, bounds.y, bounds.w, bounds.h);
    if (area.empty()) return;
    cv::Mat tinted;
    cv::addWeighted(canvas_(area), 0.5, cv::Mat(area.size(), canvas_.type(), colour), 0.5, 0, tinted);
    tinted.copyTo(canvas_(area), part_of_mask(shown, area));
  }

  // The top left corners that a tag may have, best first.
  [[nodiscard]] std::vector<cv::Point> corners_for(const Detection& detection, int width) const {
    const cv::Rect box = place_of(detection);
    const Category& category = categories_[detection.category];
    std::vector<cv::Point> corners;
    if (is_row_or_header(category)) {
      for (int step = 0; step < 16; ++step)
        corners.emplace_back(box.br().x + (step * line_), box.y + ((box.height - line_) / 2));
    } else if (is_column(category)) {
      for (int tier = 0; tier < kTiers; ++tier)
        corners.emplace_back(box.x + ((box.width - width) / 2), box.br().y + (tier * (line_ + 1)));
    } else {
      for (const int y : {box.y + thickness_ - line_, box.br().y - thickness_, box.y + thickness_}) {
        corners.emplace_back(box.x + (thickness_ / 2), y);
        corners.emplace_back(box.br().x - width, y);
      }
    }
    return corners;
  }

  bool put(const cv::Mat& tag, const Detection& detection) {
    if (tag.cols > canvas_.cols || tag.rows > canvas_.rows) return false;
    const auto place_at = [&](cv::Point corner) {
      return cv::Rect(std::clamp(corner.x, 0, canvas_.cols - tag.cols),
                      std::clamp(corner.y, 0, canvas_.rows - tag.rows), tag.cols, tag.rows);
    };
    const std::vector<cv::Point> corners = corners_for(detection, tag.cols);
    const auto vacant = std::ranges::find_if(
        corners, [&](cv::Point corner) { return cv::countNonZero(taken_(place_at(corner))) == 0; });
    if (vacant == corners.end()) return false;
    const cv::Rect place = place_at(*vacant);
    taken_(place).setTo(1);
    tag.copyTo(canvas_(place));
    used_ |= place;
    return true;
  }

  cv::Mat canvas_, taken_;
  cv::Rect used_;  // of the canvas
  double zoom_;
  int thickness_, line_;
  const std::vector<Category>& categories_;
};

Drawing outlined(const cv::Mat& image, const std::vector<Detection>& detections,
                 const std::vector<Category>& categories) {
  const double zoom = std::clamp(kComfortableSide / std::max(image.cols, image.rows), 1, 3);
  cv::Mat canvas;
  cv::resize(in_colour(image, Colour::kBgr, "draw_detections"), canvas, {}, zoom, zoom, cv::INTER_CUBIC);
  Drawing drawing(canvas, zoom, categories);
  drawing.outline(detections);
  return drawing;
}

}  // namespace

cv::Mat draw_labels(const Sample& sample, const std::vector<Category>& categories) {
  return draw_detections(read_image(sample), as_detections(sample.objects), categories);
}

std::vector<Detection> as_detections(const std::vector<Object>& objects) {
  std::vector<Detection> detections;
  detections.reserve(objects.size());
  for (const Object& object : objects) detections.push_back({object.box, NAN, object.category, 0, object.fields});
  return detections;
}

cv::Mat draw_outlines(const cv::Mat& image, const std::vector<Detection>& detections,
                      const std::vector<Category>& categories) {
  return outlined(image, detections, categories).with_legend(detections, 0);
}

cv::Mat draw_detections(const cv::Mat& image, const std::vector<Detection>& detections,
                        const std::vector<Category>& categories) {
  Drawing drawing = outlined(image, detections, categories);
  if (std::ranges::any_of(categories, is_row_or_header)) drawing.add_margins();
  const int untagged = drawing.tag(detections);
  return drawing.with_legend(detections, untagged);
}

void draw_on_frame(cv::Mat& frame, const std::vector<Detection>& detections, const std::vector<Category>& categories) {
  Drawing drawing(frame, 1, categories);
  drawing.outline(detections);
  drawing.tag(detections);
}

}  // namespace detr
