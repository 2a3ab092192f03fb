// The data sets of a layout model: docs/layout.md.
#pragma once

#include "data/data.h"
#include "tables/layout/lessons.h"

namespace detr {

// A sample's source, whose picture is upright.
class LabelledPage : public ImageSource {
 public:
  // Throws if the sample is another kind.
  static const LabelledPage& of(const Sample& sample);

  [[nodiscard]] cv::Mat image(const Sample& sample) const override;

  int page = 0;  // of a PDF, from 1; 0 for an image
  cv::Size size;
  std::vector<PagePhrase> phrases;
  std::vector<PhraseLabel> labels;
};

// A folder with pdf/NAME.pdf and truth/NAME.json, or images of tables with their words. Its objects are the parts of
// its tables, as parts_of gives them. What it has read is kept in the folder, for the next time.
Dataset read_labelled_pages(const fs::path& path, int threads);

}  // namespace detr
