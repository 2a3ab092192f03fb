#include <map>

#include "base/text.h"
#include "data/annotations/json_file.h"
#include "data/annotations/labelling_tools.h"
#include "data/annotations/losses.h"
#include "data/annotations/per_image.h"
#include "data/images/image.h"

namespace detr {
namespace {

// Points whose bounds are the shape's; none for a point or a line.
std::vector<Point> outline_of(const JsonEntry& shape, BoxRepair& repair) {
  const std::string kind = shape.has("shape_type") ? shape.text("shape_type") : "polygon";
  if (kind != "rectangle") repair.pass_over(excerpt(kind) + "s");
  pass_over_rest(shape, {"label", "points", "shape_type", "mask"}, repair);
  if (kind.starts_with("point") || kind.starts_with("line")) return {};
  std::vector<Point> points = shape.points("points");
  if (kind != "circle") return points;
  if (points.size() != 2) shape.refuse("points", "a centre and a point of the circle");
  const auto [x, y] = points[0];
  const double radius = std::hypot(points[1].x - x, points[1].y - y);
  return {{x - radius, y - radius}, {x + radius, y + radius}};
}

struct LabelledOutline {
  std::string label, place;
  std::vector<Point> points;
};

Sample read_labelme_file(const fs::path& path, const fs::path& folder, const ImageFinder& finder, BoxRepair& repair,
                         ClassIndex& classes) {
  const JsonFile file(path, 8 * kLargestSmallFile);  // it may hold its image
  const JsonEntry root(file, "", 0, file.root());
  if (!root.has("shapes")) root.refuse("shapes", "LabelMe's list");
  Sample sample{.width = root.side("imageWidth"), .height = root.side("imageHeight")};
  locate_image_of(path, folder, root.has("imagePath") ? root.text("imagePath") : "", finder, sample);
  fill_in_size(sample);
  pass_over_rest(root, {"version", "shapes", "imagePath", "imageData", "imageWidth", "imageHeight"}, repair);

  // The polygons of one label and group are the pieces of one object.
  std::vector<LabelledOutline> objects;
  std::map<std::pair<std::string, std::string>, size_t> groups;
  for (const JsonEntry& shape : root.entries("shapes")) {
    repair.attempt([&] {
      const std::vector<Point> points = outline_of(shape, repair);
      if (points.empty()) {
        repair.drop(shape.place() + " has no box.");
        return;
      }
      size_t index = objects.size();
      if (shape.has("group_id") && shape.has("shape_type") && shape.text("shape_type") == "polygon") {
        index = groups.try_emplace({shape.text("label"), shape.text("group_id")}, index).first->second;
      }
      if (index == objects.size()) objects.push_back({shape.text("label"), shape.place()});
      objects[index].points.insert(objects[index].points.end(), points.begin(), points.end());
    });
  }
  for (const LabelledOutline& object : objects) {
    add_object(sample, object.label, bounds_of(object.points), repair, classes, [&] { return object.place; });
  }
  return sample;
}

}  // namespace

Dataset read_labelme(const Part& part, BoxRepair& repair, int threads) {
  return read_labels_of_each_image(part, repair, threads, read_labelme_file);
}

}  // namespace detr
