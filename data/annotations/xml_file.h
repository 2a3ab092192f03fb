// An XML file of labels, with errors that name the line.
#pragma once

#include <optional>
#include <pugixml.hpp>

#include "base/files.h"

namespace detr {

class XmlFile {
 public:
  XmlFile(const fs::path& path, size_t most_bytes);

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }

  // Such as "a.xml:7".
  [[nodiscard]] std::string place(const pugi::xml_node& node) const { return place(node.offset_debug()); }

  // An image's width or height, which `node` gives as `text`. 0 if that is empty.
  [[nodiscard]] int side(const pugi::xml_node& node, std::string_view name, std::string_view text) const;

 private:
  [[nodiscard]] std::string place(ptrdiff_t offset) const;

  fs::path path_;
  std::string text_;
  pugi::xml_document document_;
  mutable ptrdiff_t counted_ = 0, lines_ = 0;  // a file with many faults is still counted through once
};

}  // namespace detr
