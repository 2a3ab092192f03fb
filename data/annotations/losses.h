// Names what labels hold beyond classes, boxes and masks.
#pragma once

#include <pugixml.hpp>

#include "data/annotations/box_repair.h"
#include "data/annotations/json_file.h"

namespace detr {

using Names = std::initializer_list<std::string_view>;

// Counts as lost each member, child or attribute that is not among the `known`, unless it is empty, 0 or false.
void pass_over_rest(const JsonEntry& entry, Names known, BoxRepair& repair);
void pass_over_rest(const pugi::xml_node& node, Names known, BoxRepair& repair);

}  // namespace detr
