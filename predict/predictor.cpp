#include "predict/predictor.h"

#include "base/forks.h"
#include "data/images/prepare.h"
#include "predict/card.h"

namespace detr {

std::vector<Detection> Predictor::detect(const cv::Mat& image, double threshold, const std::vector<Word>& words) const {
  const NoFork working;
  std::vector<Detection> found = run_(image, words);
  std::erase_if(found, [&](const Detection& detection) { return detection.score < threshold; });
  return found;
}

const std::vector<Category>& Predictor::classes() const { return card_->classes; }

Colour Predictor::colour() const { return colour_for(card_->preprocessing); }

bool Predictor::reads_words() const { return card_->word_features > 0; }

cv::Mat Predictor::prepare(const cv::Mat& image) const {
  return prepare_image(in_colour(image, colour(), "prepare"), card_->preprocessing);
}

}  // namespace detr
