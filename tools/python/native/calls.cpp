#include "tools/python/native/calls.h"

#include <bit>
#include <opencv2/imgproc.hpp>

namespace detr::package {

fs::path path_of(const Json& bytes) {
  const auto codes = bytes.get<std::vector<uint8_t>>();
  return std::string(codes.begin(), codes.end());
}

std::vector<fs::path> paths_of(const Json& list) {
  std::vector<fs::path> paths(list.size());
  std::ranges::transform(list, paths.begin(), path_of);
  return paths;
}

const Detector& detector_of(const Json& handle) { return *std::bit_cast<const Detector*>(handle.get<uintptr_t>()); }

GivenWords words_of(const Json& given) {
  GivenWords words{{}, given.at("page"), given.at("scale")};
  if (given.contains("file")) words.source = path_of(given["file"]);
  if (!given.contains("words")) return words;
  std::vector<Word>& own = words.source.emplace<1>();
  for (const auto& [text, box] : given["words"].get<std::vector<std::pair<std::string, std::array<double, 4>>>>())
    own.push_back({{box[0], box[1], box[2] - box[0], box[3] - box[1]}, text});
  return words;
}

Json listed(const std::vector<Message>& messages) {
  Json all = Json::array();
  for (const auto& [level, text] : messages) all.push_back({static_cast<int>(level), text});
  return all;
}

Picture::Picture(const Json& given) {
  if (given.is_array()) {
    file_ = path_of(given);
    return;
  }
  const auto [height, width, channels] = given.at("shape").get<std::array<int, 3>>();
  const int depth = std::array{CV_8U, CV_16U, CV_32F}.at(given.at("item_size").get<size_t>() / 2);
  pixels_ =
      cv::Mat(height, width, CV_MAKETYPE(depth, channels), std::bit_cast<void*>(given.at("address").get<uintptr_t>()));
}

cv::Mat Picture::read(Colour colour, White white) const {
  if (pixels_.empty()) return read_image(file_, colour, white);
  if (pixels_.channels() == 1) return in_8_bits(pixels_, white);
  cv::Mat turned;
  cv::cvtColor(pixels_, turned, pixels_.channels() == 3 ? cv::COLOR_RGB2BGR : cv::COLOR_RGBA2BGRA);
  return in_8_bits(turned, white);
}

White Picture::white_among(const std::vector<Picture>& pictures) {
  std::vector<fs::path> files(pictures.size());
  std::ranges::transform(pictures, files.begin(), &Picture::file);
  White white = find_white(files);
  for (const Picture& picture : pictures) white.value = std::max(white.value, white_of(picture.pixels_));
  return white;
}

}  // namespace detr::package
