#include "base/messages.h"
#include "data/documents/tesseract.h"
#include "detr/api/internals.h"
#include "detr/documents/extract.h"
#include "detr/runtime/warnings.h"
#include "detr/table/table.h"

namespace detr {

std::unique_ptr<Page> page_of(const PagedFile& file, const std::string& name, int page) {
  if (page >= 1 && page <= file.count()) return file.page(page - 1);
  throw InputError("{}: expected a page from 1 to {}, found {}.", name, file.count(), page);
}

Document::Document(const fs::path& file, const std::string& password)
    : name_(file.string()), file_(is_pdf_file(file) ? open_pdf(file, password) : open_tiff(file)) {}

int Document::pages() const { return file_->count(); }

bool is_document(const fs::path& file) { return is_pdf_file(file) || is_tiff_document(file); }

void require_ocr(const std::string& language) { require_tesseract(language); }

cv::Mat Document::draw(int page, std::span<const ExtractedTable> tables) const {
  constexpr double kDrawnSide = 1600;
  const std::unique_ptr<Page> shown = page_of(*file_, name_, page);
  const cv::Mat picture = shown->picture(kDrawnSide);
  const double scale = picture.cols / shown->size().width;
  std::vector<ExtractedTable> scaled(tables.begin(), tables.end());
  for (ExtractedTable& found : scaled) {
    map_boxes(found, [&](const Box& box) { return Box{box.x * scale, box.y * scale, box.w * scale, box.h * scale}; });
  }
  return draw_cells(picture, scaled);
}

class TableExtractor::Steps : public TableReader {
 public:
  using TableReader::TableReader;
};

TableExtractor::TableExtractor(const Detector& structure, const Detector* finder, double threshold)
    : TableExtractor(structure, finder, ExtractOptions{.threshold = threshold}) {}

TableExtractor::TableExtractor(const Detector& structure, const Detector* finder, const ExtractOptions& options)
    : steps_(std::make_shared<Steps>(Internals::of(structure), finder != nullptr ? &Internals::of(*finder) : nullptr,
                                     options)) {}

std::vector<ExtractedTable> TableExtractor::extract(const cv::Mat& image, const std::vector<Word>& words,
                                                    const std::string& source) const {
  const LoggedWarnings logged;
  return steps_->read(image, words, source);
}

std::vector<ExtractedTable> TableExtractor::extract_page(const Document& document, int page) const {
  const LoggedWarnings logged;
  std::vector<ExtractedTable> tables =
      steps_->read(*page_of(*document.file_, document.name_, page), fmt::format("{}, page {}", document.name_, page));
  for (ExtractedTable& found : tables) {
    found.source = document.name_;
    found.page = found.last_page = page;
  }
  return tables;
}

}  // namespace detr
