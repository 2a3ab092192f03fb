#include "base/forks.h"
#include "base/messages.h"
#include "tables/extract/reader.h"
#include "tables/pointing/obey.h"
#include "tables/pointing/parts_of_pages.h"
#include "tables/table.h"

namespace detr {

Document::Document(const fs::path& file, const std::string& password)
    : name_(file.string()), file_(is_pdf_file(file) ? open_pdf(file, password) : open_scan(file)) {}

Document::Document(const fs::path& pdf, const std::string& password, int pages)
    : name_(pdf.string()), file_(open_pdf(pdf, password, pages)) {}

int Document::pages() const { return file_->count(); }

bool is_document(const fs::path& file) { return is_pdf_file(file) || is_scanned_document(file); }

std::unique_ptr<Page> Document::page(int number) const {
  if (number >= 1 && number <= pages()) return file_->page(number - 1);
  throw InputError("{}: expected a page from 1 to {}, found {}.", name_, pages(), number);
}

cv::Mat Document::draw(int page, std::span<const ExtractedTable> tables) const {
  constexpr double kDrawnSide = 1600;
  const std::unique_ptr<Page> shown = this->page(page);
  const cv::Mat picture = shown->picture(kDrawnSide);
  const double scale = picture.cols / shown->size().width;
  std::vector<ExtractedTable> scaled(tables.begin(), tables.end());
  for (ExtractedTable& found : scaled) {
    map_boxes(found, [&](const Box& box) { return Box{box.x * scale, box.y * scale, box.w * scale, box.h * scale}; });
  }
  return draw_cells(picture, scaled);
}

TableExtractor::TableExtractor(const Predictor& structure, const Predictor* finder, const ExtractOptions& options)
    : reader_(std::make_shared<TableReader>(structure, options.pointing.areas.empty() ? finder : nullptr, options)),
      options_(options) {}

std::vector<ExtractedTable> TableExtractor::extract(const cv::Mat& image, const std::vector<Word>& words,
                                                    const std::string& source) const {
  const NoFork working;
  return read_as_pointed(ImageAsPage(image, words), 1, options_, source,
                         [&](const Page& part) { return reader_->read(part.picture(0), part.words(), source); });
}

std::vector<ExtractedTable> TableExtractor::extract_page(const Document& document, int page,
                                                         std::vector<Word>* words) const {
  const NoFork working;
  const std::unique_ptr<Page> seen = document.page(page);
  if (words != nullptr) *words = seen->words();
  const std::string source = fmt::format("{}, page {}", document.name(), page);
  std::vector<ExtractedTable> tables =
      read_as_pointed(*seen, page, options_, source, [&](const Page& part) { return reader_->read(part, source); });
  for (ExtractedTable& found : tables) {
    found.source = document.name();
    found.page = found.last_page = page;
  }
  return tables;
}

}  // namespace detr
