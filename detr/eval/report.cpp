#include "detr/eval/report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace detr {
namespace {

std::string figure_text(double value) { return value < 0 ? "-" : fmt::format("{:.3f}", value); }

}  // namespace

Json to_json(const Scores& scores) {
  Json coco = Json::object();
  for (size_t i = 0; i < kCocoFigureNames.size(); ++i) coco[kCocoFigureNames[i]] = scores.metrics.figures[i];
  Json per_class = Json::object();
  for (size_t i = 0; i < scores.categories.size(); ++i) {
    // Roboflow's unused placeholder can have the name of a real class.
    Json& entry = per_class[scores.categories[i].name];
    if (entry.is_null() || entry < 0) entry = scores.metrics.class_ap[i];
  }
  Json json = {{"images", scores.images}, {"coco", coco}, {"per_class", per_class}};
  for (const GritsGroup& group : scores.grits) {
    const Json means = {
        {"top", group.top}, {"con", group.con}, {"loc", group.loc}, {"exact", group.exact}, {"tables", group.tables}};
    (&group == scores.grits.data() ? json["grits"] : json["grits_by_group"][group.name]) = means;
  }
  return json;
}

std::string Scores::json() const { return json_text(to_json(*this)); }

std::string Scores::text() const {
  std::string names;
  std::string values;
  for (size_t i = 0; i < kCocoFigureNames.size(); ++i) {
    names += fmt::format("{:>6}", kCocoFigureNames[i]);
    values += fmt::format("{:>6}", figure_text(metrics.figures[i]));
  }
  std::string table = fmt::format("Scores on {} images\n{}\n{}\n\n{:>6}  class\n", images, names, values, "AP");
  for (size_t i = 0; i < categories.size(); ++i) {
    table += fmt::format("{:>6}  {}\n", figure_text(metrics.class_ap[i]), categories[i].name);
  }
  if (!grits.empty()) table += "\nGriTS   Top   Con   Loc exact  tables\n";
  for (const GritsGroup& group : grits) {
    table += fmt::format("{:11.3f}{:6.3f}{:6.3f}{:6.3f}{:8}  {}\n", group.top, group.con, group.loc, group.exact,
                         group.tables, group.name);
  }
  return table;
}

}  // namespace detr
