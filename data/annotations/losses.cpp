#include "data/annotations/losses.h"

#include "base/text.h"

namespace detr {
namespace {

// In plain words, where a tool's own name is not.
std::string name_of_loss(std::string_view key) {
  if (key == "segmentation" || key == "segmented" || key == "mask") return "masks";
  if (key == "attribute" || key == "attributes") return "attributes";
  if (key == "keypoints" || key == "rotation") return std::string(key);
  return fmt::format("\"{}\"", excerpt(key));
}

bool says_something(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  return !lower.empty() && lower != "false" && lower != "unspecified" && parse_number(lower) != 0.0;
}

bool says_something(simdjson::dom::element value) {
  if (simdjson::dom::array list; value.get(list) == simdjson::SUCCESS) return list.size() > 0;
  if (simdjson::dom::object members; value.get(members) == simdjson::SUCCESS) {
    bool any = false;
    for (const simdjson::dom::key_value_pair member : members) any |= says_something(member.value);
    return any;
  }
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) return says_something(text);
  return !value.is_null() && says_something(simdjson::minify(value));
}

// Of VOC's <attribute>, only the <value> counts.
bool says_something(const pugi::xml_node& node) {
  return !node.find_node([](const pugi::xml_node& part) {
                const pugi::xml_node holder = part.parent();
                const bool is_label =
                    std::string_view(holder.name()) == "name" && !holder.next_sibling("value").empty();
                return !is_label && says_something(std::string_view(part.value()));
              })
              .empty();
}

}  // namespace

void pass_over_rest(const JsonEntry& entry, Names known, BoxRepair& repair) {
  if (!repair.names_losses()) return;
  for (const auto [key, value] : entry.object()) {
    if (std::ranges::count(known, key) == 0 && says_something(value)) repair.pass_over(name_of_loss(key));
  }
}

void pass_over_rest(const pugi::xml_node& node, Names known, BoxRepair& repair) {
  if (!repair.names_losses()) return;
  const auto consider = [&](std::string_view key, const auto& value) {
    if (std::ranges::count(known, key) == 0 && says_something(value)) repair.pass_over(name_of_loss(key));
  };
  for (const pugi::xml_attribute own : node.attributes()) consider(own.name(), std::string_view(own.value()));
  for (const pugi::xml_node child : node.children()) consider(child.name(), child);
}

}  // namespace detr
