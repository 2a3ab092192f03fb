// From an image of a table, or a page, to its tables.
#pragma once

#include <optional>

#include "tables/crop/frame.h"
#include "tables/find/finder.h"
#include "tables/page/pages.h"
#include "tables/tables.h"

namespace detr {

// What lies behind TableExtractor, which describes the arguments.
class TableReader {
 public:
  TableReader(Predictor structure, const Predictor* finder, ExtractOptions options);

  [[nodiscard]] std::vector<ExtractedTable> read(const cv::Mat& image, const std::vector<Word>& words,
                                                 const std::string& source) const;

  // `source` names the page in errors.
  [[nodiscard]] std::vector<ExtractedTable> read(const Page& page, const std::string& source) const;

 private:
  // A page's picture, and its words in that picture's pixels.
  struct Sheet {
    cv::Mat image;
    std::vector<Word> words;
    bool own_words;  // a PDF's, and not a caller's
    bool is_page;    // its tables were found, and it is not one itself
    std::string source;
  };

  enum class TextSource : uint8_t { kWords, kOcr, kBoth };

  struct Reading {
    Frame frame;
    std::vector<Detection> parts;  // in the frame's pixels
  };

  [[nodiscard]] std::vector<Region> find_regions(const Page& page, const Sheet& sheet) const;
  [[nodiscard]] std::vector<ExtractedTable> read_pictured(const Page& page, Sheet sheet,
                                                          std::vector<Region> regions) const;
  [[nodiscard]] std::vector<ExtractedTable> read_regions(const Sheet& sheet, const std::vector<Region>& regions) const;
  [[nodiscard]] ExtractedTable read_by_words_or_ocr(const Sheet& sheet, Region region) const;
  [[nodiscard]] ExtractedTable read_scanned(const Sheet& sheet, Region region) const;
  [[nodiscard]] ExtractedTable read_region(const Sheet& sheet, const Region& region, TextSource source) const;
  [[nodiscard]] std::vector<Word> text_in(const Sheet& sheet, const Region& region, const Frame& frame,
                                          const cv::Mat& grey, TextSource source) const;
  [[nodiscard]] TextSource source_for(const Sheet& sheet, const Region& region) const;
  void prefer_layout(ExtractedTable& found, const cv::Mat& pixels) const;
  static void warn_of_doubtful_text(const ExtractedTable& found, const std::string& language);
  [[nodiscard]] bool needs_its_picture(const Sheet& sheet, const Region& region) const;
  [[nodiscard]] bool is_filled_by_a_table(const Sheet& sheet) const;
  [[nodiscard]] bool is_table(const ExtractedTable& found) const;
  [[nodiscard]] Reading read_structure(const Sheet& sheet, const Region& region) const;
  [[nodiscard]] std::vector<Detection> find_parts(const Sheet& sheet, const Frame& frame) const;

  Predictor structure_;
  std::optional<TableFinder> finder_;
  ExtractOptions options_;
  Corrections given_words_, as_read_, by_layout_;
  std::vector<int> parts_;
};

}  // namespace detr
