#include "detr/report/detector_sections.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "detr/report/pictures.h"
#include "detr/report/plot.h"

namespace detr {
namespace {

constexpr size_t kCurvesShown = 12;
constexpr size_t kMostConfusedShown = 20;

double share_of(int64_t part, int64_t rest) { return static_cast<double>(part) / static_cast<double>(part + rest); }

std::string share_text(int64_t part, int64_t rest) {
  return part + rest == 0 ? "-" : fmt::format("{:.3f}", share_of(part, rest));
}

std::string class_section(const Dataset& truth, const Scores& scores, const std::vector<Count>& counts,
                          double threshold) {
  std::string html = fmt::format(
      "<h2>Precision and recall by class</h2>\n<p>A detection counts from a score of {:g}, and is "
      "right from an IoU of 0.5.</p>\n<div class=\"pair\"><table><tr><th>class</th><th>objects</th><th>AP</th>"
      "<th>precision</th><th>recall</th></tr>\n",
      threshold);
  for (size_t i = 0; i < counts.size(); ++i) {
    const auto& [right, wrong, missed] = counts[i];
    const double ap = scores.metrics.class_ap[i];
    html += fmt::format("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                        html_escaped(truth.categories[i].name), right + missed,
                        ap < 0 ? "-" : fmt::format("{:.3f}", ap), share_text(right, wrong), share_text(right, missed));
  }
  Plot plot{.title = "Over all scores", .x_label = "recall", .y_label = "precision", .linear_x = true, .shares = true};
  for (const size_t i :
       heaviest(counts.size(), kCurvesShown, [&](size_t c) { return counts[c].right + counts[c].missed; })) {
    const std::vector<double>& precision = scores.metrics.class_precision[i];
    for (size_t point = 0; point < precision.size(); ++point) {
      plot.lines[truth.categories[i].name][static_cast<double>(point) / 100] = precision[point];
    }
  }
  return html + "</table>" + (plot.lines.empty() ? "" : to_svg(plot)) + "</div>\n";
}

using BestThreshold = std::map<double, Count>::const_iterator;

std::string threshold_section(const std::map<double, Count>& counts, BestThreshold best) {
  if (best->second.right == 0) return "<h2>The best threshold</h2>\n<p>No detection is right at any.</p>\n";
  Plot plot{.title = "Of all classes", .x_label = "threshold", .y_label = "share", .linear_x = true, .shares = true};
  for (const auto& [threshold, count] : counts) {
    plot.lines["F1"][threshold] = count.f1();
    plot.lines["recall"][threshold] = share_of(count.right, count.missed);
    if (count.right + count.wrong > 0) plot.lines["precision"][threshold] = share_of(count.right, count.wrong);
  }
  const auto& [right, wrong, missed] = best->second;
  return fmt::format(
      "<h2>The best threshold</h2>\n<div class=\"pair\"><p>With <code>--threshold {:g}</code>, F1 is at its highest: "
      "{:.3f}, from a precision of {} and a recall of {}.</p>{}</div>\n",
      best->first, best->second.f1(), share_text(right, wrong), share_text(right, missed), to_svg(plot));
}

// Precision says little of pictures that show none of the classes, since most data sets have none such.
std::string false_alarm_section(const Dataset& truth, const std::vector<Detection>& detections,
                                const std::set<double>& thresholds) {
  constexpr size_t kFewestEmptyImages = 20;
  std::vector<std::set<int>> labelled(truth.samples.size());
  for (size_t i = 0; i < labelled.size(); ++i) {
    for (const Object& object : truth.samples[i].objects) labelled[i].insert(object.category);
  }
  const size_t empty = std::ranges::count_if(labelled, &std::set<int>::empty);
  std::string html =
      "<h2>False alarms</h2>\n<table><tr><th>threshold</th><th>empty images with a detection</th><th>images with a "
      "detection of a class that they lack</th></tr>\n";
  bool has_alarms = false;
  for (const double threshold : thresholds) {
    std::set<int> alarmed;
    for (const auto& [box, score, category, image, fields] : detections) {
      if (score >= threshold && !labelled[image].contains(category)) alarmed.insert(image);
    }
    const auto in_empty = std::ranges::count_if(alarmed, [&](int image) { return labelled[image].empty(); });
    has_alarms |= in_empty > 0;
    html += fmt::format("<tr><td>{:g}</td><td>{} of {}</td><td>{} of {}</td></tr>\n", threshold, in_empty, empty,
                        alarmed.size(), labelled.size());
  }
  html += "</table>\n";
  if (!has_alarms && empty >= kFewestEmptyImages) return html;
  return html + fmt::format(
                    "<p>{} Add empty pictures, which show your kind of scene but none of the classes: to the training "
                    "images, so that the model learns to find nothing, and at least {} to the validation images. In "
                    "YOLO's layout each needs an empty <code>.txt</code> file.</p>\n",
                    has_alarms
                        ? "The model finds objects where there are none."
                        : "Too few images are empty to tell how often the model finds objects where there are none.",
                    kFewestEmptyImages);
}

std::string confusion_section(const Dataset& truth, const Confusion& confusion) {
  std::vector<int64_t> mistakes(truth.categories.size());
  for (const auto& [classes, count] : confusion) {
    for (const int index : {classes.first, classes.second}) {
      if (index != kNoClass) mistakes[index] += classes.first != classes.second ? count : 1;
    }
  }
  const std::vector<size_t> heavy =
      heaviest(mistakes.size(), kMostConfusedShown, [&](size_t i) { return mistakes[i]; });
  std::vector<int> shown(heavy.begin(), heavy.end());
  std::ranges::sort(shown);
  shown.push_back(kNoClass);
  const auto name = [&](int index, const char* otherwise) {
    return index == kNoClass ? otherwise : html_escaped(truth.categories[index].name);
  };
  std::string html = fmt::format(
      "<h2>Confusion matrix</h2>\n<p>Each row is what the labels say, and each column what was detected there.{}</p>\n"
      "<div class=\"cells\"><table><tr><th></th>",
      mistakes.size() > kMostConfusedShown ? " These are the classes with the most mistakes." : "");
  for (const int found : shown) html += "<th>" + name(found, "<i>missed</i>") + "</th>";
  for (const int labelled : shown) {
    html += "</tr>\n<tr><th>" + name(labelled, "<i>no object</i>") + "</th>";
    for (const int found : shown) {
      const auto entry = confusion.find({labelled, found});
      html += entry == confusion.end()
                  ? "<td></td>"
                  : fmt::format("<td{}>{}</td>", labelled != found ? " class=\"differs\"" : "", entry->second);
    }
  }
  return html + "</tr></table></div>\n";
}

}  // namespace

std::string detector_sections(const Dataset& truth, const std::vector<Detection>& detections, const Scores& scores,
                              const Tally& counts, double threshold) {
  const std::map<double, Count> by_threshold = counts_by_threshold(truth, detections);
  const auto best = std::ranges::max_element(by_threshold, {}, [](const auto& item) { return item.second.f1(); });
  const bool is_of_tables = find_category(truth.categories, {0, "table row"}) >= 0;  // every crop holds a table
  return class_section(truth, scores, counts.by_class, threshold) + threshold_section(by_threshold, best) +
         (is_of_tables
              ? ""
              : false_alarm_section(truth, detections, {threshold, best->second.right > 0 ? best->first : threshold})) +
         confusion_section(truth, confusion_of(truth, counts));
}

}  // namespace detr
