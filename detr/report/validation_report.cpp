#include <fmt/format.h>

#include "base/text.h"
#include "data/images/draw.h"
#include "detr/eval/tally.h"
#include "detr/report/detector_sections.h"
#include "detr/report/pictures.h"
#include "detr/report/run_report.h"

namespace detr {
namespace {

constexpr size_t kImagesShown = 6;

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
  return detector_sections(truth, detections, scores, counts, threshold) +
         worst_section(truth, detections, counts.by_image, threshold);
}

}  // namespace detr
