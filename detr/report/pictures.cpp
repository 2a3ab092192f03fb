#include "detr/report/pictures.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include "data/images/image.h"
#include "data/images/prepare.h"

namespace detr {
namespace {

constexpr double kLongestSide = 1100;

std::string base64(std::string_view bytes) {
  std::string text((4 * ((bytes.size() + 2) / 3)) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()), reinterpret_cast<const uint8_t*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

}  // namespace

std::string picture_of_boxes(const cv::Mat& page, std::vector<Detection> boxes, const Dataset& truth,
                             std::string_view title) {
  const double scale = std::min(kLongestSide / std::max(page.cols, page.rows), 1.0);
  for (Detection& found : boxes) {
    found.box = {found.box.x * scale, found.box.y * scale, found.box.w * scale, found.box.h * scale};
  }
  const cv::Mat small = resized(page, {cvCeil(page.cols * scale), cvCeil(page.rows * scale)});
  return fmt::format("<img alt=\"{}\" src=\"data:image/jpeg;base64,{}\">\n", title,
                     base64(encode_jpeg(draw_detections(small, boxes, truth.categories), 70)));
}

std::vector<Detection> detections_in(size_t image, const std::vector<Detection>& detections, double threshold) {
  std::vector<Detection> found;
  std::ranges::copy_if(detections, std::back_inserter(found), [&](const Detection& detection) {
    return std::cmp_equal(detection.image, image) && detection.score >= threshold;
  });
  return found;
}

}  // namespace detr
