#include "tables/page/pdf_content.h"

#include <chrono>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <unordered_map>

#include "base/messages.h"
#include "base/text.h"
#include "data/limits.h"
#include "tables/page/annotations.h"
#include "tables/page/damage.h"

namespace detr {
namespace {

using pdfium::Access;
using pdfium::Handle;
using pdfium::Library;
using pdfium::Owned;
using pdfium::owned;

constexpr int kMostLetters = 200'000;
constexpr std::chrono::seconds kLongestDrawing{20};

Owned copy_of_page(Handle document, int index) {
  const Access pdf;
  Owned single = owned(pdf->new_document(), &Library::close_document);
  return pdf->import_pages(single.get(), document, &index, 1, 0) != 0 ? single : nullptr;
}

// They show what PDFium's functions do not. Keys are written in order.
std::string bytes_of(const Owned& document) {
  struct File : pdfium::Writer {
    std::string bytes;
  };
  const auto append = [](pdfium::Writer* writer, const void* data, unsigned long size) {
    static_cast<File*>(writer)->bytes.append(static_cast<const char*>(data), size);
    return 1;
  };
  File file{{1, append}};
  if (document) Access()->save(document.get(), &file, 0);
  return std::move(file.bytes);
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

// From the PDF's coordinates, through /Rotate and /CropBox. PDFium answers in whole numbers, so it is asked of a vast
// device.
cv::Matx33d map_to_points(Handle page, cv::Size2d size) {
  constexpr int kDevice = 1 << 20;
  const Access pdf;
  const double step = std::min(pdf->page_width(page), pdf->page_height(page));
  const auto place = [&](double x, double y) {
    cv::Point at;
    pdf->page_to_device(page, 0, 0, kDevice, kDevice, 0, x, y, &at.x, &at.y);
    return cv::Point2d(at.x * size.width, at.y * size.height) / kDevice;
  };
  const cv::Point2d origin = place(0, 0);
  const cv::Point2d across = (place(step, 0) - origin) / step;
  const cv::Point2d up = (place(0, step) - origin) / step;
  return {across.x, up.x, origin.x, across.y, up.y, origin.y, 0, 0, 1};
}

// A `weight` of 0 makes it a direction.
cv::Point2d mapped(const cv::Matx33d& map, double x, double y, double weight = 1) {
  const cv::Vec3d to = map * cv::Vec3d(x, y, weight);
  return {to[0], to[1]};
}

cv::Rect2d mapped(const cv::Matx33d& map, const pdfium::Rect& box) {
  return {mapped(map, box.left, box.top), mapped(map, box.right, box.bottom)};
}

}  // namespace

PdfContent::PdfContent(Owned document, int index, std::string name)
    : name_(std::move(name)), document_(std::move(document)) {
  const std::string copy = bytes_of(copy_of_page(document_.get(), index));
  const bool damaged = has_damaged_stream(copy);
  const Access pdf;
  const auto load = [&] {
    page_.reset();
    page_ = owned(pdf->load_page(document_.get(), index), &Library::close_page);
  };
  load();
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
  Annotations annotations = prepare_annotations(document_.get(), page_.get());
  typed_ = std::move(annotations.typed);
  if (annotations.any_shown) {
    // Flattening loses the resources that a page inherits, which a copy has as its own. But a copy has all layers on.
    if (const Owned single =
            copy.find("/Type/OCG") == std::string::npos ? copy_of_page(document_.get(), index) : nullptr) {
      page_.reset();
      document_ = single;
      index = 0;
      load();
    }
    flatten_annotations(page_.get());
    load();
  }
  to_points_ = map_to_points(page_.get(), size_);
  for (int i = 0; i < pdf->count_objects(page_.get()); ++i) list_object(pdf->page_object(page_.get(), i), to_points_);
}

void PdfContent::list_object(Handle object, const cv::Matx33d& map) {
  const Access pdf;
  const auto type = static_cast<pdfium::ObjectType>(pdf->object_type(object));
  if (pdfium::Matrix own{}; type == pdfium::kForm && pdf->object_matrix(object, &own) != 0) {
    const cv::Matx33d inner = map * cv::Matx33d(own.a, own.c, own.e, own.b, own.d, own.f, 0, 0, 1);
    for (int i = 0; i < pdf->count_parts(object); ++i) list_object(pdf->form_part(object, i), inner);
    return;
  }
  pdfium::Rect box{};
  pdf->object_bounds(object, &box.left, &box.bottom, &box.right, &box.top);
  objects_.push_back({object, pdf->font_of(object), type, mapped(map, box)});
}

std::vector<Letter> PdfContent::letters() const {
  std::unordered_map<Handle, int> places;
  for (int i = 0; i < std::ssize(objects_); ++i) {
    if (objects_[i].type == pdfium::kText) places[objects_[i].handle] = i;
  }
  const Access pdf;
  const Owned all = owned(pdf->load_text(page_.get()), &Library::close_text);
  Handle text = all.get();
  const int count = pdf->count_letters(text);
  if (count > kMostLetters) {
    throw InputError("{}: the page has {} letters, and the limit is {}.\nLeave it out with --pages.", name_, count,
                     kMostLetters);
  }
  std::vector<Letter> found;
  for (int i = 0; i < count; ++i) {
    pdfium::Rect font{};
    cv::Vec4d ink;
    pdf->font_box(text, i, &font);
    pdf->ink_box(text, i, &ink[0], &ink[2], &ink[3], &ink[1]);
    const bool is_hyphen = pdf->is_hyphen(text, i) == 1;
    Letter& letter =
        found.emplace_back(Letter{is_hyphen ? U'-' : pdf->letter(text, i),
                                  mapped(to_points_, font),
                                  {mapped(to_points_, ink[0], ink[1]), mapped(to_points_, ink[2], ink[3])}});
    const auto place = places.find(pdf->letter_object(text, i));
    if (place == places.end() || (!is_hyphen && pdf->is_generated(text, i) == 1)) continue;
    pdfium::Matrix matrix{};
    pdf->letter_matrix(text, i, &matrix);
    pdf->letter_origin(text, i, &letter.origin.x, &letter.origin.y);
    letter.origin = mapped(to_points_, letter.origin.x, letter.origin.y);
    const double size = pdf->font_size(text, i);
    const cv::Point2d along = mapped(to_points_, matrix.a, matrix.b, 0) * size;
    if (cv::norm(along) > 0) letter.direction = along / cv::norm(along);
    letter.size = std::abs(mapped(to_points_, matrix.c, matrix.d, 0).cross(letter.direction) * size);
    if (std::min(letter.box.width, letter.box.height) > 3 * letter.size) letter.size = 0;  // a font of bitmaps
    letter.object = place->second;
    letter.unmapped = pdf->is_unmapped(text, i) == 1;
  }
  return found;
}

std::vector<Word> PdfContent::typed_words() const {
  constexpr double kUsualLine = 11;
  std::vector<Word> words;
  for (const auto& [frame, text] : typed_) {
    const cv::Rect2d box = mapped(to_points_, frame);
    const double height = std::min(box.height, kUsualLine);
    const double width = std::min(box.width, 0.4 * height * static_cast<double>(text.size()));
    if (!text.empty())
      words.push_back({{box.x, box.y + (std::min(box.height - height, height) / 2), width, height}, text});
  }
  return words;
}

cv::Mat PdfContent::draw(double long_side) const {
  const double scale =
      std::min(long_side / std::max(size_.width, size_.height), std::sqrt(kMostPagePixels / size_.area()));
  cv::Mat pixels(cvCeil(size_.height * scale), cvCeil(size_.width * scale), CV_8UC4);
  render(pixels, {{}, pixels.size()});
  for (const Word& word : typed_words()) {  // for the models, and for --ocr always
    constexpr double kHersheyLine = 36;
    const auto [x, y, w, h] = word.box;
    cv::putText(pixels, word.text, cv::Point2d(x, y + (0.8 * h)) * scale, cv::FONT_HERSHEY_SIMPLEX,
                h * scale / kHersheyLine, cv::Scalar::all(0), cvCeil(h * scale / 20), cv::LINE_AA);
  }
  return pixels;
}

cv::Mat PdfContent::draw(const cv::Rect2d& area, double long_side) const {
  constexpr double kLargestScale = 30;
  const double scale = std::min(long_side / std::max(area.width, area.height), kLargestScale);
  cv::Mat pixels(cvCeil(area.height * scale) + 1, cvCeil(area.width * scale) + 1, CV_8UC4);
  render(pixels, {cv::Point(area.tl() * -scale), cv::Size(size_ * scale)});
  return pixels;
}

void PdfContent::render(cv::Mat& pixels, const cv::Rect& page) const {
  using Clock = std::chrono::steady_clock;
  std::fill_n(pixels.data, pixels.total() * pixels.elemSize(), 255);
  {
    const Access pdf;
    Clock::time_point deadline = Clock::now() + kLongestDrawing;
    pdfium::Pause pause{
        1, [](pdfium::Pause* own) { return Clock::now() > *static_cast<Clock::time_point*>(own->user) ? 1 : 0; },
        &deadline};
    const Owned bitmap =
        owned(pdf->wrap_bitmap(pixels.cols, pixels.rows, pdfium::kBgrx, pixels.data, static_cast<int>(pixels.step)),
              &Library::destroy_bitmap);
    const int state =
        pdf->start_rendering(bitmap.get(), page_.get(), page.x, page.y, page.width, page.height, 0, 0, &pause);
    pdf->end_rendering(page_.get());
    if (state == pdfium::kToBeContinued) {
      throw InputError("{}: the page takes more than {} seconds to draw.\nLeave it out with --pages.", name_,
                       kLongestDrawing.count());
    }
  }
  cv::cvtColor(pixels, pixels, cv::COLOR_BGRA2BGR);
}

void PdfContent::show_text(const std::function<bool(int)>& is_shown) {
  const Access pdf;
  for (int i = 0; i < std::ssize(objects_); ++i) {
    if (objects_[i].type == pdfium::kText) pdf->set_active(objects_[i].handle, is_shown(i) ? 1 : 0);
  }
}

bool PdfContent::is_never_drawn(const Letter& letter) const {
  const Access pdf;
  std::array<unsigned, 4> colour = {0, 0, 0, 255};
  pdf->fill_colour(objects_[letter.object].handle, colour.data(), &colour[1], &colour[2], &colour[3]);
  return colour[3] == 0 || pdf->render_mode(objects_[letter.object].handle) == pdfium::kInvisibleText;
}

double PdfContent::lightness(const Letter& letter) const {
  std::array<unsigned, 4> colour{};
  Access()->fill_colour(objects_[letter.object].handle, colour.data(), &colour[1], &colour[2], &colour[3]);
  return (colour[0] + colour[1] + colour[2]) / 3.0;
}

bool PdfContent::is_embedded(const Letter& letter) const {
  return Access()->is_embedded(objects_[letter.object].font) == 1;
}

std::string PdfContent::font_name(const Letter& letter) const {
  std::array<char, 256> name{};
  Access()->font_name(objects_[letter.object].font, name.data(), name.size());
  return name.data();
}

// A hole's contour runs the other way round from the largest one.
std::optional<int> PdfContent::count_holes(const Letter& letter) const {
  const Access pdf;
  Handle outline = pdf->outline(objects_[letter.object].font, letter.code, 1);
  std::vector<std::vector<cv::Point2f>> contours;
  for (int i = 0; i < pdf->count_segments(outline); ++i) {
    Handle segment = pdf->segment(outline, i);
    if (contours.empty() || pdf->segment_type(segment) == pdfium::kMoveTo) contours.emplace_back();
    cv::Point2f& end = contours.back().emplace_back();
    pdf->segment_end(segment, &end.x, &end.y);
  }
  if (contours.empty()) return {};
  std::vector<double> areas(contours.size());
  std::ranges::transform(contours, areas.begin(), [](const auto& contour) { return cv::contourArea(contour, true); });
  const double largest = std::ranges::max(areas, {}, [](double area) { return std::abs(area); });
  return static_cast<int>(std::ranges::count_if(areas, [&](double area) { return area * largest < 0; }));
}

}  // namespace detr
