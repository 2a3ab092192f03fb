#include "predict/predictor.h"

#include "base/forks.h"
#include "base/messages.h"
#include "data/images/prepare.h"
#include "predict/card.h"
#include "predict/tiles.h"

namespace detr {

std::vector<Detection> Predictor::detect(const cv::Mat& image, std::optional<double> threshold,
                                         const std::vector<Word>& words) const {
  const NoFork working;
  std::vector<Detection> found =
      may_tile(image) ? detect_in_tiles(run_, *card_, image, words, tiles_) : run_(image, words);
  std::erase_if(found,
                [least = threshold.value_or(this->threshold())](const Detection& one) { return one.score < least; });
  return found;
}

double Predictor::threshold() const { return card_->least_score(); }

Predictor Predictor::with_tiles(int side) const {
  if (side != kAutoTiles && side != kNoTiles && side < kSmallestTile)
    throw InputError("tiles: expected auto, never or at least {} pixels, found {}.", kSmallestTile, side);
  Predictor copy = *this;
  copy.tiles_ = side;
  return copy;
}

bool Predictor::may_tile(const cv::Mat& image) const { return is_large_for(*card_, image.size(), tiles_); }

const std::vector<Category>& Predictor::classes() const { return card_->classes; }

Colour Predictor::colour() const { return colour_for(card_->preprocessing); }

bool Predictor::reads_words() const { return card_->word_features > 0; }

cv::Mat Predictor::prepare(const cv::Mat& image) const {
  return prepare_image(in_colour(image, colour(), "prepare"), card_->preprocessing);
}

}  // namespace detr
