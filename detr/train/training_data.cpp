#include "detr/train/training_data.h"

#include <algorithm>

#include "data/base/messages.h"
#include "data/base/parallel.h"
#include "data/base/random.h"
#include "data/images/image.h"
#include "data/words/words.h"
#include "detr/eval/evaluate.h"
#include "detr/runtime.h"

namespace detr {
namespace {

// Decoding more would delay the start of a large run by minutes.
constexpr double kMostPixelsChecked = 1e9;

void check_images(const Dataset& dataset) {
  size_t count = 0;
  for (double pixels = 0; count < dataset.samples.size() && pixels < kMostPixelsChecked; ++count) {
    pixels += static_cast<double>(dataset.samples[count].width) * dataset.samples[count].height;
  }
  parallel_each(count, thread_count(), [&](size_t i) { read_image(dataset.samples[i], Colour::kGrey); });
}

void check_classes(const Dataset& train) {
  std::vector<bool> used(train.categories.size());
  for (const Sample& sample : train.samples) {
    for (const Object& object : sample.objects) used[object.category] = true;
  }
  if (std::ranges::find(used, true) == used.end()) {
    throw InputError("none of the {} training images has an object, so there is nothing to learn.",
                     train.samples.size());
  }
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i])
      warn("class \"{}\" has no object in the training images, and will not be learned.", train.categories[i].name);
  }
}

void limit_validation(Dataset& val, size_t most) {
  if (val.samples.size() <= most) return;
  note("Validating on {} of the {} validation images (train.max_validation_images). `detr eval` scores all.", most,
       val.samples.size());
  Random{0}.shuffle(val.samples);
  val.samples.resize(most);
}

}  // namespace

TrainingData load_training_data(const std::vector<fs::path>& paths, BadBoxes bad_boxes, int max_validation_images) {
  TrainingData data;
  Dataset all;
  for (const fs::path& path : paths) {
    Dataset dataset = load_dataset(path, {bad_boxes, thread_count(), {Split::kTrain, Split::kVal}});
    std::erase_if(dataset.samples, [](const Sample& sample) { return sample.split == Split::kTest; });
    require_images(dataset, path);
    if (!has_split(dataset, Split::kVal) && !dataset.samples.empty()) {
      data.held_out_from.push_back(fingerprint(dataset));
      hold_out_validation(dataset);
      note("{} has no validation split: holding out {} of its {} images, chosen by a hash of the name.", path.string(),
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
        paths[0].string(), data.train.samples.size(), data.val.samples.size());
  }
  check_classes(data.train);
  limit_validation(data.val, max_validation_images);
  warn_of_crowded_images(data.val);
  check_images(data.val);
  check_images(data.train);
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

}  // namespace detr
