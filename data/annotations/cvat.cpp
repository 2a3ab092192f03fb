#include "base/text.h"
#include "data/annotations/labelling_tools.h"
#include "data/annotations/losses.h"
#include "data/annotations/per_image.h"
#include "data/annotations/shapes.h"
#include "data/annotations/xml_file.h"
#include "data/images/image.h"

namespace detr {
namespace {

// Nothing for a shape without an area.
std::optional<Box> box_of_cvat_shape(const pugi::xml_node& shape, const std::function<std::string()>& where) {
  const auto number_in = [&](std::string_view text, const char* name) {
    if (const std::optional<double> value = parse_number(text)) return *value;
    throw InputError("{}: expected a number such as 12.5 in {}, found \"{}\".", where(), name, excerpt(text));
  };
  const auto at = [&](const char* name) { return number_in(shape.attribute(name).value(), name); };
  const std::string_view kind = shape.name();
  const double degrees = shape.attribute("rotation").empty() ? 0 : at("rotation");
  if (kind == "box") {
    return bounds_when_turned({at("xtl"), at("ytl"), at("xbr") - at("xtl"), at("ybr") - at("ytl")}, degrees);
  }
  if (kind == "ellipse") return bounds_of_ellipse({at("cx"), at("cy")}, {at("rx"), at("ry")}, degrees);
  if (kind == "mask") return Box{at("left"), at("top"), at("width"), at("height")};
  if (kind != "polygon") return {};
  std::vector<Point> points;
  for (const std::string_view pair : split(shape.attribute("points").value(), ";")) {
    const size_t comma = pair.find(',');
    points.push_back({number_in(pair.substr(0, comma), "points"),
                      number_in(comma == std::string_view::npos ? "" : pair.substr(comma + 1), "points")});
  }
  return bounds_of(points);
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
    if (kind != "box") repair.pass_over(fmt::format("{}s", excerpt(kind)));
    if (kind == "tag") continue;
    pass_over_rest(shape,
                   {"label", "source", "xtl", "ytl", "xbr", "ybr", "cx", "cy", "rx", "ry", "left", "top", "width",
                    "height", "rle", "points"},
                   repair);
    const std::string_view label = shape.attribute("label").value();
    const auto where = [&] {
      return fmt::format("{}: the {} \"{}\"", file.place(shape), excerpt(shape.name()), excerpt(label));
    };
    repair.attempt([&] {
      const std::optional<Box> box = box_of_cvat_shape(shape, where);
      box ? add_object(sample, label, *box, repair, classes, where) : repair.drop(where() + " has no box.");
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
