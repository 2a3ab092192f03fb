#include <fmt/format.h>

#include <cmath>
#include <pugixml.hpp>
#include <sstream>

#include "base/unicode.h"
#include "data/annotations/voc.h"

namespace detr {

std::string voc_text(const Sample& sample, const std::vector<Category>& categories) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("annotation");
  const auto add = [](pugi::xml_node parent, const char* tag, const auto& value) {
    parent.append_child(tag).text() = fmt::to_string(value).c_str();
  };
  add(root, "filename", sample.name);
  const pugi::xml_node size = root.append_child("size");
  add(size, "width", sample.width);
  add(size, "height", sample.height);
  add(size, "depth", 3);
  for (const Object& labelled : sample.objects) {
    pugi::xml_node object = root.append_child("object");
    add(object, "name", single_spaced(categories.at(labelled.category).name));
    const pugi::xml_node corners = object.append_child("bndbox");
    const auto [x, y, w, h] = labelled.box;
    for (const auto& [tag, value] : {std::pair("xmin", x), {"ymin", y}, {"xmax", x + w}, {"ymax", y + h}}) {
      add(corners, tag, std::round(100 * value) / 100);
    }
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace detr
