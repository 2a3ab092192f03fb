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
#include "detr/process.h"
#include "detr/zoo/layout.h"
#include "tables/extract/labelled_pages.h"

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

void check_classes(const Dataset& train, bool learns_classes) {
  const std::vector<std::string> unused = unused_classes(train);
  if (unused.size() == train.categories.size()) {
    throw InputError("none of the {} training images has an object, so there is nothing to learn.",
                     train.samples.size());
  }
  if (!learns_classes) return;
  for (size_t i = 0; i < std::min(unused.size(), kClassesNamed); ++i) warn("{}", unused[i]);
  if (unused.size() > kClassesNamed) warn("so have {} more classes.", unused.size() - kClassesNamed);
}

// Makes the checks that are worth remembering.
IndexedDataset read_and_check(const fs::path& path, const Layout& layout, BadBoxes bad_boxes, bool masks,
                              bool resumes) {
  BoxRepair repair(bad_boxes);
  Dataset dataset =
      read_layout(layout, {bad_boxes, thread_count(), {Split::kTrain, Split::kVal}, false, masks}, repair);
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

Dataset read_checked(const fs::path& path, BadBoxes bad_boxes, bool masks, bool resumes) {
  const Layout layout = recognise_layout(path);
  report_on(layout);
  const DatasetIndex index(path, layout, std::to_string(static_cast<int>(bad_boxes)) + (masks ? " masks" : ""),
                           thread_count());
  std::optional<IndexedDataset> indexed = index.read();
  if (!indexed) {
    indexed = read_and_check(path, layout, bad_boxes, masks, resumes);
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

uint32_t checksum_of(const TrainingData& data) {
  uint32_t sum = 0;
  std::vector<double> numbers;
  for (const Dataset* part : {&data.train, &data.val}) {
    for (const Sample& sample : part->samples) {
      numbers.assign({1.0 * sample.width, 1.0 * sample.height});
      for (const Object& object : sample.objects) {
        numbers.insert(numbers.end(), {object.box.x, object.box.y, object.box.w, object.box.h, 1.0 * object.category});
      }
      sum = crc32c({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)}, sum);
    }
  }
  return sum;
}

// Gives those that are left out.
std::vector<Sample> limit_validation(Dataset& val, size_t most) {
  if (val.samples.size() <= most) return {};
  note("Validating on {} of the {} validation images (train.max_validation_images). `detr eval` scores all.", most,
       val.samples.size());
  Random{0}.shuffle(val.samples);
  std::vector<Sample> rest(val.samples.begin() + static_cast<ptrdiff_t>(most), val.samples.end());
  val.samples.resize(most);
  return rest;
}

// A sample of them all may have next to nothing of a small data set.
void top_up_small_sets(TrainingData& data, std::vector<Sample> rest, size_t most) {
  constexpr size_t kFewestOfASet = 50;
  std::vector<size_t> counts(data.sets.names.size());
  const size_t least = std::min(kFewestOfASet, std::max<size_t>(most / counts.size(), 1));
  for (const Sample& sample : data.val.samples) ++counts[data.sets.set_of_image.at(sample.id)];
  for (Sample& sample : rest) {
    if (counts[data.sets.set_of_image.at(sample.id)]++ < least) data.val.samples.push_back(std::move(sample));
  }
}

// The lightest set's images come once. With a weight of 1.5 times that, every other image comes twice.
void repeat_by_weight(Dataset& train, const std::vector<double>& weight_of_image) {
  const double lightest = std::ranges::min(weight_of_image);
  double owed = 0;
  for (size_t i = 0; i < weight_of_image.size(); ++i) {
    owed += (weight_of_image[i] / lightest) - 1;
    for (auto more = static_cast<int>(owed + 1e-9); more > 0; --more, --owed) train.samples.push_back(train.samples[i]);
  }
}

// They would take time, and change the box of an object that a crop cuts.
void drop_masks(Dataset& dataset) {
  for (Sample& sample : dataset.samples) {
    for (Object& object : sample.objects)
      std::erase_if(object.fields, [](const auto& field) { return field.first == kMaskField; });
  }
}

void check_masks(const Dataset& train) {
  if (!has_masks(train)) {
    throw InputError(
        "this recipe learns masks, and no object of the {} training images has one.\nLabel polygons or masks; or for "
        "boxes "
        "alone, use --config detector or rfdetr-n.",
        train.samples.size());
  }
  const auto lacks_one = [](const Object& object) { return !object.crowd && find_mask(object.fields) == nullptr; };
  int64_t lacking = 0;
  for (const Sample& sample : train.samples) lacking += std::ranges::count_if(sample.objects, lacks_one);
  if (lacking > 0) warn("{} training objects have no mask, and teach only their box.", lacking);
}

// Reads the first few thousand words files, and says how many images have none.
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

}  // namespace

TrainingData load_training_data(const Training& asked, const Recipe& recipe, bool resumes) {
  const int max_validation_images = recipe.train.max_validation_images;
  const auto read = [&](const fs::path& path) {
    return reads_layout(recipe.model)
               ? read_labelled_pages(path, thread_count())
               : read_checked(path, policy_of(asked.strict), recipe.model.traits.mask_stride > 0, resumes);
  };
  const std::vector<fs::path>& paths = asked.data;
  const BadBoxes bad_boxes = policy_of(asked.strict);
  TrainingData data;
  Dataset all;
  std::vector<size_t> set_of_sample;
  const auto name_of = [&](size_t i) { return i < paths.size() ? paths[i].string() : "the given data set"; };
  for (size_t i = 0; i < paths.size() + asked.datasets.size(); ++i) {
    Dataset dataset = i < paths.size() ? read(paths[i]) : adopt_checked(asked.datasets[i - paths.size()], bad_boxes);
    if (!has_split(dataset, Split::kVal) && !dataset.samples.empty()) {
      const std::string print = fingerprint(dataset);
      if (std::ranges::count(data.held_out_from, print) == 0) data.held_out_from.push_back(print);
      hold_out_validation(dataset);
      note("{} has no validation split: holding out {} of its {} images, chosen by a hash of the name.", name_of(i),
           std::ranges::count(dataset.samples, Split::kVal, &Sample::split), dataset.samples.size());
    }
    if (recipe.model.traits.mask_stride == 0) drop_masks(dataset);
    append(all, std::move(dataset));
    set_of_sample.resize(all.samples.size(), i);
    data.sets.names.push_back(name_of(i));
    data.sets.weights.push_back(i < asked.weights.size() ? asked.weights[i] : 1);
  }
  make_image_ids_unique(all);
  data.train.categories = data.val.categories = all.categories;
  std::vector<double> weight_of_image;
  for (size_t i = 0; i < all.samples.size(); ++i) {
    if (all.samples[i].split == Split::kVal) {
      data.sets.set_of_image[all.samples[i].id] = set_of_sample[i];
      data.val.samples.push_back(std::move(all.samples[i]));
    } else {
      weight_of_image.push_back(data.sets.weights[set_of_sample[i]]);
      data.train.samples.push_back(std::move(all.samples[i]));
    }
  }
  if (data.train.samples.empty() || data.val.samples.empty()) {
    throw InputError(
        "{}: found {} images to train on and {} to validate on, and each needs at least one.\n"
        "Put training images in train/, or give a data set with no splits.",
        name_of(0), data.train.samples.size(), data.val.samples.size());
  }
  check_classes(data.train, !reads_layout(recipe.model));
  data.distinct_images = std::ssize(data.train.samples);
  repeat_by_weight(data.train, weight_of_image);
  data.images_an_epoch = std::ssize(data.train.samples);
  std::vector<Sample> rest = limit_validation(data.val, max_validation_images);
  data.validation_images = fingerprint(data.val);
  data.labels = checksum_of(data);
  top_up_small_sets(data, std::move(rest), max_validation_images);
  warn_of_crowded_images(data.val);
  if (!has_objects(data.val))
    warn("none of the {} validation images has an object, so no model can be scored.", data.val.samples.size());
  return data;
}

void record_training_images(TrainingData& data, TrainedImages seen) {
  seen.add(std::span(data.train.samples).first(data.distinct_images));
  data.trained_on = seen.encoded();
  std::vector<Sample> unseen = seen.others_of(data.val.samples);
  const size_t count = data.val.samples.size();
  if (unseen.empty()) {
    warn(
        "all {} validation images are also trained on, so the scores say nothing of new images.\nGive a validation "
        "split of other images, or none.",
        count);
  } else if (unseen.size() < count) {
    note("Leaving out {} of the {} validation images, which are also trained on.", count - unseen.size(), count);
    data.val.samples = std::move(unseen);
  }
}

Dataset sample_of_validation(const TrainingData& data, size_t count) {
  Dataset val = data.val;
  if (count == 0 || count >= val.samples.size()) return val;
  Random{0}.shuffle(val.samples);
  std::vector<size_t> taken(data.sets.names.size());
  std::map<Id, size_t> turn_of;
  for (const Sample& sample : val.samples) turn_of[sample.id] = taken[data.sets.set_of_image.at(sample.id)]++;
  std::ranges::stable_sort(val.samples, {}, [&](const Sample& sample) { return turn_of.at(sample.id); });
  val.samples.resize(count);
  return val;
}

void check_for_recipe(const TrainingData& data, const Recipe& recipe, bool resumes) {
  if (recipe.model.traits.word_features > 0) check_words(data.train);
  if (recipe.model.traits.mask_stride > 0) check_masks(data.train);
  if (recipe.train.keep_best != "ap" && !resumes) require_tables_with_words(data.val);
}

void warn_of_too_few_queries(const TrainingData& data, const Recipe& recipe) {
  if (recipe.model.traits.queries == 0) return;
  if (const std::string fault = too_few_queries(data.train, recipe.model.traits.queries); !fault.empty())
    warn("{}", fault);
}

}  // namespace detr
