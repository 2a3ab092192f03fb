// Image files that are read as pages.
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/images/image.h"
#include "data/limits.h"
#include "tables/page/pages.h"

namespace detr {
namespace {

bool has_oblong_pixels(const ImageHeader& header) { return std::abs(std::log(header.pixel_height)) > 0.1; }

class ScannedPage final : public Page {
 public:
  ScannedPage(cv::Mat pixels, const ImageHeader& header) : pixels_(std::move(pixels)), size_(pixels_.size()) {
    if (!has_oblong_pixels(header)) return;
    const double stretch = header.pixel_height;
    cv::resize(pixels_, pixels_, {}, std::max(1 / stretch, 1.0), std::max(stretch, 1.0));
  }

  [[nodiscard]] cv::Size2d size() const override { return size_; }
  [[nodiscard]] std::vector<Word> words() const override { return {}; }
  [[nodiscard]] cv::Mat picture(double /*long_side*/) const override { return pixels_; }

 private:
  cv::Mat pixels_;
  cv::Size size_;
};

class ScanFile final : public PagedFile {
 public:
  explicit ScanFile(fs::path file)
      : file_(std::move(file)), tiff_pages_(list_tiff_pages(read_bytes(file_, kLargestImageFile))) {}

  [[nodiscard]] int count() const override { return std::max(static_cast<int>(tiff_pages_.size()), 1); }

  [[nodiscard]] std::unique_ptr<Page> page(int index) const override {
    if (tiff_pages_.empty())
      return std::make_unique<ScannedPage>(read_image(file_), read_image_header(file_).value_or(ImageHeader()));
    const TiffPlace& place = tiff_pages_.at(index);
    return std::make_unique<ScannedPage>(read_tiff_page(file_, place, index + 1), place.header);
  }

 private:
  fs::path file_;
  std::vector<TiffPlace> tiff_pages_;
};

}  // namespace

std::unique_ptr<PagedFile> open_scan(const fs::path& file) { return std::make_unique<ScanFile>(file); }

bool is_scanned_document(const fs::path& file) {
  constexpr int kLeastSheetSide = 1000;
  constexpr double kLetter = 1.27;
  constexpr double kA4 = 1.44;
  const std::string start = is_file(file) ? read_start(file, 1024) : "";
  if (!is_tiff(start)) return has_oblong_pixels(read_header(start).value_or(ImageHeader()));
  const std::vector<TiffPlace> pages = list_tiff_pages(read_bytes(file, kLargestImageFile));
  if (pages.size() != 1) return pages.size() > 1;
  const auto [short_side, long_side] = std::minmax(pages[0].header.width, pages[0].header.height);
  const double shape = static_cast<double>(long_side) / static_cast<double>(std::max<int64_t>(short_side, 1));
  return has_oblong_pixels(pages[0].header) || (long_side >= kLeastSheetSide && shape > kLetter && shape < kA4);
}

}  // namespace detr
