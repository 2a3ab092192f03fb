#include <chrono>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "data/limits.h"
#include "tables/page/damage.h"
#include "tables/page/letters.h"
#include "tables/page/pages.h"
#include "tables/page/pdfium.h"

namespace detr {
namespace {

using pdfium::Access;
using pdfium::Handle;
using Owned = std::shared_ptr<void>;

// PDFium keeps all that it has read of a file, so the file is opened anew after so many pages.
constexpr int kPagesAnOpening = 50;

constexpr int kMostLetters = 200'000;
constexpr std::chrono::seconds kLongestDrawing{20};

Owned owned(Handle handle, void (*pdfium::Library::*close)(Handle)) {
  if (handle == nullptr) return {};
  return {handle, [close](Handle done) { (Access().operator->()->*close)(done); }};
}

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

// The page as a file of its own, which shows what PDFium's functions do not. Its keys are in order.
std::string copy_of_page(Handle document, int index) {
  struct Copy : pdfium::Writer {
    std::string bytes;
  };
  const auto append = [](pdfium::Writer* writer, const void* data, unsigned long size) {
    static_cast<Copy*>(writer)->bytes.append(static_cast<const char*>(data), size);
    return 1;
  };
  Copy copy{{1, append}};
  const Access pdf;
  const Owned single = owned(pdf->new_document(), &pdfium::Library::close_document);
  if (pdf->import_pages(single.get(), document, &index, 1, 0) != 0) pdf->save(single.get(), &copy, 0);
  return std::move(copy.bytes);
}

// The size of the page's unit, in points.
double user_unit(std::string_view copy) {
  constexpr std::string_view kKey = "/Type/Page/UserUnit ";
  const size_t key = copy.find(kKey);
  if (key == std::string::npos) return 1;
  const std::string_view rest = copy.substr(key + kKey.size());
  const double unit = parse_number(rest.substr(0, rest.find_first_of("/>"))).value_or(1);
  return unit > 0 ? unit : 1;
}

class PdfPage final : public Page {
 public:
  PdfPage(Owned document, int index, const fs::path& file)
      : name_(fmt::format("{}, page {}", file.string(), index + 1)), document_(std::move(document)) {
    const std::string copy = copy_of_page(document_.get(), index);
    const bool damaged = has_damaged_stream(copy);
    const Access pdf;
    page_ = owned(pdf->load_page(document_.get(), index), &pdfium::Library::close_page);
    // A copy leaves out contents of which any part is missing.
    const bool lacks_contents = page_ && !copy.empty() && copy.find("/Contents") == std::string::npos &&
                                (pdf->count_objects(page_.get()) > 0 || pdf->has_sound_index(document_.get()) == 0);
    if (!page_ || damaged || lacks_contents) {
      throw InputError("{}: cannot read the whole page: the file is damaged.\nCopy or download it again.", name_);
    }
    size_ = cv::Size2d(pdf->page_width(page_.get()), pdf->page_height(page_.get())) * user_unit(copy);
    const auto is_sound = [](double side) { return side >= 1 && side <= kLongestPageSide; };
    if (!is_sound(size_.width) || !is_sound(size_.height)) {
      throw InputError(
          "{}: the page is {:g} x {:g} points, and each side must be from 1 to {}.\nLeave it out with --pages.", name_,
          size_.width, size_.height, kLongestPageSide);
    }
  }

  [[nodiscard]] cv::Size2d size() const override { return size_; }

  [[nodiscard]] std::vector<Word> words() const override {
    std::vector<Word> found = words_of_letters(letters());
    std::erase_if(found, [&](const Word& word) {
      return !cv::Rect2d({}, size_).contains(cv::Point2d(word.box.x + (word.box.w / 2), word.box.y + (word.box.h / 2)));
    });
    return found;
  }

  [[nodiscard]] cv::Mat picture(double long_side) const override {
    using Clock = std::chrono::steady_clock;
    const double scale =
        std::min(long_side / std::max(size_.width, size_.height), std::sqrt(kMostPagePixels / size_.area()));
    cv::Mat pixels(cvCeil(size_.height * scale), cvCeil(size_.width * scale), CV_8UC4, cv::Scalar::all(255));
    {
      const Access pdf;
      Clock::time_point deadline = Clock::now() + kLongestDrawing;
      pdfium::Pause pause{
          1, [](pdfium::Pause* own) { return Clock::now() > *static_cast<Clock::time_point*>(own->user) ? 1 : 0; },
          &deadline};
      const Owned bitmap =
          owned(pdf->wrap_bitmap(pixels.cols, pixels.rows, pdfium::kBgrx, pixels.data, static_cast<int>(pixels.step)),
                &pdfium::Library::destroy_bitmap);
      const int state = pdf->start_rendering(bitmap.get(), page_.get(), 0, 0, pixels.cols, pixels.rows, 0, 0, &pause);
      pdf->end_rendering(page_.get());
      if (state == pdfium::kToBeContinued) {
        throw InputError("{}: the page takes more than {} seconds to draw.\nLeave it out with --pages.", name_,
                         kLongestDrawing.count());
      }
    }
    cv::cvtColor(pixels, pixels, cv::COLOR_BGRA2BGR);
    return pixels;
  }

 private:
  // From the PDF's coordinates, through /Rotate and /CropBox. PDFium answers in whole numbers, so it is asked of a
  // vast device.
  [[nodiscard]] cv::Matx23d to_points(const Access& pdf) const {
    constexpr int kDevice = 1 << 20;
    const double step = std::min(pdf->page_width(page_.get()), pdf->page_height(page_.get()));
    const auto place = [&](double x, double y) {
      cv::Point at;
      pdf->page_to_device(page_.get(), 0, 0, kDevice, kDevice, 0, x, y, &at.x, &at.y);
      return cv::Point2d(at.x * size_.width, at.y * size_.height) / kDevice;
    };
    const cv::Point2d origin = place(0, 0);
    const cv::Point2d across = (place(step, 0) - origin) / step;
    const cv::Point2d up = (place(0, step) - origin) / step;
    return {across.x, up.x, origin.x, across.y, up.y, origin.y};
  }

  [[nodiscard]] std::vector<Letter> letters() const {
    const Access pdf;
    const Owned text = owned(pdf->load_text(page_.get()), &pdfium::Library::close_text);
    const int count = pdf->count_letters(text.get());
    if (count > kMostLetters) {
      throw InputError("{}: the page has {} letters, and the limit is {}.\nLeave it out with --pages.", name_, count,
                       kMostLetters);
    }
    const cv::Matx23d map = to_points(pdf);
    const auto placed = [&](double left, double top, double right, double bottom) {
      return cv::Rect2d(cv::Point2d(map * cv::Vec3d(left, top, 1)), cv::Point2d(map * cv::Vec3d(right, bottom, 1)));
    };
    std::vector<Letter> found;
    for (int i = 0; i < count; ++i) {
      pdfium::Rect font{};
      cv::Vec4d ink;
      pdf->font_box(text.get(), i, &font);
      pdf->ink_box(text.get(), i, &ink[0], &ink[2], &ink[3], &ink[1]);
      found.push_back({pdf->is_hyphen(text.get(), i) == 1 ? U'-' : pdf->letter(text.get(), i),
                       placed(font.left, font.top, font.right, font.bottom), placed(ink[0], ink[1], ink[2], ink[3])});
    }
    return found;
  }

  std::string name_;
  Owned document_, page_;
  cv::Size2d size_;
};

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
    return std::make_unique<PdfPage>(opened(), index, file_);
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
