#include "data/images/header.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <set>

namespace detr {
namespace {

constexpr int64_t kSubfileTag = 254, kWidthTag = 256, kHeightTag = 257, kOrientationTag = 274;
constexpr int64_t kAcrossResolutionTag = 282, kDownResolutionTag = 283;

// Resolutions that are further apart are a mistake.
double pixel_height_for(double across, double down) {
  return across > 0 && down > 0 && across < 4.5 * down && down < 4.5 * across ? across / down : 1;
}

// Past the end it reads 0, which is no size.
struct Numbers {
  std::string_view bytes;
  std::endian order;

  [[nodiscard]] int64_t at(uint64_t place, size_t count) const {
    if (place > bytes.size() || count > bytes.size() - place) return 0;
    uint64_t number = 0;
    for (size_t i = 0; i < count; ++i) {
      number = (number << 8U) | static_cast<uint8_t>(bytes[place + (order == std::endian::big ? i : count - 1 - i)]);
    }
    return static_cast<int64_t>(number);
  }
};

// The first directory of a TIFF or BigTIFF file, or of EXIF data.
class TiffDirectory {
 public:
  explicit TiffDirectory(std::string_view bytes)
      : numbers_{bytes, bytes.starts_with("MM") ? std::endian::big : std::endian::little},
        word_(numbers_.at(2, 2) == 43 ? 8 : 4),
        place_(numbers_.at(word_, word_)) {}

  // 0 if it is not there.
  [[nodiscard]] int64_t value(int64_t tag) const {
    for (uint64_t i = 0; i < count() && entry(i) < numbers_.bytes.size(); ++i) {
      if (numbers_.at(entry(i), 2) != tag) continue;
      const int64_t type = numbers_.at(entry(i) + 2, 2);
      if (type == 3) return numbers_.at(entry(i) + 4 + word_, 2);
      return numbers_.at(entry(i) + 4 + word_, type == 4 ? 4 : word_);
    }
    return 0;
  }

  [[nodiscard]] ImageHeader header() const {
    const auto fraction = [&](int64_t tag) {
      const int64_t place = word_ == 4 ? value(tag) : 0;
      return place == 0 ? 0
                        : static_cast<double>(numbers_.at(place, 4)) /
                              static_cast<double>(std::max<int64_t>(numbers_.at(place + 4, 4), 1));
    };
    return {.width = value(kWidthTag),
            .height = value(kHeightTag),
            .pixel_height = pixel_height_for(fraction(kAcrossResolutionTag), fraction(kDownResolutionTag))};
  }

  // Moves on to the next directory, if there is one.
  bool advance() {
    place_ = numbers_.at(entry(count()), word_);
    return place_ != 0 && (count() > 0 || place_ >= numbers_.bytes.size());  // a page that was cut off is one still
  }

  [[nodiscard]] uint64_t place() const { return place_; }

 private:
  [[nodiscard]] size_t counter() const { return word_ == 8 ? 8 : 2; }
  [[nodiscard]] uint64_t count() const { return numbers_.at(place_, counter()); }
  [[nodiscard]] uint64_t entry(uint64_t index) const { return place_ + counter() + (index * (4 + (2 * word_))); }

