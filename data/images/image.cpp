#include "data/images/image.h"

#include <algorithm>
#include <array>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/limits.h"

namespace detr {
namespace {

// Annotation tools round a page's size in their own ways.
constexpr int kSizeTolerance = 2;

constexpr size_t kUsualHeaderBytes = 4096;

void require_size(const fs::path& path, const std::optional<ImageHeader>& header) {
  if (!header) return;
  if (std::max(header->width, header->height) <= kLongestImageSide && header->width * header->height <= kMostPixels)
    return;
  throw InputError(
      "{}: the image is {} x {} pixels, and the limit is {} megapixels, with {} pixels a side.\nScale it down.",
      path.string(), header->width, header->height, kMostPixels / 1000000, kLongestImageSide);
}

// libjpeg paints what is missing grey and reports success. Neither marker can occur inside a scan's data.
bool is_cut_off_jpeg(std::string_view bytes) {
  size_t at = 2;
  while (at + 4 <= bytes.size() && bytes.substr(at, 2) != "\xFF\xDA") {  // skips any thumbnail's markers
    const size_t length = (static_cast<uint8_t>(bytes[at + 2]) * 256U) + static_cast<uint8_t>(bytes[at + 3]);
    if (bytes[at] != '\xFF' || bytes[at + 1] == '\xFF') break;
    at += 2 + length;
  }
  return bytes.find("\xFF\xD9", at) == std::string_view::npos;
}

// OpenCV fills as much memory as a chunk claims, up to 4 GB, before it finds that the file is shorter.
bool is_cut_off_png(std::string_view bytes) {
  constexpr size_t kFrame = 12;  // a chunk's length, type and CRC
  for (size_t at = 8, length = 0; at + 8 <= bytes.size(); at += kFrame + length) {
    length = 0;
    for (const char byte : bytes.substr(at, 4)) length = (length * 256) + static_cast<uint8_t>(byte);
    if (at + kFrame + length > bytes.size()) return true;
    if (bytes.substr(at + 4, 4) == "IDAT") break;  // libpng reads the rest
  }
  return false;
}

// OpenCV does this only where it may also drop transparency.
cv::Mat turned_upright(cv::Mat image, int orientation) {
  if (orientation >= 5) image = image.t();
  constexpr std::array kFlips = {0, 1, -1, 0};  // as cv::flip takes them; the first is not used
  if (orientation % 4 != 1) cv::flip(image, image, kFlips.at((orientation - 1) % 4));
  return image;
}

// The last of 2 or 4 channels is opacity.
cv::Mat on_white(const cv::Mat& image) {
  if (image.channels() % 2 == 1) return image;
  std::vector<cv::Mat> channels;
  cv::split(image, channels);
  const cv::Mat opacity = channels.back();
  channels.pop_back();
  for (cv::Mat& channel : channels) channel = 255 - cv::Mat(255 - channel).mul(opacity, 1.0 / 255);
  cv::Mat merged;
  cv::merge(channels, merged);
  return merged;
}

struct Decoding {
  std::optional<Colour> colour;  // none: as it is stored
  bool upright = true;
  White white;
};

cv::Mat decode(std::string& bytes, const Decoding& decoding) {
  if (bytes.empty() || (is_png(bytes) && is_cut_off_png(bytes))) return {};
  const auto& [colour, upright, white] = decoding;
  const cv::Mat encoded(1, static_cast<int>(bytes.size()), CV_8U, bytes.data());
  if (is_jpeg(bytes)) {
    if (is_cut_off_jpeg(bytes)) return {};
    return cv::imdecode(encoded, (colour == Colour::kGrey ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR) |
                                     (upright ? 0 : cv::IMREAD_IGNORE_ORIENTATION));
  }
  cv::Mat image = cv::imdecode(encoded, cv::IMREAD_UNCHANGED);
  if (image.empty() || !colour) return image;
  image = in_colour(on_white(in_8_bits(image, white)), *colour, "the image");
  return upright ? turned_upright(image, read_header(bytes).value_or(ImageHeader()).orientation) : image;
}

cv::Mat decode_file(const fs::path& path, std::string& bytes, const Decoding& decoding) {
  require_size(path, read_header(bytes));
  std::string reason = bytes.empty() ? "the file is empty" : "it is damaged, cut off or of another kind";
  try {
    cv::Mat image = decode(bytes, decoding);
    if (!image.empty()) return image;
  } catch (const cv::Exception& error) {
    reason = error.err;
  }
  throw InputError(
      "{}: cannot decode the image: {}.\nExpected a whole JPEG, PNG, TIFF, WebP or BMP file. Replace or remove it.",
      path.string(), reason);
}

cv::Mat read(const fs::path& path, const Decoding& decoding) {
  std::string bytes = read_bytes(path, kLargestImageFile);
  return decode_file(path, bytes, decoding);
}

std::string describe_later_pages(const fs::path& path) {
  return path.string() + " has several pages, and only the first is read.\nSave each as a file, as `tiffsplit` does.";
}

// OpenCV would clip what a format cannot hold to 8 bits.
bool holds_depth(const std::string& ending, int depth) {
  constexpr std::array<std::string_view, 5> kWith16Bits = {".png", ".pgm", ".ppm", ".pnm", ".jp2"};
  constexpr std::array<std::string_view, 5> kWithFloats = {".tif", ".tiff", ".pfm", ".hdr", ".exr"};
  return depth == CV_8U || std::ranges::count(kWithFloats, ending) > 0 ||
         (depth == CV_16U && std::ranges::count(kWith16Bits, ending) > 0);
}

std::string encode(const cv::Mat& image, const std::string& ending, int jpeg_quality, const std::string& owner) {
  if (!cv::haveImageWriter(ending)) {
    throw InputError("{}: expected the ending of an image format, found \"{}\".\nUse .png or .jpg.", owner, ending);
  }
  std::vector<int> settings;
  if (ending.starts_with(".jp") && ending != ".jp2") {
    if (jpeg_quality < 0 || jpeg_quality > 100) {
      throw InputError("{}: expected a JPEG quality from 0 to 100, found {}.", owner, jpeg_quality);
    }
    settings = {cv::IMWRITE_JPEG_QUALITY, jpeg_quality};
  }
  std::string reason = "the format cannot hold it";
  try {
    std::vector<uint8_t> bytes;
    if (holds_depth(ending, image.depth()) && cv::imencode(ending, image, bytes, settings)) {
      return {bytes.begin(), bytes.end()};
    }
  } catch (const cv::Exception& error) {
    reason = error.err;
  }
  throw InputError("{}: cannot encode {} x {} pixels of {}: {}.\nGive an 8-bit grey or BGR image, or write a .png.",
                   owner, image.cols, image.rows, cv::typeToString(image.type()), reason);
}

}  // namespace

bool is_image_name(const fs::path& path) {
  constexpr std::array<std::string_view, 9> kExtensions = {".jpg",  ".jpeg", ".png", ".tif", ".tiff",
                                                           ".webp", ".bmp",  ".pgm", ".ppm"};
  return std::ranges::find(kExtensions, extension_of(path)) != kExtensions.end();
}

cv::Mat in_colour(const cv::Mat& image, Colour colour, std::string_view owner) {
  if (image.empty() || image.dims != 2 || image.depth() != CV_8U || image.channels() == 2 || image.channels() > 4) {
    throw InputError("{}: expected an 8-bit grey, BGR or BGRA image, found {} x {} pixels of {}.", owner, image.cols,
                     image.rows, cv::typeToString(image.type()));
  }
  if (image.channels() == 4) return in_colour(on_white(image), colour, owner);
  if ((image.channels() == 1) == (colour == Colour::kGrey)) return image;
  cv::Mat converted;
  cv::cvtColor(image, converted, colour == Colour::kGrey ? cv::COLOR_BGR2GRAY : cv::COLOR_GRAY2BGR);
  return converted;
}

cv::Mat read_upright(const fs::path& path, Colour colour) { return read(path, {colour}); }

cv::Mat read_as_stored(const fs::path& path) { return read(path, {}); }

cv::Mat read_image(const fs::path& path, Colour colour, White white) {
  std::string bytes = read_bytes(path, kLargestImageFile);
  cv::Mat image = decode_file(path, bytes, {colour, true, white});
  if (is_tiff(bytes) && has_later_pages(bytes)) warn("{}", describe_later_pages(path));
  return image;
}

cv::Mat decode_image(std::string_view bytes, Colour colour) {
  const char* name = "the image in memory";
  if (bytes.size() > kLargestImageFile) throw InputError("{}: expected at most {} bytes.", name, kLargestImageFile);
  std::string own(bytes);
  return decode_file(name, own, {colour});
}

cv::Mat read_tiff_page(const fs::path& path, const TiffPlace& place, int number) {
  const std::string name = fmt::format("{}, page {}", path.string(), number);
  require_size(name, place.header);
  std::vector<cv::Mat> pages;
  if (!cv::imreadmulti(path, pages, place.directory, 1, cv::IMREAD_UNCHANGED)) {
    throw InputError("{}: cannot decode the page: the file is damaged or cut off.\nCopy or scan it again.", name);
  }
  return in_colour(on_white(in_8_bits(pages[0])), Colour::kBgr, name);
}

std::string later_pages_fault(const fs::path& path) {
  if (!is_file(path) || !is_tiff(read_start(path, 2)) || !has_later_pages(read_bytes(path, kLargestImageFile)))
    return {};
  return describe_later_pages(path);
}

cv::Mat read_image(const Sample& sample, Colour colour) {
  if (!sample.source) return read_as_labelled(sample, colour, {});
  const cv::Size labelled(sample.width, sample.height);
  const cv::Mat given = in_colour(sample.source->image(sample), colour, sample.name);
  if (labelled.empty() || given.size() == labelled) return given.clone();
  throw InputError("{}: its source gave {} x {} pixels, but the sample says {} x {}.", sample.name, given.cols,
                   given.rows, labelled.width, labelled.height);
}

cv::Mat read_as_labelled(const Sample& sample, Colour colour, White white) {
  if (sample.path.empty()) throw InputError("the image \"{}\" is annotated but was not found.", sample.name);
  const cv::Size labelled(sample.width, sample.height);
  const auto fits = [&](const cv::Mat& image) {
    return std::max(std::abs(image.cols - labelled.width), std::abs(image.rows - labelled.height)) <= kSizeTolerance;
  };
  cv::Mat image = read(sample.path, {colour, true, white});
  if (labelled.empty()) return image;
  if (!fits(image)) {
    const cv::Size found = image.size();
    image = read(sample.path, {colour, false, white});  // some tools show, and label, the pixels as they are stored
    if (!fits(image)) {
      throw InputError(
          "{}: the image is {} x {} pixels, but its annotation says {} x {}.\n"
          "Correct the annotation, or restore the image that was labelled.",
          sample.path, found.width, found.height, labelled.width, labelled.height);
    }
  }
  if (image.size() != labelled) cv::resize(image, image, labelled);
  return image;
}

std::optional<ImageHeader> read_image_header(const fs::path& path) {
  const std::optional<ImageHeader> header = read_header(read_start(path, kUsualHeaderBytes));
  return header && header->whole ? header : read_header(read_bytes(path, kLargestImageFile));
}

void fill_in_size(Sample& sample) {
  if (sample.path.empty() || (sample.width > 0 && sample.height > 0)) return;
  // Of other formats only the decoder knows whether it turns them.
  const std::string start = read_start(sample.path, 8);
  if (const auto header = is_jpeg(start) || is_png(start) ? read_image_header(sample.path) : std::nullopt) {
    require_size(sample.path, header);
    sample.width = static_cast<int>(header->orientation < 5 ? header->width : header->height);
    sample.height = static_cast<int>(header->orientation < 5 ? header->height : header->width);
    return;
  }
  const cv::Mat image = read(sample.path, {Colour::kGrey});
  sample.width = image.cols;
  sample.height = image.rows;
}

std::string encode_jpeg(const cv::Mat& image, int quality) { return encode(image, ".jpg", quality, "a JPEG picture"); }

std::string encode_png(const cv::Mat& image, const std::string& owner) { return encode(image, ".png", 0, owner); }

void write_image(const fs::path& path, const cv::Mat& image, int jpeg_quality) {
  write_file(path, encode(image, extension_of(path), jpeg_quality, path.string()));
}

}  // namespace detr
