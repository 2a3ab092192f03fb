// From pictures of more than 8 bits to those that models take.
#pragma once

#include "data/data.h"

namespace detr {

// The file of a sample in a data set of such pictures, which all share one white.
class DeepImageFile final : public ImageSource {
 public:
  explicit DeepImageFile(double white) : white_(white) {}
  [[nodiscard]] cv::Mat image(const Sample& sample) const override;
  [[nodiscard]] double white() const { return white_; }

 private:
  double white_;
};

// Of a data set's sample; 0 unless its source is a DeepImageFile.
double white_of(const Sample& sample);

double find_white(const Dataset& dataset);

// Gives each sample that may have more than 8 bits a DeepImageFile, unless `white` is 0.
void share_white(Dataset& dataset, double white);

}  // namespace detr
