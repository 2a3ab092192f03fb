#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "data/annotations/adopt.h"
#include "data/annotations/coco.h"
#include "data/annotations/label_formats.h"
#include "data/annotations/load.h"
#include "detr/api/internals.h"
#include "detr/eval/evaluate.h"
#include "detr/eval/mistakes.h"
#include "detr/eval/trained_images.h"
#include "detr/report/evaluation_report.h"
#include "predict/card.h"
#include "tables/extract/labelled_pages.h"

namespace detr {
namespace {

// kNone for all.
Split split_of(const Evaluation& evaluation) {
  if (evaluation.split == "all") return Split::kNone;
  if (const auto split = parse_split(evaluation.split.empty() ? "val" : evaluation.split)) return *split;
  throw InputError("evaluate: expected the split train, val, test or all, found \"{}\".", evaluation.split);
}

Dataset load_for(const fs::path& path, const Evaluation& evaluation, const Card& card) {
  const Split split = split_of(evaluation);
  LoadOptions load{.bad_boxes = policy_of(evaluation.strict),
                   .threads = thread_count(),
                   .masks = std::ranges::count(card.fields, kMaskField) > 0};
  if (split != Split::kNone) load.needed = {split};
  if (split == Split::kTrain) load.needed.push_back(Split::kVal);  // to know whether a tenth was held out
  return load_dataset(path, load);
}

// A data set with no validation split is taken whole, unless a model with no list of images held out a part of it.
Dataset part_to_score(Dataset dataset, const std::string& name, const Evaluation& evaluation,
                      const std::vector<const Runner*>& models) {
  const Split split = split_of(evaluation);
  if (split == Split::kNone) return dataset;
  if (split != Split::kTest && !has_split(dataset, Split::kVal)) {
    Dataset usable = dataset;
    std::erase_if(usable.samples, [](const Sample& sample) { return sample.split == Split::kTest; });
    const auto has_its_names = [print = fingerprint(usable)](const Runner* model) {
      return std::ranges::count(model->held_out_from, print) > 0;
    };
    const auto knows_only_names = [&](const Runner* model) {
      return model->trained_on.empty() && has_its_names(model);
    };
    if (evaluation.split.empty() && std::ranges::none_of(models, knows_only_names)) {
      if (std::ranges::any_of(models, has_its_names)) dataset = std::move(usable);  // as `train` validated
      note("{} has no validation split: taking its {} images.", name, dataset.samples.size());
      if (models[0]->trained_on.empty() && !models[0]->held_out_from.empty()) {
        warn(
            "this model has no list of its training images, so they cannot be left out.\nIf it was trained on this "
            "data, add --split val.");
      }
      return dataset;
    }
    note("{} has no validation split: dividing it as `train` does. --split all scores every image.", name);
    hold_out_validation(dataset);
  }
  if (!has_split(dataset, split)) {
    throw InputError("{} has no {} split.\nChoose another, or --split all.", name, split_name(split));
  }
  return select(std::move(dataset), split);
}

void leave_out(const TrainedImages& trained, Dataset& part, const std::string& name) {
  const size_t count = part.samples.size();
  part.samples = trained.others_of(part.samples);
  if (part.samples.size() == count) return;
  if (part.samples.empty()) {
    throw InputError(
        "{}: expected images that the model has not seen, and it was trained on all {} of those to score.\nGive "
        "others, "
        "or add --split all to score them all the same.",
        name, count);
  }
  note("{}: leaving out {} of {} images, which the model was trained on. --split all scores every image.", name,
       count - part.samples.size(), count);
}

Dataset truth_of(const Evaluation& evaluation, const Runner& scored, JoinedSets& sets) {
  std::vector<const Runner*> models = {&scored};
  if (evaluation.baseline) models.push_back(&Internals::of(*evaluation.baseline));
  TrainedImages trained;
  if (const Split split = split_of(evaluation); split == Split::kVal || split == Split::kTest) {
    for (const Runner* model : models) trained.add_encoded(model->trained_on, "the model's trained_on.bin");
  }
  Dataset truth;
  std::vector<size_t> set_of_sample;
  const auto add = [&](Dataset dataset, const std::string& name) {
    Dataset part = part_to_score(std::move(dataset), name, evaluation, models);
    require_images(part, name);
    leave_out(trained, part, name);
    append(truth, std::move(part));
    set_of_sample.resize(truth.samples.size(), sets.names.size());
    sets.names.push_back(name);
    sets.weights.push_back(1);
  };
  for (const fs::path& path : evaluation.data) {
    add(scored.predictor.layout() ? read_labelled_pages(path, thread_count())
                                  : load_for(path, evaluation, scored.predictor.card()),
        path.string());
  }
  for (const Dataset& own : evaluation.datasets) add(adopt(own, policy_of(evaluation.strict)), "the given data set");
  if (truth.samples.empty()) throw InputError("evaluate: there are no images.\nGive `data` or `datasets`.");
  make_image_ids_unique(truth);
  for (size_t i = 0; i < set_of_sample.size(); ++i) sets.set_of_image[truth.samples[i].id] = set_of_sample[i];
  return truth;
}

void check_classes(const Dataset& truth, const Card& card) {
  std::vector<std::string> unknown;
  const std::vector<int> matches = match_categories(truth.categories, {card.classes});
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] < 0) unknown.push_back(truth.categories[i].name);
  }
  if (unknown.empty()) return;
  if (unknown.size() < truth.categories.size()) {
    warn("the model has no class {}, so any such objects score 0.", fmt::join(unknown, ", "));
    return;
  }
  throw InputError("the model and the data have no class in common; they are matched by name.\nModel: {}.\nData: {}.",
                   fmt::join(card.classes | std::views::transform(&Category::name), ", "), fmt::join(unknown, ", "));
}

