#include "detr/api/internals.h"
#include "detr/documents/extract.h"
#include "detr/runtime/warnings.h"

namespace detr {

class TableExtractor::Steps : public TableReader {
 public:
  using TableReader::TableReader;
};

TableExtractor::TableExtractor(const Detector& structure, const Detector* finder, double threshold)
    : steps_(std::make_shared<Steps>(Internals::of(structure), finder != nullptr ? &Internals::of(*finder) : nullptr,
                                     threshold)) {}

std::vector<ExtractedTable> TableExtractor::extract(const cv::Mat& image, const std::vector<Word>& words,
                                                    const std::string& source) const {
  const LoggedWarnings logged;
  return steps_->read(image, words, source);
}

}  // namespace detr
