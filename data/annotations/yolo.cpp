#include "data/annotations/yolo.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/annotations/per_image.h"
#include "data/annotations/shapes.h"
#include "data/images/image.h"
#include "data/limits.h"

namespace detr {
namespace {

// Boxes do overshoot an edge, but a larger number is in pixels.
constexpr double kLargestShare = 2;

// Without a data.yaml that says so, only a visibility of 2 tells key points from a polygon.
bool has_visible_key_points(const std::vector<double>& numbers) {
  bool visible = false;
  for (size_t i = 7; i < numbers.size(); i += 3) {
    if (numbers[i] != 0 && numbers[i] != 1 && numbers[i] != 2) return false;
    visible |= numbers[i] == 2;
  }
  return visible && numbers.size() % 3 == 2;
}

// Less any key points.
std::vector<double> numbers_of(std::string_view line, const Layout& layout, const std::string& place,
                               BoxRepair& repair) {
  std::vector<double> numbers;
  for (const std::string_view word : split(line, " \t")) {
    if (word.empty()) continue;
    const std::optional<double> number = parse_number(word);
    if (!number) {
      throw InputError("{}: expected a number such as 0.25, found \"{}\".\nWrite each object as \"class cx cy w h\".",
                       place, excerpt(word));
    }
    numbers.push_back(*number);
  }
  if (layout.key_point_numbers > 0 && numbers.size() != 5 + layout.key_point_numbers && numbers.size() != 5) {
    throw InputError(
        "{}: expected a class, a box and {} numbers of key points, found {} numbers.\nFix the line, or "
        "kpt_shape in {}.",
        place, layout.key_point_numbers, numbers.size(), layout.names_file.string());
  }
  const bool has_key_points = layout.key_point_numbers > 0 || has_visible_key_points(numbers);
  if (numbers.size() > 5 && has_key_points) repair.pass_over("keypoints");
  if (has_key_points) numbers.resize(5);
  if (numbers.size() < 5 || numbers.size() % 2 == 0) {
    throw InputError(
        "{}: expected a class with a box (cx cy w h) or a polygon (x y x y x y ...), found {} numbers.\n"
        "Remove any scores. For key points, give kpt_shape in data.yaml.",
        place, numbers.size());
  }
  const double largest = *std::max_element(numbers.begin() + 1, numbers.end());
  if (largest > kLargestShare) {
    throw InputError(
        "{}: expected shares of the image's size, from 0 to 1, found {:g}.\n"
        "Divide pixels by the image's width and height.",
        place, largest);
  }
  return numbers;
}

// Empty for a box.
Polygon polygon_of(const std::vector<double>& numbers, double width, double height) {
  Polygon points;
  for (size_t i = 1; numbers.size() > 5 && i < numbers.size(); i += 2)
    points.push_back({numbers[i] * width, numbers[i + 1] * height});
  return points;
}

// To a thousandth of a pixel. That undoes the rounding of the shares, which could move a corner across a pixel's edge.
Polygon outline_in_pixels(const std::vector<double>& numbers, const Sample& sample) {
  constexpr double kSteps = 1000;
  Polygon points = polygon_of(numbers, kSteps * sample.width, kSteps * sample.height);
  for (Point& point : points) point = {std::round(point.x) / kSteps, std::round(point.y) / kSteps};
  return points;
}

// In shares of the image.
Box box_of(const std::vector<double>& numbers) {
  if (numbers.size() == 5) {
    return {numbers[1] - (numbers[3] / 2), numbers[2] - (numbers[4] / 2), numbers[3], numbers[4]};
  }
  return bounds_of(polygon_of(numbers, 1, 1));
}

int class_number(double number, const Layout& layout, const std::string& place) {
  const bool named = !layout.class_names.empty();
  const size_t count = named ? layout.class_names.size() : kMostClasses;
  if (number >= 0 && number < static_cast<double>(count) && number == std::floor(number)) {
    return static_cast<int>(number);
  }
  throw InputError("{}: expected a class from 0 to {}, found {:g}.\nFix the line{}.", place, count - 1, number,
                   named ? ", or add the class to " + layout.names_file.string() : "");
}

Sample read_labels(const Layout& layout, const fs::path& file, const std::string& image, BoxRepair& repair,
                   ClassIndex& classes) {
  Sample sample{.name = (image.empty() ? file.stem() : fs::path(image).filename()).string(), .path = image};
  if (image.empty() && file.stem().has_extension())
    sample.name += ".*";  // or its end would pass for the image's ending
  fill_in_size(sample);
  if (image.empty() || !is_file(file)) return sample;
  const std::string text = read_text(file, kLargestSmallFile);
  int line_number = 0;
  for (const std::string_view whole_line : lines_of(text)) {
    ++line_number;
    const std::string_view line = trimmed(whole_line.substr(0, whole_line.find('#')));
    if (line.empty()) continue;
    const std::string place = fmt::format("{}:{}", file.string(), line_number);
    const auto where = [&] { return place + ": the box"; };
    require_room_for_object(sample, where);
    repair.attempt([&] {
      const std::vector<double> numbers = numbers_of(line, layout, place, repair);
      const int category = classes.index_of(std::to_string(class_number(numbers[0], layout, place)));
      if (numbers.size() == 5) {
        repair.forms().count({numbers[1] * sample.width, numbers[2] * sample.height, numbers[3] * sample.width,
                              numbers[4] * sample.height},
                             sample);
      }
      const Box share = box_of(numbers);
      const Box pixels{share.x * sample.width, share.y * sample.height, share.w * sample.width,
                       share.h * sample.height};
      if (const auto box = repair.check(pixels, sample, where)) {
        const auto mask = [&] { return mask_of_polygons({outline_in_pixels(numbers, sample)}, sample); };
        repair.add_mask(sample.objects.emplace_back(Object{*box, box->w * box->h, category}), mask, where);
      }
    });
  }
  return sample;
}

}  // namespace

Dataset read_yolo(const Layout& layout, const Part& part, BoxRepair& repair, int threads) {
  Dataset found =
      read_each_file(part.files.size(), repair, threads, [&](size_t i, BoxRepair& own, ClassIndex& classes) {
        return read_labels(layout, part.files[i], part.pictures[i], own, classes);
      });
  repair.require_form(BoxForm::kCentreAndSize, part.files[0].parent_path().string());
  Dataset dataset;
  for (const std::string& name : layout.class_names) {
    dataset.categories.push_back({std::ssize(dataset.categories), name});
  }
  for (Category& category : found.categories) {
    const int64_t number = std::stoll(category.name);
    if (layout.class_names.empty()) dataset.categories.push_back({number, category.name});
    category = {number, layout.class_names.empty() ? category.name : layout.class_names[number]};
  }
  std::ranges::sort(dataset.categories, {}, &Category::id);
  append(dataset, std::move(found));
  return dataset;
}

}  // namespace detr
