// A network with its description, on a device. No torch header, so that its users compile quickly.
#pragma once

#include <memory>
#include <span>

#include "data/batch.h"
#include "detr/config/model_card.h"

namespace detr {

class FrozenWeights;
struct Checkpoint;

// An image from prepare_image, whose rows follow each other without gaps.
struct InputImage {
  const uint8_t* pixels;
  int width, height;
};

// What is found in it is given in the pixels of a page of this size.
struct PageInput {
  InputImage image;
  int page_width, page_height;
};

class Model {
 public:
  // With random weights; `seed` restarts libtorch's generator. `device` is one that choose_device gave.
  Model(ModelCard card, std::optional<uint64_t> seed, std::string device);

  Model(const Checkpoint& stored, std::string device);

  // From a run, a model folder, a Hugging Face folder or a .pth file.
  static Model load(const fs::path& path, const std::string& device);
  void save(const fs::path& folder) const;

  // The images that it learned from, as TrainedImages encodes them. Empty if they are not known.
  [[nodiscard]] const std::string& trained_on() const { return *trained_on_; }
  void set_trained_on(std::string bytes) { trained_on_ = std::make_shared<const std::string>(std::move(bytes)); }
  void save_trained_on(const fs::path& folder) const;

  [[nodiscard]] Model advising(double threshold) const {
    Model copy = *this;
    copy.card_.advised_threshold = threshold;
    return copy;
  }

  // Best first, in the pixels of a page of `width` x `height`. Safe to call from several threads.
  [[nodiscard]] std::vector<Detection> detect(const InputImage& input, int width, int height,
                                              const WordBatch& words = {}) const;

  // The same for images of one size, as a batch. What is found in one does not depend on the others. An
  // architecture's own postprocess takes only one.
  [[nodiscard]] std::vector<std::vector<Detection>> detect(std::span<const PageInput> pages,
                                                           const WordBatch& words) const;

  // A model that shares this one's network, and predicts faster. The weights must not change while it lives.
  [[nodiscard]] Model frozen() const;

  [[nodiscard]] const ModelCard& card() const { return card_; }
  [[nodiscard]] const std::string& device() const { return device_; }
  [[nodiscard]] Network& network() const { return *network_; }
  [[nodiscard]] int64_t parameter_count() const;
  // Whether any parameter has the architecture's backbone_prefix.
  [[nodiscard]] bool has_backbone() const;

 private:
  ModelCard card_;
  std::string device_;
  std::shared_ptr<Network> network_;  // in evaluation mode, except within a training step
  std::shared_ptr<FrozenWeights> frozen_;
  std::shared_ptr<const std::string> trained_on_ = std::make_shared<const std::string>();
};

}  // namespace detr
