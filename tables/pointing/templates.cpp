// Areas and columns as users write them: in options, in a template, or in one of Tabula's.
#include <fmt/ranges.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "base/text.h"
#include "tables/extraction.h"

namespace detr {
namespace {

constexpr int kTemplateVersion = 1;
constexpr double kFarthestPlace = 1e6;

// Empty unless all are places on a page.
std::vector<double> places_in(std::string_view list) {
  std::vector<double> places;
  for (const std::string_view part : split(list, ",")) {
    const std::optional<double> place = parse_number(part);
    if (!place || std::abs(*place) > kFarthestPlace) return {};
    places.push_back(*place);
  }
  return places;
}

std::vector<double> places_under(const Settings& entry, const std::string& key) {
  const std::string list = json_text(entry.value(key));
  return entry.value(key).is_array() ? places_in(list.substr(1, list.size() - 2)) : std::vector<double>();
}

bool is_a_box(const std::vector<double>& places) { return places.size() == 4 && places[2] > 0 && places[3] > 0; }

bool are_rising(const std::vector<double>& places) {
  return !places.empty() && std::ranges::adjacent_find(places, std::greater_equal()) == places.end();
}

TableArea our_area(const Settings& entry) {
  for (const auto& item : entry.json().items()) {
    if (item.key() != "pages" && item.key() != "bbox" && item.key() != "columns")
      entry.refuse(excerpt(item.key()), "one of the keys pages, bbox and columns");
  }
  const std::vector<double> box = places_under(entry, "bbox");
  if (!is_a_box(box)) entry.refuse("bbox", "[x, y, width, height]");
  TableArea area{{box[0], box[1], box[2], box[3]}, places_under(entry, "columns")};
  if (entry.has("columns") && entry.value("columns") != Json::array() && !are_rising(area.columns))
    entry.refuse("columns", "a list of rising numbers");
  if (!entry.has("pages")) return area;
  try {
    area.pages = parse_pages(entry.value("pages").is_string() ? entry.text("pages") : json_text(entry.value("pages")));
  } catch (const Error&) {
    entry.refuse("pages", R"(pages counted from 1, such as "1,4-7" or "2-")");
  }
  return area;
}

TableArea tabulas_area(const Settings& entry) {
  const auto place = [&](const char* key, double least) { return entry.number(key, least, kFarthestPlace); };
  const double x = place("x1", -kFarthestPlace);
  const double y = place("y1", -kFarthestPlace);
  const int page = entry.integer("page", 1, INT_MAX - 1);
  return {{x, y, place("x2", x) - x, place("y2", y) - y}, {}, {{page, page + 1}}};
}

std::vector<TableArea> read_template(const fs::path& file) {
  const std::string text = read_text(file, kLargestSmallFile);
  const bool is_tabulas = trimmed(text).starts_with('[') && json_syntax_fault(text).empty();
  const Settings whole(parse_json_object(is_tabulas ? R"({"areas":)" + text + "}" : text, file.string()),
                       file.string());
  if (whole.has("format_version") && whole.integer("format_version", 1, INT_MAX) > kTemplateVersion)
    throw InputError("{}: the template is of a later release.\nUse that release, or a newer one.", file.string());
  std::vector<TableArea> areas;
  std::ranges::transform(whole.sections("areas"), std::back_inserter(areas), is_tabulas ? tabulas_area : our_area);
  return areas;
}

}  // namespace

Pointing parse_pointing(const std::vector<std::string>& areas, const std::string& columns,
                        const fs::path& template_file) {
  if (!template_file.empty()) {
    if (areas.empty() && columns.empty()) return {read_template(template_file)};
    throw Error("--template: a template has its own areas and columns.\nLeave out --area and --columns.");
  }
  Pointing pointing{.columns = places_in(columns)};
  if (!columns.empty() && !are_rising(pointing.columns))
    throw InputError("--columns: expected rising numbers, such as 150,300.5, found \"{}\".", excerpt(columns));
  for (const std::string& area : areas) {
    const std::vector<double> box = places_in(area);
    if (!is_a_box(box)) {
      throw InputError("--area: expected X,Y,W,H with a width and a height, such as 72,280,460,120, found \"{}\".",
                       excerpt(area));
    }
    pointing.areas.push_back({{box[0], box[1], box[2], box[3]}});
  }
  return pointing;
}

std::string template_text(std::span<const TableArea> areas) {
  std::vector<std::string> entries;
  for (const auto& [box, columns, pages] : areas) {
    std::vector<std::string> ranges;
    for (const Range range : pages) {
      const std::string last = range.end == INT_MAX ? "" : std::to_string(range.end - 1);
      ranges.push_back(range.size() == 1 ? last : fmt::format("{}-{}", range.first, last));
    }
    entries.push_back(fmt::format(R"(  {{"pages": "{}", "bbox": [{:.2f}], "columns": [{:.2f}]}})",
                                  ranges.empty() ? "1-" : fmt::format("{}", fmt::join(ranges, ",")),
                                  fmt::join(std::array{box.x, box.y, box.w, box.h}, ", "), fmt::join(columns, ", ")));
  }
  return fmt::format("{{\"format_version\": {}, \"areas\": [\n{}\n]}}\n", kTemplateVersion, fmt::join(entries, ",\n"));
}

}  // namespace detr
