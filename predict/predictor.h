// Public API: a model that is ready to use, whatever runs it. Link detr::tables, which needs no libtorch.
#pragma once

#include "data/data.h"

namespace detr {

struct Card;
struct LayoutModel;

// Copies share the model, and every method is safe to call from several threads.
class Predictor {
 public:
  // Gives all that the model finds in an image, best first.
  using Run = std::function<std::vector<Detection>(const cv::Mat& image, const std::vector<Word>& words)>;

  Predictor(std::shared_ptr<const Card> card, Run run, std::shared_ptr<const LayoutModel> layout = {})
      : card_(std::move(card)), run_(std::move(run)), layout_(std::move(layout)) {}

  // Of a grey, BGR or BGRA image: best first, in its pixels. `words` are for a model that reads them.
  [[nodiscard]] std::vector<Detection> detect(const cv::Mat& image, std::optional<double> threshold = {},
                                              const std::vector<Word>& words = {}) const;

  // What stands for a threshold that is not given: the one that its validation advised, or else 0.5.
  [[nodiscard]] double threshold() const;

  // A copy that reads larger pictures in tiles of that side. At first it goes by what the model learned from.
  [[nodiscard]] Predictor with_tiles(int side) const;
  [[nodiscard]] bool may_tile(const cv::Mat& image) const;

  [[nodiscard]] const Card& card() const { return *card_; }
  [[nodiscard]] const std::vector<Category>& classes() const;
  [[nodiscard]] Colour colour() const;  // an image read in this needs no conversion
  [[nodiscard]] bool reads_words() const;

  // Null unless it is a layout model, which reads the words of a PDF and detects nothing in a picture.
  [[nodiscard]] const std::shared_ptr<const LayoutModel>& layout() const { return layout_; }

  // The image as the network gets it: RGB or grey, and resized.
  [[nodiscard]] cv::Mat prepare(const cv::Mat& image) const;

  // Says that the model also runs in a forked process, on one thread, once that has called `first`. One on a GPU does
  // not.
  void allow_forks(std::function<void()> first = [] {}) { after_fork_ = std::move(first); }
  [[nodiscard]] const std::function<void()>& after_fork() const { return after_fork_; }  // empty if it does not

 protected:
  Predictor() = default;

 private:
  std::shared_ptr<const Card> card_;
  Run run_;
  std::shared_ptr<const LayoutModel> layout_;
  std::function<void()> after_fork_;
  int tiles_ = kAutoTiles;
};

// What runs models, such as detr.h's torch_backend.
struct Backend {
  std::function<Predictor(const std::string& model)> load;
  // Calls work(i) for each i below `count`, on the threads that its models share.
  std::function<void(size_t count, const std::function<void(size_t)>& work)> for_each;
  // An exception's message for a user.
  std::function<std::string(const std::exception& error)> describe = &std::exception::what;
  // The processes that `extract` may fork in place of those threads, if its models allow it.
  int workers = 0;
};

}  // namespace detr
