#include <fmt/format.h>

#include "base/text.h"
#include "data/images/draw.h"
#include "detr/eval/tally.h"
#include "detr/report/pictures.h"
#include "detr/report/plot.h"
#include "detr/report/run_report.h"

namespace detr {
namespace {

constexpr size_t kImagesShown = 6;
constexpr size_t kCurvesShown = 6;

std::string share_text(int64_t part, int64_t rest) {
  return part + rest == 0 ? "-" : fmt::format("{:.3f}", static_cast<double>(part) / static_cast<double>(part + rest));
}

std::string class_section(const Dataset& truth, const Scores& scores, const std::vector<Count>& counts,
                          double threshold) {
  std::string html = fmt::format(
      "<h2>Precision and recall by class</h2>\n<p>Of the best model. A detection counts from a score of {:g}, and is "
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

std::string worst_section(const Dataset& truth, const std::vector<Detection>& detections,
                          const std::vector<Count>& counts, double threshold) {
  const auto share_wrong = [&](size_t i) {
    const auto mistakes = static_cast<double>(counts[i].wrong + counts[i].missed);
    return mistakes / (mistakes + static_cast<double>(counts[i].right) + 1);
  };
  std::string html;
  for (const size_t i : heaviest(counts.size(), kImagesShown, share_wrong)) {
    const Sample& sample = truth.samples[i];
    const cv::Mat page = read_image(sample, Colour::kBgr);
    html += fmt::format("<h3>{}: {} right, {} wrong, {} missed</h3>\n<div class=\"pair\">{}{}</div>\n",
                        html_escaped(sample.name), counts[i].right, counts[i].wrong, counts[i].missed,
                        picture_of_boxes(page, as_detections(sample.objects), truth, "labels"),
                        picture_of_boxes(page, detections_in(i, detections, threshold), truth, "detections"));
  }
  return "<h2>The worst validation images</h2>\n" +
         (html.empty() ? "<p>None has a mistake.</p>\n" : "<p>First the labels, then the detections.</p>\n" + html);
}

}  // namespace

std::string validation_report(const Dataset& truth, const std::vector<Detection>& detections, const Scores& scores,
                              double threshold) {
  const Tally counts = tally(truth, detections, threshold);
  return class_section(truth, scores, counts.by_class, threshold) +
         worst_section(truth, detections, counts.by_image, threshold);
}

}  // namespace detr