void check_limit(const Dataset& truth, int max_detections) {
  if (max_detections < 1) throw InputError("evaluate: expected max_detections of 1 or more, found {}.", max_detections);
  warn_of_crowded_images(truth, max_detections);
  if (!has_objects(truth))
    warn("none of the {} images has an object, so there is nothing to score.", truth.samples.size());
}

// Before the work, and not after it.
void check_output(std::string_view option, const fs::path& file, std::string_view content,
                  bool (*holds_it)(const fs::path&)) {
  if (is_folder(file)) throw InputError("{} {}: expected a file, found a folder.", option, file.string());
  if (is_file(file) && !fs::is_empty(file) && !holds_it(file)) {
    throw InputError("{} {}: this file holds something other than {}, which would be lost.\nChoose another name.",
                     option, file.string(), content);
  }
  if (std::error_code absent; !fs::is_other(file, absent)) require_writable(fs::absolute(file).parent_path());
}

// As `detr extract` reads each image.
PredictTable extraction_by(const Runner& model, const Dataset& truth, const Evaluation& evaluation) {
  const Predictor blind(std::make_shared<Card>(model.predictor.card()),
                        [own = model.predictor](const cv::Mat& image, const auto&) { return own.detect(image, 0); });
  const TableExtractor extractor(evaluation.words ? model.predictor : blind, nullptr,
                                 {.threshold = evaluation.threshold});
  return [&truth, extractor](size_t i, const std::vector<Word>& words) {
    return extractor.extract(read_image(truth.samples[i], Colour::kBgr), words, truth.samples[i].path)[0].table;
  };
}

ModelResults results_of(const Runner& model, const Dataset& truth, const JoinedSets& sets,
                        const Evaluation& evaluation) {
  ModelResults results{.detections = detect_all(model, truth, evaluation.words),
                       .threshold = evaluation.threshold > 0 ? evaluation.threshold : model.predictor.card().threshold};
  Scores& scores = results.scores = score(truth, results.detections, evaluation.max_detections);
  std::vector<TableOutcome> tables;
  if (evaluation.grits) {
    results.table_of = extraction_by(model, truth, evaluation);
    tables = compare_tables(truth, results.table_of, for_each_image);
    scores.grits = group_outcomes(tables);
  }
  scores.sets = score_sets(truth, results.detections, tables, sets, evaluation.max_detections);
  if (!evaluation.report.empty() || evaluation.baseline) {
    scores.per_image = score_images(truth, results.detections, results.threshold, tables);
  }
  return results;
}

}  // namespace

Scores evaluate(const Detector& detector, const Evaluation& evaluation) {
  const Runner& model = Internals::of(detector);
  if (evaluation.words && !detector.reads_words()) {
    throw InputError(
        "--words: this model was trained without words.\nScore it without them, or train with --config table-words.");
  }
  if (evaluation.grits && detector.layout())
    throw InputError("--grits: a layout model is scored by its rows, columns and spans.\nLeave the option out.");
  if (!evaluation.save_detections.empty())
    check_output("--save-detections", evaluation.save_detections, "detections", holds_detections);
  if (!evaluation.report.empty()) check_output("--report", evaluation.report, "such a report", is_evaluation_report);
  JoinedSets sets;
  const Dataset truth = truth_of(evaluation, model, sets);
  check_classes(truth, detector.card());
  if (evaluation.baseline) check_classes(truth, evaluation.baseline->card());
  check_limit(truth, evaluation.max_detections);
  if (evaluation.grits) require_tables_with_words(truth);
  ModelResults results = results_of(model, truth, sets, evaluation);
  if (!evaluation.save_detections.empty()) write_coco_detections(evaluation.save_detections, results.detections, truth);
  ModelResults before;
  if (evaluation.baseline) {
    before = results_of(Internals::of(*evaluation.baseline), truth, sets, evaluation);
    results.scores.baseline = std::make_shared<const Scores>(before.scores);
  }
  if (!evaluation.report.empty()) write_file(evaluation.report, evaluation_report(truth, results, before));
  return results.scores;
}

Scores evaluate_files(const fs::path& truth, const fs::path& detections, int max_detections, bool strict) {
  BoxRepair policy(strict ? BadBoxes::kRefuse : BadBoxes::kKeep);
  // The truth's masks are read only if they are needed, which the first results nearly always tell.
  constexpr size_t kFirstResults = 4096;
  const bool starts_with_masks =
      is_file(detections) && read_start(detections, kFirstResults).find("\"counts\"") != std::string::npos;
  if (starts_with_masks) policy.want_masks();
  Dataset labels = read_coco(truth, policy);
  check_limit(labels, max_detections);
  const std::vector<Detection> found = read_coco_detections(detections, labels, thread_count());
  if (!starts_with_masks && has_masks(found)) {
    policy.want_masks();
    labels = read_coco(truth, policy);
  }
  return score(labels, found, max_detections);
}

}  // namespace detr
