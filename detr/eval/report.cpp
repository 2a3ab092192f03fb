#include "detr/eval/report.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace detr {
namespace {

std::string figure_text(double value) { return value < 0 ? "-" : fmt::format("{:.3f}", value); }

Json grits_json(const GritsGroup& group) {
  return {{"top", group.top}, {"con", group.con}, {"loc", group.loc}, {"exact", group.exact}, {"tables", group.tables}};
}

Json figures_json(const CocoMetrics& metrics, const std::vector<Category>& categories, const char* key,
                  const char* class_key) {
  Json figures = Json::object();
  Json per_class = Json::object();
  for (size_t i = 0; i < kCocoFigureNames.size(); ++i) figures[kCocoFigureNames[i]] = metrics.figures[i];
  for (size_t i = 0; i < categories.size(); ++i) {
    // Roboflow's unused placeholder can have the name of a real class.
    Json& entry = per_class[categories[i].name];
    if (entry.is_null() || entry < 0) entry = metrics.class_ap[i];
  }
  return {{key, figures}, {class_key, per_class}};
}

std::string figures_text(const CocoMetrics& metrics) {
  std::string values;
  for (const double figure : metrics.figures) values += fmt::format("{:>6}", figure_text(figure));
  return values;
}

void add_images(const Scores& scores, Json& json) {
  json["errors"] = count_errors(scores);
  for (size_t i = 0; i < scores.per_image.size(); ++i) {
    const ImageScores& image = scores.per_image[i];
    Json entry = {{"file", image.file},
                  {"score", image.score},
                  {"right", image.right},
                  {"wrong", image.wrong},
                  {"missed", image.missed},
                  {"errors", image.errors},
                  {"doubtful_labels", image.doubtful_labels}};
    if (image.grits.tables > 0) entry["grits"] = grits_json(image.grits);
    if (scores.baseline) entry["change"] = change_of(scores, i);
    json["per_image"].push_back(std::move(entry));
  }
}

std::string sets_text(const std::vector<SetScores>& sets) {
  if (sets.empty()) return {};
  std::string text = "\n    AP   Con exact  images\n";
  for (const auto& [name, weight, images, ap, grits] : sets) {
    text += fmt::format("{:>6}{:>6}{:>6}{:8}  {}\n", figure_text(ap), figure_text(grits.tables > 0 ? grits.con : -1),
                        figure_text(grits.tables > 0 ? grits.exact : -1), images, name);
  }
  return text;
}

}  // namespace

std::map<std::string, int64_t> count_errors(const Scores& scores) {
  std::map<std::string, int64_t> counts;
  for (const ImageScores& image : scores.per_image) {
    for (const auto& [kind, count] : image.errors) counts[kind] += count;
  }
  return counts;
}

double change_of(const Scores& scores, size_t image) {
  return scores.per_image.at(image).score - scores.baseline->per_image.at(image).score;
}

std::string comparison_text(const Scores& scores) {
  size_t better = 0;
  size_t worse = 0;
  for (size_t i = 0; i < scores.per_image.size(); ++i) {
    better += change_of(scores, i) > 0 ? 1 : 0;
    worse += change_of(scores, i) < 0 ? 1 : 0;
  }
  const Scores& before = *scores.baseline;
  const std::string tables =
      scores.grits.empty()
          ? ""
          : fmt::format(", GriTS-Con from {:.3f} to {:.3f}, exact from {:.3f} to {:.3f}", before.grits[0].con,
                        scores.grits[0].con, before.grits[0].exact, scores.grits[0].exact);
  return fmt::format("AP went from {} to {}{}.\n{} images got better, and {} worse.\n",
                     figure_text(before.metrics.ap()), figure_text(scores.metrics.ap()), tables, better, worse);
}

Json to_json(const Scores& scores) {
  Json json = {{"images", scores.images}};
  json.update(figures_json(scores.metrics, scores.categories, "coco", "per_class"));
  if (scores.segm) json.update(figures_json(*scores.segm, scores.categories, "segm", "per_class_segm"));
  for (const GritsGroup& group : scores.grits) {
    (&group == scores.grits.data() ? json["grits"] : json["grits_by_group"][group.name]) = grits_json(group);
  }
  for (const auto& [name, weight, images, ap, grits] : scores.sets) {
    json["per_set"].push_back({{"name", name}, {"weight", weight}, {"images", images}, {"AP", ap}});
    if (grits.tables > 0) json["per_set"].back()["grits"] = grits_json(grits);
  }
  if (!scores.per_image.empty()) add_images(scores, json);
  if (scores.baseline) json["baseline"] = to_json(*scores.baseline);
  return json;
}

std::string Scores::json() const { return json_text(to_json(*this)); }

std::string Scores::text() const {
  std::string table =
      fmt::format("Scores on {} images\n{:>6}\n{}", images, fmt::join(kCocoFigureNames, ""), figures_text(metrics));
  table +=
      segm ? fmt::format("  boxes\n{}  masks\n\n    AP masks  class\n", figures_text(*segm)) : "\n\n    AP  class\n";
  for (size_t i = 0; i < categories.size(); ++i) {
    table += fmt::format("{:>6}{}  {}\n", figure_text(metrics.class_ap[i]),
                         segm ? fmt::format("{:>6}", figure_text(segm->class_ap[i])) : "", categories[i].name);
  }
  if (!grits.empty()) table += "\nGriTS   Top   Con   Loc exact  tables\n";
  for (const GritsGroup& group : grits) {
    table += fmt::format("{:11.3f}{:6.3f}{:6.3f}{:6.3f}{:8}  {}\n", group.top, group.con, group.loc, group.exact,
                         group.tables, group.name);
  }
  return table + sets_text(sets) + (baseline ? "\n" + comparison_text(*this) : "");
}

}  // namespace detr
