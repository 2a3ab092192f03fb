#include "detr/eval/detect.h"

#include <algorithm>
#include <map>

#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/words/features.h"
#include "detr/runtime/warnings.h"
#include "detr/zoo/layout.h"

namespace detr {
namespace {

// Prepared images wait for others of their shape, as many as this.
constexpr size_t kImagesHeld = 256;
constexpr size_t kMostPixelsInABatch = 4 << 20;

struct Prepared {
  cv::Mat pixels;
  cv::Size page;
  PageWords words;

  [[nodiscard]] PageInput input() const { return {{pixels.data, pixels.cols, pixels.rows}, page.width, page.height}; }
};

Prepared prepared_for(const Model& model, const cv::Mat& image, std::vector<Word> words) {
  const Preprocessing& preprocessing = model.card().preprocessing;
  return {prepare_image(in_colour(image, colour_for(preprocessing), "detect"), preprocessing),
          image.size(),
          {std::move(words), {0, 0, static_cast<double>(image.cols), static_cast<double>(image.rows)}}};
}

std::vector<std::vector<Detection>> detect_together(const Model& model, const std::vector<Prepared*>& images) {
  std::vector<PageInput> inputs;
  std::vector<PageWords> words;
  for (Prepared* image : images) {
    inputs.push_back(image->input());
    words.push_back(std::move(image->words));
  }
  const int features = model.card().word_features;
  return model.detect(inputs, features > 0 ? encode_words(words, features) : WordBatch());
}

std::vector<std::vector<Prepared*>> batches_of_one_shape(std::vector<Prepared>& images) {
  std::vector<std::vector<Prepared*>> batches;
  std::map<std::pair<int, int>, size_t> open;
  for (Prepared& image : images) {
    if (image.pixels.empty()) continue;
    auto [batch, is_new] = open.try_emplace({image.pixels.rows, image.pixels.cols});
    if (is_new || (batches[batch->second].size() + 1) * image.pixels.total() > kMostPixelsInABatch) {
      batch->second = batches.size();
      batches.emplace_back();
    }
    batches[batch->second].push_back(&image);
  }
  return batches;
}

}  // namespace

Runner runner_of(const Model& model) {
  const auto frozen = std::make_shared<const Model>(model.frozen());
  const auto detect = [frozen](const cv::Mat& image, const std::vector<Word>& words) {
    const LoggedWarnings logged;
    Prepared only = prepared_for(*frozen, image, words);
    return detect_together(*frozen, {&only})[0];
  };
  Runner runner{.predictor = {std::make_shared<Card>(model.card()), detect, layout_model_of(model)},
                .device = model.device(),
                .trained_on = model.trained_on(),
                .held_out_from = model.card().held_out_from,
                .model = frozen};
  // On a CPU one image's maps stay in a core's cache, and a batch's would not.
  if (model.device() != "cpu" && !model.card().model.architecture->postprocess)
    runner.in_batches = std::bind_front(detect_in_batches, model);
  return runner;
}

void detect_in_batches(const Model& model, size_t count, const Detector::Read& read, const Detector::Found& found) {
  const LoggedWarnings logged;
  for (size_t first = 0; first < count; first += kImagesHeld) {
    std::vector<Prepared> images(std::min(kImagesHeld, count - first));
    for_each_image(images.size(), [&](size_t i) {
      if (std::optional<ImageAndWords> page = read(first + i))
        images[i] = prepared_for(model, page->image, std::move(page->words));
    });
    std::vector<std::vector<Detection>> answers(images.size());
    for (const std::vector<Prepared*>& batch : batches_of_one_shape(images)) {
      stop_if_interrupted();
      std::vector<std::vector<Detection>> together = detect_together(model, batch);
      for (size_t i = 0; i < batch.size(); ++i) answers[batch[i] - images.data()] = std::move(together[i]);
    }
    for_each_image(images.size(), [&](size_t i) {
      if (!images[i].pixels.empty()) found(first + i, std::move(answers[i]));
    });
  }
}

}  // namespace detr