  Numbers numbers_;
  size_t word_;
  uint64_t place_;
};

constexpr std::string_view kExif("Exif\0\0", 6);

int orientation_in(std::string_view exif) {
  const int64_t orientation =
      TiffDirectory(exif.substr(exif.starts_with(kExif) ? kExif.size() : 0)).value(kOrientationTag);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

ImageHeader png_header(const Numbers& numbers) {
  ImageHeader header{numbers.at(16, 4), numbers.at(20, 4), 1, false};
  for (uint64_t at = 8; !header.whole && at + 8 <= numbers.bytes.size(); at += 12 + numbers.at(at, 4)) {
    const std::string_view kind = numbers.bytes.substr(at + 4, 4);
    if (kind == "eXIf") header.orientation = orientation_in(numbers.bytes.substr(at + 8, numbers.at(at, 4)));
    if (kind == "pHYs")
      header.pixel_height =
          pixel_height_for(static_cast<double>(numbers.at(at + 8, 4)), static_cast<double>(numbers.at(at + 12, 4)));
    header.whole = kind == "IEND";
  }
  return header;
}

ImageHeader jpeg_header(std::string_view bytes) {
  const Numbers numbers{bytes, std::endian::big};
  int orientation = 0;
  for (size_t at = bytes.find('\xFF', 2); at < bytes.size() && at + 4 < bytes.size(); at = bytes.find('\xFF', at)) {
    const int64_t marker = numbers.at(++at, 1);
    if (marker == 0xFF || marker == 0) continue;
    if (marker >= 0xC0 && marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
      return {numbers.at(at + 6, 2), numbers.at(at + 4, 2), std::max(orientation, 1)};
    }
    const std::string_view content = bytes.substr(at + 3, numbers.at(at + 1, 2));
    if (marker == 0xE1 && orientation == 0 && content.starts_with(kExif)) {
      orientation = orientation_in(content);
    }
    at += 1 + numbers.at(at + 1, 2);
  }
  return {};
}

ImageHeader webp_header(const Numbers& numbers) {
  const std::string_view kind = numbers.bytes.substr(12, 4);
  if (kind == "VP8X") {
    ImageHeader header{numbers.at(24, 3) + 1, numbers.at(27, 3) + 1, 1,
                       numbers.at(4, 4) + 8 <= std::ssize(numbers.bytes)};
    for (uint64_t at = 12; at + 8 <= numbers.bytes.size(); at += 8 + ((numbers.at(at + 4, 4) + 1) / 2 * 2)) {
      if (numbers.bytes.substr(at, 4) == "EXIF") header.orientation = orientation_in(numbers.bytes.substr(at + 8));
    }
    return header;
  }
  if (kind == "VP8L") return {(numbers.at(21, 4) % 16384) + 1, (numbers.at(21, 4) / 16384 % 16384) + 1};
  return {numbers.at(26, 2) % 16384, numbers.at(28, 2) % 16384};
}

ImageHeader bmp_header(const Numbers& numbers) {
  if (numbers.at(14, 4) == 12) return {numbers.at(18, 2), numbers.at(20, 2)};
  return {numbers.at(18, 4), std::abs(int64_t{static_cast<int32_t>(numbers.at(22, 4))})};  // negative: top row first
}

ImageHeader netpbm_header(std::string_view text) {
  const auto next = [&] {
    while (!text.empty() && (text[0] < '0' || text[0] > '9')) {
      text.remove_prefix(text[0] == '#' ? std::min(text.find('\n'), text.size()) : 1);
    }
    int64_t number = 0;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
    return number;
  };
  return {next(), next()};
}

ImageHeader any_header(std::string_view bytes) {
  const Numbers big{bytes, std::endian::big};
  const Numbers little{bytes, std::endian::little};
  if (is_jpeg(bytes)) return jpeg_header(bytes);
  if (is_png(bytes)) return png_header(big);
  if (is_tiff(bytes)) return TiffDirectory(bytes).header();
  if (bytes.size() >= 30 && bytes.starts_with("RIFF")) return webp_header(little);
  if (bytes.starts_with("BM")) return bmp_header(little);
  if (bytes.size() >= 2 && bytes[0] == 'P') return netpbm_header(bytes.substr(2));
  return {};
}

}  // namespace

bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8"); }
bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }

bool is_tiff(std::string_view bytes) { return bytes.starts_with("II") || bytes.starts_with("MM"); }

bool has_later_pages(std::string_view bytes) { return list_tiff_pages(bytes).size() > 1; }

std::vector<TiffPlace> list_tiff_pages(std::string_view bytes) {
  if (!is_tiff(bytes)) return {};
  std::vector<TiffPlace> pages;
  std::set<uint64_t> seen;  // directories may form a loop
  TiffDirectory directory(bytes);
  for (int i = 0; (i == 0 || directory.advance()) && seen.insert(directory.place()).second; ++i) {
    if (i > 0 && directory.value(kSubfileTag) % 2 == 1) continue;
    pages.push_back({i, directory.header()});
  }
  return pages;
}

std::optional<ImageHeader> read_header(std::string_view bytes) {
  const ImageHeader header = any_header(bytes);
  return header.width > 0 && header.height > 0 ? std::optional(header) : std::nullopt;
}

}  // namespace detr
