#include "base/messages.h"
#include "data/images/image.h"
#include "data/limits.h"
#include "tables/page/pages.h"

namespace detr {
namespace {

class TiffPage final : public Page {
 public:
  explicit TiffPage(cv::Mat pixels) : pixels_(std::move(pixels)) {}

  [[nodiscard]] cv::Size2d size() const override { return pixels_.size(); }
  [[nodiscard]] std::vector<Word> words() const override { return {}; }
  [[nodiscard]] cv::Mat picture(double /*long_side*/) const override { return pixels_; }

 private:
  cv::Mat pixels_;
};

class TiffFile final : public PagedFile {
 public:
  explicit TiffFile(fs::path file)
      : file_(std::move(file)), pages_(list_tiff_pages(read_bytes(file_, kLargestImageFile))) {
    if (pages_.empty()) throw InputError("{}: expected a PDF or TIFF file with at least one page.", file_.string());
  }

  [[nodiscard]] int count() const override { return static_cast<int>(pages_.size()); }

  [[nodiscard]] std::unique_ptr<Page> page(int index) const override {
    return std::make_unique<TiffPage>(read_tiff_page(file_, pages_.at(index), index + 1));
  }

 private:
  fs::path file_;
  std::vector<TiffPlace> pages_;
};

}  // namespace

std::unique_ptr<PagedFile> open_tiff(const fs::path& file) { return std::make_unique<TiffFile>(file); }

bool is_tiff_document(const fs::path& file) {
  constexpr int kLeastSheetSide = 1000;
  constexpr double kLetter = 1.27;
  constexpr double kA4 = 1.44;
  if (!is_file(file) || !is_tiff(read_start(file, 2))) return false;
  const std::vector<TiffPlace> pages = list_tiff_pages(read_bytes(file, kLargestImageFile));
  if (pages.size() != 1) return pages.size() > 1;
  const auto [short_side, long_side] = std::minmax(pages[0].header.width, pages[0].header.height);
  const double shape = static_cast<double>(long_side) / static_cast<double>(std::max<int64_t>(short_side, 1));
  return long_side >= kLeastSheetSide && shape > kLetter && shape < kA4;
}

}  // namespace detr
