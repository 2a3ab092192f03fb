#include <cereal/external/base64.hpp>
#include <map>

#include "base/text.h"
#include "data/annotations/json_file.h"
#include "data/annotations/labelling_tools.h"
#include "data/annotations/losses.h"
#include "data/annotations/per_image.h"
#include "data/images/image.h"
#include "data/images/mask_pictures.h"
#include "data/limits.h"

namespace detr {
namespace {

std::string kind_of_shape(const JsonEntry& shape) {
  return shape.has("shape_type") ? shape.text("shape_type") : "polygon";
}

// Points whose bounds are the shape's; none for a point or a line.
Polygon points_of_shape(const JsonEntry& shape, BoxRepair& repair) {
  const std::string kind = kind_of_shape(shape);
  if (kind != "rectangle" && kind != "polygon" && kind != "circle" && kind != "mask")
    repair.pass_over(excerpt(kind) + "s");
  pass_over_rest(shape, {"label", "points", "shape_type", "mask", "group_id"}, repair);
  if (kind.starts_with("point") || kind.starts_with("line")) return {};
  Polygon points = shape.points("points");
  if (kind != "circle") return points;
  if (points.size() != 2) shape.refuse("points", "a centre and a point of the circle");
  const double radius = std::hypot(points[1].x - points[0].x, points[1].y - points[0].y);
  return outline_of_ellipse(points[0], {radius, radius}, 0);
}

// A shape of the kind "mask" holds a picture of its box.
cv::Mat picture_of_shape(const JsonEntry& shape) try {
  return decode_image(cereal::base64::decode(shape.text("mask")), Colour::kGrey);
} catch (const InputError&) {
  throw InputError("expected \"mask\" to be a PNG file in base 64, and cannot decode it.");
}

struct LabelledOutline {
  JsonEntry shape;  // its first
  std::vector<Polygon> pieces;

  [[nodiscard]] Box box() const {
    Polygon all;
    for (const Polygon& piece : pieces) all.insert(all.end(), piece.begin(), piece.end());
    return bounds_of(all);
  }

  [[nodiscard]] std::optional<Mask> mask(const Sample& sample) const {
    const std::string kind = kind_of_shape(shape);
    if (kind == "polygon" || kind == "circle") return mask_of_polygons(pieces, sample);
    if (kind != "mask") return {};
    const auto whole = [](double place) {
      return static_cast<int>(std::clamp<double>(place, -kLongestImageSide, kLongestImageSide));
    };
    return mask_of_part(picture_of_shape(shape), {whole(box().x), whole(box().y)}, {sample.width, sample.height});
  }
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
      const Polygon points = points_of_shape(shape, repair);
      if (points.empty()) {
        repair.drop(shape.place() + " has no box.");
        return;
      }
      size_t index = objects.size();
      const std::string label = shape.text("label");
      if (shape.has("group_id") && shape.has("shape_type") && shape.text("shape_type") == "polygon") {
        index = groups.try_emplace({label, shape.text("group_id")}, index).first->second;
      } else if (shape.has("group_id")) {
        repair.pass_over("groups");
      }
      if (index == objects.size()) objects.push_back({shape});
      objects[index].pieces.push_back(points);
    });
  }
  for (const LabelledOutline& object : objects) {
    add_object(
        sample, object.shape.text("label"), object.box(), repair, classes, [&] { return object.shape.place(); },
        [&] { return object.mask(sample); });
  }
  return sample;
}

}  // namespace

Dataset read_labelme(const Part& part, BoxRepair& repair, int threads) {
  return read_labels_of_each_image(part, repair, threads, read_labelme_file);
}

}  // namespace detr
