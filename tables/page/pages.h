// The pages of PDF and TIFF files.
#pragma once

#include <memory>
#include <opencv2/core/mat.hpp>

#include "base/files.h"
#include "tables/tables.h"

namespace detr {

// The pixels on the long side of a usual sheet's picture, for a first look.
inline constexpr double kSideToGlance = 1000;

struct Besides {
  std::vector<Word> marks;  // ticks and the like
  bool has_print = false;   // text that is only a picture
  bool upside_down = false;
};

// A page as a person sees it, in its own units from the top left: a PDF's points, or a TIFF's pixels. For one thread.
class Page {
 public:
  virtual ~Page() = default;

  [[nodiscard]] virtual cv::Size2d size() const = 0;

  // How much longer it is than a usual sheet; at least 1.
  [[nodiscard]] double sheets() const { return std::max(std::max(size().width, size().height) / 842, 1.0); }

  // None for a scan, unless it has been through OCR. Those that have a confidence should be checked against the
  // picture.
  [[nodiscard]] virtual std::vector<Word> words() const = 0;

  // In BGR, with about so many pixels on its long side. A TIFF's page comes as it is.
  [[nodiscard]] virtual cv::Mat picture(double long_side) const = 0;

  // At a first look's size. Empty if the text is a part of the picture.
  [[nodiscard]] virtual cv::Mat without_text() const { return {}; }
  [[nodiscard]] virtual bool is_upside_down() const { return false; }

  // As read_table_tags gives them.
  [[nodiscard]] virtual std::vector<std::vector<Cell>> tagged_tables() const { return {}; }

  // False only if all that can be read is among its words.
  [[nodiscard]] virtual bool may_have_print() const { return true; }

  // What else there is to read in that area.
  [[nodiscard]] virtual Besides besides_words(const Box& /*area*/) const { return {}; }
};

// Safe to use from several threads.
class PagedFile {
 public:
  virtual ~PagedFile() = default;

  [[nodiscard]] virtual int count() const = 0;

  // Counted from 0. It may outlive the file.
  [[nodiscard]] virtual std::unique_ptr<Page> page(int index) const = 0;
};

// The password does not open the file.
class Locked : public Error {
 public:
  using Error::Error;
};

// So that workers need not each do it. If PDFium is missing, opening a PDF says so.
void start_pdfium();

// Given its `pages`, it does not open the file yet.
std::unique_ptr<PagedFile> open_pdf(const fs::path& file, const std::string& password, int pages = 0);
std::unique_ptr<PagedFile> open_scan(const fs::path& file);

// By its name or its first bytes.
bool is_pdf_file(const fs::path& file);

// A TIFF file of several pages, or of one with the size and shape of a scanned sheet; or a fax, whose pixels are
// oblong.
bool is_scanned_document(const fs::path& file);

}  // namespace detr
