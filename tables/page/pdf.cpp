// Opening a PDF.
#include "base/messages.h"
#include "tables/page/pdf_page.h"

namespace detr {
namespace {

using pdfium::Access;
using pdfium::Owned;
using pdfium::owned;

// PDFium keeps all that it has read of a file, so the file is opened anew after so many pages.
constexpr int kPagesAnOpening = 50;

Owned open_file(const fs::path& file, const std::string& password) {
  const bool empty = read_start(file, 1).empty();
  const Access pdf;
  if (Owned document = owned(pdf->load_document(file.c_str(), password.c_str()), &pdfium::Library::close_document)) {
    return document;
  }
  if (pdf->last_error() == pdfium::kWrongPassword) {
    throw Locked(fmt::format("{}: the PDF is locked, and {}.\nGive its password with --password-file.", file.string(),
                             password.empty() ? "no password was given" : "the password does not open it"));
  }
  throw InputError("{}: cannot read the PDF: {}.\nCopy or download it again.", file.string(),
                   empty ? "the file is empty" : "it is damaged, cut off or of another kind");
}

class PdfFile final : public PagedFile {
 public:
  PdfFile(fs::path file, std::string password) : file_(std::move(file)), password_(std::move(password)) {
    const Owned document = open_file(file_, password_);
    count_ = Access()->count_pages(document.get());
    if (count_ < 1)
      throw InputError("{}: the PDF has no pages, or is damaged.\nCopy or download it again.", file_.string());
  }

  [[nodiscard]] int count() const override { return count_; }

  [[nodiscard]] std::unique_ptr<Page> page(int index) const override {
    return as_seen({opened(), index, fmt::format("{}, page {}", file_.string(), index + 1)});
  }

 private:
  Owned opened() const {
    const Access pdf;
    if (!document_ || ++pages_read_ % kPagesAnOpening == 0) document_ = open_file(file_, password_);
    return document_;
  }

  fs::path file_;
  std::string password_;
  int count_;
  mutable Owned document_;
  mutable int pages_read_ = 0;
};

}  // namespace

std::unique_ptr<PagedFile> open_pdf(const fs::path& file, const std::string& password) {
  return std::make_unique<PdfFile>(file, password);
}

bool is_pdf_file(const fs::path& file) {
  return extension_of(file) == ".pdf" || (is_file(file) && read_start(file, 5) == "%PDF-");
}

}  // namespace detr
