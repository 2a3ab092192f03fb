#include "detr/eval/mistakes.h"

#include <fmt/format.h>

#include "data/checks/checks.h"
#include "detr/eval/coco_metrics.h"
#include "detr/eval/tally.h"
#include "tables/geometry.h"

namespace detr {
namespace {

constexpr double kSameBox = 0.5;   // an IoU
constexpr double kNearBox = 0.1;   // likewise
constexpr double kMostlyIn = 0.7;  // a share of the smaller box

// A model that is this sure against a label is often right.
constexpr double kSureDetection = 0.9;

// The kind of a wrong detection. The objects that it accounts for are marked in `explained`.
std::string_view kind_of_mistake(const Detection& wrong, const std::vector<Object>& objects,
                                 std::vector<bool>& explained, const std::vector<bool>& found) {
  const auto explains = [&](int least, const auto& holds) {
    if (std::ranges::count_if(objects, holds) < least) return false;
    for (size_t i = 0; i < objects.size(); ++i) explained[i] = explained[i] || holds(objects[i]);
    return true;
  };
  const auto is_own = [&](const Object& object) { return object.category == wrong.category; };
  const auto is_missed = [&](const Object& object) { return !found[&object - objects.data()]; };
  const auto iou = [&](const Object& object) { return overlap(wrong.box, object); };
  if (explains(2, [&](const Object& o) { return is_own(o) && share_in(o.box, wrong.box) >= kMostlyIn; }))
    return "merged";
  if (explains(1, [&](const Object& o) { return is_own(o) && iou(o) >= kSameBox; })) return "found twice";
  if (explains(1, [&](const Object& o) { return is_missed(o) && iou(o) >= kSameBox; })) return "wrong class";
  if (explains(1, [&](const Object& o) { return is_own(o) && share_in(wrong.box, o.box) >= kMostlyIn; }))
    return "split";
  if (explains(1, [&](const Object& o) { return is_own(o) && is_missed(o) && iou(o) >= kNearBox; })) return "misplaced";
  return "extra";
}

ImageScores counted(const Sample& sample, const std::vector<Category>& categories, const Count& count) {
  ImageScores image{sample.path.empty() ? sample.name : sample.path, count.right, count.wrong, count.missed};
  image.score = count.f1();
  for (const std::string& fault : check_labels({categories, {sample}}).lines()) {
    const std::string line = fault.substr(0, fault.find('\n'));
    image.doubtful_labels.push_back(line.starts_with(image.file + ": ") ? line.substr(image.file.size() + 2) : line);
  }
  return image;
}

}  // namespace

std::vector<ImageScores> score_images(const Dataset& truth, const std::vector<Detection>& detections, double threshold,
                                      std::span<const TableOutcome> tables) {
  const Tally counts = tally(truth, detections, threshold);
  std::vector<ImageScores> images;
  images.reserve(truth.samples.size());
  for (const Sample& sample : truth.samples)
    images.push_back(counted(sample, truth.categories, counts.by_image[images.size()]));

  std::vector<std::vector<bool>> explained = counts.found;
  for (const Detection& wrong : counts.wrong) {
    const std::string_view kind =
        kind_of_mistake(wrong, truth.samples[wrong.image].objects, explained[wrong.image], counts.found[wrong.image]);
    const std::string& name = truth.categories[wrong.category].name;
    ++images[wrong.image].errors[fmt::format("{}: {}", name, kind)];
    if (wrong.score < kSureDetection || kind == "found twice") continue;
    images[wrong.image].doubtful_labels.push_back(
        fmt::format("no label fits the {} at x = {:.0f}, y = {:.0f}, which scores {:.2f}.", name, wrong.box.x,
                    wrong.box.y, wrong.score));
  }
  for (size_t i = 0; i < images.size(); ++i) {
    for (size_t index = 0; const Object& object : truth.samples[i].objects) {
      if (!explained[i][index++] && !object.crowd)
        ++images[i].errors[truth.categories[object.category].name + ": missed"];
    }
    if (tables.empty()) continue;
    images[i].grits = group_outcomes(tables.subspan(i, 1))[0];
    images[i].score = images[i].grits.con;
    if (!tables[i].error.empty()) ++images[i].errors[fmt::format("cells: {}", tables[i].error)];
  }
  return images;
}

}  // namespace detr
