#include "detr/eval/evaluate.h"

#include "base/messages.h"
#include "data/images/image.h"
#include "data/words/words.h"
#include "tables/extract/labelled_pages.h"
#include "tables/layout/decode.h"

namespace detr {

std::vector<Detection> detect_all(const Runner& model, const Dataset& dataset, bool with_words,
                                  std::vector<std::string>* faults) {
  const std::vector<int> category_of_class = match_categories(model.predictor.classes(), dataset);
  std::vector<std::vector<Detection>> found(dataset.samples.size());
  if (faults != nullptr) faults->assign(found.size(), "");
  const auto read = [&](size_t i) -> std::optional<ImageAndWords> {
    const Sample& sample = dataset.samples[i];
    try {
      return ImageAndWords{read_image(sample, model.predictor.colour()),
                           with_words ? read_words(words_file_of(sample.path)) : std::vector<Word>()};
    } catch (const InputError& error) {
      if (faults == nullptr) throw;
      (*faults)[i] = error.what();
      return {};
    }
  };
  if (const auto& layout = model.predictor.layout()) {
    for_each_image(found.size(), [&](size_t i) {
      const std::vector<PagePhrase>& phrases = LabelledPage::of(dataset.samples[i]).phrases;
      for (const PlacedTable& table : read_layout(*layout, phrases, kUsualLayoutThreshold))
        std::ranges::copy(parts_of(table, phrases), std::back_inserter(found[i]));
    });
  } else {
    model.detect_each(found.size(), read,
                      [&](size_t i, std::vector<Detection> detections) { found[i] = std::move(detections); });
  }

  std::vector<Detection> detections;
  for (size_t i = 0; i < found.size(); ++i) {
    for (Detection& detection : std::exchange(found[i], {})) {
      detection.category = category_of_class[detection.category];
      detection.image = static_cast<int>(i);
      if (detection.category >= 0) detections.push_back(std::move(detection));
    }
  }
  return detections;
}

Scores score(const Dataset& truth, const std::vector<Detection>& detections, int max_detections) {
  auto [boxes, masks] = coco_scores(truth, detections, max_detections, thread_count());
  Scores scores{std::move(boxes), truth.categories, truth.samples.size()};
  scores.segm = std::move(masks);
  return scores;
}

std::vector<SetScores> score_sets(const Dataset& truth, const std::vector<Detection>& detections,
                                  std::span<const TableOutcome> tables, const JoinedSets& sets, int max_detections) {
  std::vector<SetScores> scores;
  for (size_t set = 0; set < sets.names.size() && sets.names.size() > 1; ++set) {
    Dataset own{truth.categories};
    std::vector<TableOutcome> outcomes;
    std::vector<int> places(truth.samples.size(), -1);
    for (size_t i = 0; i < places.size(); ++i) {
      if (sets.set_of_image.at(truth.samples[i].id) != set) continue;
      places[i] = static_cast<int>(own.samples.size());
      own.samples.push_back(truth.samples[i]);
      if (!tables.empty()) outcomes.push_back(tables[i]);
    }
    if (own.samples.empty()) continue;
    std::vector<Detection> found;
    for (const Detection& one : detections) {
      if (places[one.image] >= 0) found.push_back({one.box, one.score, one.category, places[one.image]});
    }
    scores.push_back({sets.names[set], sets.weights[set], own.samples.size(),
                      score(own, found, max_detections).metrics.ap(),
                      outcomes.empty() ? GritsGroup() : group_outcomes(outcomes)[0]});
  }
  return scores;
}

void warn_of_crowded_images(const Dataset& truth, int max_detections) {
  const int most = most_objects_of_a_class(truth);
  if (most <= max_detections) return;
  warn(
      "an image has {} objects of one class, but only {} detections of a class are scored.\n"
      "`detr eval --max-detections {}` scores them all.",
      most, max_detections, most);
}

}  // namespace detr
