#include "data/annotations/voc.h"

#include <algorithm>

#include "base/text.h"
#include "data/annotations/losses.h"
#include "data/annotations/per_image.h"
#include "data/annotations/shapes.h"
#include "data/annotations/xml_file.h"
#include "data/images/image.h"

namespace detr {
namespace {

// The place of a name among kTableClasses, or their number if it is not one.
int64_t table_rank(const std::string& name) {
  return std::ranges::find(kTableClasses, name_key(name)) - kTableClasses.begin();
}

// "table" alone says nothing: it is also a class of page layouts and of furniture.
bool has_table_structure(const std::vector<Category>& categories) {
  return std::ranges::any_of(categories, [](const Category& category) {
    const int64_t rank = table_rank(category.name);
    return rank > 0 && rank < std::ssize(kTableClasses);
  });
}

Box read_voc_box(const pugi::xml_node& object, const Sample& sample, BoxRepair& repair,
                 const std::function<std::string()>& where) {
  const auto coordinate = [&](const char* tag) {
    const pugi::xml_node node = object.child("bndbox").child(tag);
    if (!node) throw InputError("{} has no <bndbox> with <{}>.\nAdd it, or remove the object.", where(), tag);
    const std::optional<double> value = parse_number(node.child_value());
    if (!value) {
      throw InputError("{}: expected a number such as 12.5 in <{}>, found \"{}\".", where(), tag,
                       excerpt(node.child_value()));
    }
    return *value;
  };
  double degrees = 0;
  for (const pugi::xml_node attribute : object.child("attributes").children("attribute")) {  // CVAT's
    if (trimmed(attribute.child_value("name")) != "rotation") continue;
    degrees = parse_number(attribute.child_value("value")).value_or(0);
  }
  if (degrees != 0) repair.pass_over("rotation");
  pass_over_rest(object, {"name", "bndbox"}, repair);
  const std::array corners = {coordinate("xmin"), coordinate("ymin"), coordinate("xmax"), coordinate("ymax")};
  repair.forms().count(corners, sample);
  return bounds_when_turned({corners[0], corners[1], corners[2] - corners[0], corners[3] - corners[1]}, degrees);
}

Sample read_voc_file(const fs::path& path, const fs::path& folder, const ImageFinder& finder, BoxRepair& repair,
                     ClassIndex& classes) {
  const XmlFile file(path, kLargestSmallFile);
  const pugi::xml_node root = file.root();
  if (std::string_view(root.name()) != "annotation") {
    throw InputError("{}: expected PASCAL VOC's <annotation>, found <{}>.\nMove the file out of the data set.",
                     file.place(root), excerpt(root.name()));
  }
  const auto side = [&](const char* tag) {
    const pugi::xml_node node = root.child("size").child(tag);
    return file.side(node, tag, node.child_value());
  };
  Sample sample{.width = side("width"), .height = side("height")};
  locate_image_of(path, folder, std::string(trimmed(root.child_value("filename"))), finder, sample);
  fill_in_size(sample);
  pass_over_rest(root, {"folder", "filename", "path", "source", "size", "object"}, repair);
  int number = 0;
  for (const pugi::xml_node node : root.children("object")) {
    ++number;
    const std::string_view name = trimmed(node.child_value("name"));
    const auto where = [&] { return fmt::format("{}: object {} \"{}\"", file.place(node), number, excerpt(name)); };
    require_room_for_object(sample, where);
    repair.attempt([&] {
      if (name.empty()) throw InputError("{} has no <name>.\nGive it its class.", where());
      classes.index_of(name);  // even if its box is broken
      add_object(sample, name, read_voc_box(node, sample, repair, where), repair, classes, where);
    });
  }
  return sample;
}

}  // namespace

Dataset read_voc(const Part& part, BoxRepair& repair, int threads) {
  Dataset dataset = read_labels_of_each_image(part, repair, threads, read_voc_file);
  repair.require_form(BoxForm::kCorners, part.folder.string());
  return dataset;
}

void number_voc_classes(Dataset& dataset) {
  const bool tables = has_table_structure(dataset.categories);
  Dataset numbered{.categories = dataset.categories};
  std::ranges::sort(numbered.categories, {}, [&](const Category& category) {
    return std::pair(tables ? table_rank(category.name) : 0, category.name);
  });
  int64_t next = tables ? std::ssize(kTableClasses) : 0;
  for (Category& category : numbered.categories) {
    const int64_t rank = table_rank(category.name);
    category = tables && rank < std::ssize(kTableClasses) ? Category{rank, std::string(kTableClasses[rank])}
                                                          : Category{next++, category.name};
  }
  append(numbered, std::move(dataset));
  dataset = std::move(numbered);
}

bool voc_ids_are_settled(const std::vector<Category>& categories) {
  return has_table_structure(categories) && std::ranges::all_of(categories, [](const Category& category) {
           return table_rank(category.name) < std::ssize(kTableClasses);
         });
}

}  // namespace detr
