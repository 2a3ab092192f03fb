// Opening a PDF.
#include <unistd.h>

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
  PdfFile(std::string file, std::string password, int count)
      : file_(std::move(file)), password_(std::move(password)), count_(count) {
    if (count_ > 0) return;
    const Owned document = open_file(file_, password_);
    count_ = Access()->count_pages(document.get());
    if (count_ < 1) throw InputError("{}: the PDF has no pages, or is damaged.\nCopy or download it again.", file_);
  }

  [[nodiscard]] int count() const override { return count_; }

  [[nodiscard]] std::unique_ptr<Page> page(int index) const override {
    return as_seen({opened(), index, fmt::format("{}, page {}", file_, index + 1)});
  }

 private:
  Owned opened() const {
    const Access pdf;
    // A forked process would share the place in the file with its parent.
    if (opened_by_ != getpid() || ++pages_read_ % kPagesAnOpening == 0) document_ = open_file(file_, password_);
    opened_by_ = getpid();
    return document_;
  }

  std::string file_, password_;
  int count_;
  mutable Owned document_;
  mutable pid_t opened_by_ = 0;
  mutable int pages_read_ = 0;
};

}  // namespace

void start_pdfium() try { const Access pdf; } catch (const Error&) {
  return;
}

std::unique_ptr<PagedFile> open_pdf(const fs::path& file, const std::string& password, int pages) {
  return std::make_unique<PdfFile>(file, password, pages);
}

bool is_pdf_file(const fs::path& file) {
  return extension_of(file) == ".pdf" || (is_file(file) && read_start(file, 5) == "%PDF-");
}

}  // namespace detr
