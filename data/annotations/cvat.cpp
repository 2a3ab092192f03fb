#include "base/text.h"
#include "data/annotations/labelling_tools.h"
#include "data/annotations/losses.h"
#include "data/annotations/per_image.h"
#include "data/annotations/shapes.h"
#include "data/annotations/xml_file.h"
#include "data/images/image.h"
#include "data/images/mask_pictures.h"
#include "data/limits.h"

namespace detr {
namespace {

// CVAT's runs go along the rows of the box, from outside.
Mask mask_of_cvat_runs(std::string_view runs, const Box& box, const Sample& sample) {
  const auto refuse = [&] {
    throw InputError("expected \"rle\" to be whole numbers that come to its {:g} x {:g} pixels, found \"{}\".", box.w,
                     box.h, excerpt(runs));
  };
  if (box.w * box.h > kMostPixels || std::max({std::abs(box.x), std::abs(box.y), box.w, box.h}) > kLongestImageSide ||
      std::min(box.w, box.h) < 1)
    refuse();
  cv::Mat1b part(static_cast<int>(box.h), static_cast<int>(box.w));
  size_t filled = 0;
  bool inside = true;
  for (const std::string_view word : split(runs, ",")) {
    const double run = parse_number(trimmed(word)).value_or(-1);
    if (run < 0 || run != std::floor(run) || run > static_cast<double>(part.total() - filled)) refuse();
    inside = !inside;
    std::fill_n(part.data + filled, static_cast<size_t>(run), inside ? 1 : 0);
    filled += static_cast<size_t>(run);
  }
  if (filled != part.total()) refuse();
  return mask_of_part(part, {static_cast<int>(box.x), static_cast<int>(box.y)}, {sample.width, sample.height});
}

struct CvatShape {
  Box box;
  Polygon outline;  // of a polygon or an ellipse
};

// Nothing for a shape without an area.
std::optional<CvatShape> read_cvat_shape(const pugi::xml_node& shape, const std::function<std::string()>& where) {
  const auto number_in = [&](std::string_view text, const char* name) {
    if (const std::optional<double> value = parse_number(text)) return *value;
    throw InputError("{}: expected a number such as 12.5 in {}, found \"{}\".", where(), name, excerpt(text));
  };
  const auto at = [&](const char* name) { return number_in(shape.attribute(name).value(), name); };
  const std::string_view kind = shape.name();
  const double degrees = shape.attribute("rotation").empty() ? 0 : at("rotation");
  if (kind == "box") {
    return CvatShape{bounds_when_turned({at("xtl"), at("ytl"), at("xbr") - at("xtl"), at("ybr") - at("ytl")}, degrees)};
  }
  if (kind == "ellipse") {
    const Point centre{at("cx"), at("cy")};
    const Point radii{at("rx"), at("ry")};
    return CvatShape{bounds_of_ellipse(centre, radii, degrees), outline_of_ellipse(centre, radii, degrees)};
  }
  if (kind == "mask") return CvatShape{{at("left"), at("top"), at("width"), at("height")}};
  if (kind != "polygon") return {};
  Polygon points;
  for (const std::string_view pair : split(shape.attribute("points").value(), ";")) {
    const size_t comma = pair.find(',');
    points.push_back({number_in(pair.substr(0, comma), "points"),
                      number_in(comma == std::string_view::npos ? "" : pair.substr(comma + 1), "points")});
  }
  return CvatShape{bounds_of(points), points};
}

Sample read_cvat_image(const XmlFile& file, const pugi::xml_node& image, const ImageFinder& finder, BoxRepair& repair,
                       ClassIndex& classes) {
  const std::string subset = image.attribute("subset").value();
  Sample sample{.name = image.attribute("name").value(),
                .width = file.side(image, "width", image.attribute("width").value()),
                .height = file.side(image, "height", image.attribute("height").value()),
                .split = parse_split(subset).value_or(Split::kNone)};
  sample.path = finder.find((fs::path(subset) / sample.name).string());
  fill_in_size(sample);
  for (const pugi::xml_node shape : image.children()) {
    const std::string_view kind = shape.name();
    if (shape.type() != pugi::node_element) continue;
    if (kind != "box" && kind != "polygon" && kind != "ellipse" && kind != "mask")
      repair.pass_over(fmt::format("{}s", excerpt(kind)));
    if (kind == "tag") continue;
    pass_over_rest(shape,
                   {"label", "source", "xtl", "ytl", "xbr", "ybr", "cx", "cy", "rx", "ry", "left", "top", "width",
                    "height", "rle", "points", kind == "ellipse" ? "rotation" : "" /* which its outline keeps */},
                   repair);
    const std::string_view label = shape.attribute("label").value();
    const auto where = [&] {
      return fmt::format("{}: the {} \"{}\"", file.place(shape), excerpt(shape.name()), excerpt(label));
    };
    repair.attempt([&] {
      const std::optional<CvatShape> found = read_cvat_shape(shape, where);
      if (!found) {
        repair.drop(where() + " has no box.");
        return;
      }
      add_object(sample, label, found->box, repair, classes, where, [&] {
        return kind == "mask" ? mask_of_cvat_runs(shape.attribute("rle").value(), found->box, sample)
                              : mask_of_polygons({found->outline}, sample);
      });
    });
  }
  return sample;
}

}  // namespace

Dataset read_cvat(const Part& part, BoxRepair& repair) {
  const XmlFile file(part.files[0], kLargestFile / 8);  // it is kept as a tree
  if (const pugi::xml_node track = file.root().child("track")) {
    throw InputError("{}: this is CVAT's format for video.\nExport the task as \"CVAT for images\", or as COCO.",
                     file.place(track));
  }
  const ImageFinder finder(part.images.folders, part.images.root);
  ClassIndex classes;
  Dataset dataset;
  for (const pugi::xml_node image : file.root().children("image")) {
    repair.attempt([&] { dataset.samples.push_back(read_cvat_image(file, image, finder, repair, classes)); });
  }
  dataset.categories = classes.categories();
  return dataset;
}

}  // namespace detr
