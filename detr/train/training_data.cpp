#include "detr/train/training_data.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/parallel.h"
#include "base/random.h"
#include "data/annotations/adopt.h"
#include "data/annotations/index.h"
#include "data/checks/checks.h"
#include "data/images/image.h"
#include "data/words/words.h"
#include "detr/eval/evaluate.h"
#include "detr/eval/table_scores.h"
#include "detr/runtime/process.h"

namespace detr {
namespace {

// Decoding more would delay the start of a large run by minutes.
constexpr double kMostPixelsChecked = 1e9;

constexpr size_t kFaultsNamed = 3;
constexpr size_t kClassesNamed = 20;

// A run that is under way skips a bad image when its turn comes. A new one should rather not start.
void check_images(const Dataset& dataset) {
  std::vector<const Sample*> chosen;
  std::array<double, 2> pixels{};
  for (const Sample& sample : dataset.samples) {
    double& sum = pixels[sample.split == Split::kVal ? 1 : 0];
    if (sum < kMostPixelsChecked) chosen.push_back(&sample);
    sum += static_cast<double>(sample.width) * sample.height;
  }
  parallel_each(chosen.size(), thread_count(), [&](size_t i) { read_image(*chosen[i], Colour::kGrey); });
}

void check_classes(const Dataset& train) {
  const std::vector<std::string> unused = unused_classes(train);
  if (unused.size() == train.categories.size()) {
    throw InputError("none of the {} training images has an object, so there is nothing to learn.",
                     train.samples.size());
  }
  for (size_t i = 0; i < std::min(unused.size(), kClassesNamed); ++i) warn("{}", unused[i]);
  if (unused.size() > kClassesNamed) warn("so have {} more classes.", unused.size() - kClassesNamed);
}

// Makes the checks that are worth remembering.
IndexedDataset read_and_check(const fs::path& path, const Layout& layout, BadBoxes bad_boxes, bool resumes) {
  BoxRepair repair(bad_boxes);
  Dataset dataset = read_layout(layout, {bad_boxes, thread_count(), {Split::kTrain, Split::kVal}}, repair);
  if (dataset.samples.empty()) throw InputError("{}: the data set lists no images.", path.string());
  std::erase_if(dataset.samples, [](const Sample& sample) { return sample.split == Split::kTest; });
  if (!resumes) {
    require_images(dataset, path);
    check_images(dataset);
  }
  std::vector<std::string> warnings = repair.findings().warnings;
  std::ranges::move(check_labels(dataset).lines(kFaultsNamed), std::back_inserter(warnings));
  return {std::move(dataset), std::move(warnings)};
}

Dataset read_checked(const fs::path& path, BadBoxes bad_boxes, bool resumes) {
  const Layout layout = recognise_layout(path);
  report_on(layout);
  const DatasetIndex index(path, layout, std::to_string(static_cast<int>(bad_boxes)), thread_count());
  std::optional<IndexedDataset> indexed = index.read();
  if (!indexed) {
    indexed = read_and_check(path, layout, bad_boxes, resumes);
    if (!resumes) index.write(*indexed);
  }
  for (const std::string& warning : indexed->warnings) warn("{}", warning);
  return std::move(indexed->dataset);
}

Dataset adopt_checked(Dataset dataset, BadBoxes bad_boxes) {
  dataset = adopt(std::move(dataset), bad_boxes);
  std::erase_if(dataset.samples, [](const Sample& sample) { return sample.split == Split::kTest; });
  check_images(dataset);
  return dataset;
}

void limit_validation(Dataset& val, size_t most) {
  if (val.samples.size() <= most) return;
  note("Validating on {} of the {} validation images (train.max_validation_images). `detr eval` scores all.", most,
       val.samples.size());
  Random{0}.shuffle(val.samples);
  val.samples.resize(most);
}

}  // namespace

TrainingData load_training_data(const std::vector<fs::path>& paths, const std::vector<Dataset>& made,
                                BadBoxes bad_boxes, int max_validation_images, bool resumes) {
  TrainingData data;
  Dataset all;
  const auto name_of = [&](size_t i) { return i < paths.size() ? paths[i].string() : "the given data set"; };
  for (size_t i = 0; i < paths.size() + made.size(); ++i) {
    Dataset dataset = i < paths.size() ? read_checked(paths[i], bad_boxes, resumes)
                                       : adopt_checked(made[i - paths.size()], bad_boxes);
    if (!has_split(dataset, Split::kVal) && !dataset.samples.empty()) {
      const std::string print = fingerprint(dataset);
      if (std::ranges::count(data.held_out_from, print) == 0) data.held_out_from.push_back(print);
      hold_out_validation(dataset);
      note("{} has no validation split: holding out {} of its {} images, chosen by a hash of the name.", name_of(i),
           std::ranges::count(dataset.samples, Split::kVal, &Sample::split), dataset.samples.size());
    }
    append(all, std::move(dataset));
  }
  make_image_ids_unique(all);
  data.train.categories = data.val.categories = all.categories;
  for (Sample& sample : all.samples)
    (sample.split == Split::kVal ? data.val : data.train).samples.push_back(std::move(sample));
  if (data.train.samples.empty() || data.val.samples.empty()) {
    throw InputError(
        "{}: found {} images to train on and {} to validate on, and each needs at least one.\n"
        "Put training images in train/, or give a data set with no splits.",
        name_of(0), data.train.samples.size(), data.val.samples.size());
  }
  check_classes(data.train);
  limit_validation(data.val, max_validation_images);
  warn_of_crowded_images(data.val);
  if (!has_objects(data.val))
    warn("none of the {} validation images has an object, so no model can be scored.", data.val.samples.size());
  return data;
}

void check_words(const Dataset& train) {
  const size_t count = std::min<size_t>(train.samples.size(), 5000);
  std::atomic<size_t> missing{0};
  parallel_each(count, thread_count(), [&](size_t i) {
    const fs::path file = words_file_of(train.samples[i].path);
    if (is_file(file)) {
      read_words(file);
    } else {
      ++missing;
    }
  });
  if (missing == 0) return;
  warn(
      "{} of the first {} training images have no words file, and are shown without words.\nThe first image's would be "
      "{}.",
      missing.load(), count, words_file_of(train.samples[0].path).string());
}

void check_for_recipe(const TrainingData& data, const Recipe& recipe, bool resumes) {
  if (recipe.model.traits.word_features > 0) check_words(data.train);
  if (recipe.train.keep_best != "ap" && !resumes) require_tables_with_words(data.val);
  if (recipe.model.traits.queries == 0) return;
  const std::vector<std::string> crowded = images_over(data.train, static_cast<int>(recipe.model.traits.queries));
  if (!crowded.empty()) warn("{}\nTraining images with too many: {}.", crowded[0], crowded.size());
}

uint32_t checksum_of(const TrainingData& data) {
  uint32_t sum = 0;
  std::vector<double> numbers;
  for (const Dataset* part : {&data.train, &data.val}) {
    for (const Sample& sample : part->samples) {
      numbers.assign({1.0 * sample.width, 1.0 * sample.height});
      for (const auto& [box, area, category, crowd] : sample.objects) {
        numbers.insert(numbers.end(), {box.x, box.y, box.w, box.h, 1.0 * category});
      }
      sum = crc32c({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)}, sum);
    }
  }
  return sum;
}

}  // namespace detr
