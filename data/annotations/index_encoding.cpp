#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "data/annotations/index.h"
#include "data/images/depth.h"

namespace detr {

// cereal finds these by their name and namespace, for writing and for reading.
template <typename Archive>
void serialize(Archive& archive, Category& category) {
  archive(category.id, category.name);
}

template <typename Archive>
void serialize(Archive& archive, Point& point) {
  archive(point.x, point.y);
}

template <typename Archive>
void serialize(Archive& archive, Angle& angle) {
  archive(angle.radians);
}

template <typename Archive>
void serialize(Archive& archive, Mask& mask) {
  archive(mask.width, mask.height, mask.polygons, mask.counts);
}

template <typename Archive>
void serialize(Archive& archive, Object& object) {
  archive(cereal::binary_data(&object.box, sizeof(Box)), object.area, object.category, object.crowd, object.fields);
}

template <typename Archive>
void serialize(Archive& archive, Detection& found) {
  archive(cereal::binary_data(&found.box, sizeof(Box)), found.score, found.category, found.image, found.fields);
}

template <typename Archive>
void serialize(Archive& archive, Sample& sample) {
  archive(sample.id, sample.name, sample.path, sample.width, sample.height, sample.split, sample.objects);
}

void encode_index(const IndexedDataset& indexed, std::ostream& stream) {
  cereal::BinaryOutputArchive archive(stream);
  double white = 0;
  for (const Sample& sample : indexed.dataset.samples) white = std::max(white, white_of(sample));
  archive(indexed.warnings, indexed.dataset.categories, indexed.dataset.samples, white);
}

std::string encode_detections(const std::vector<Detection>& detections) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(detections);
  return std::move(stream).str();
}

std::vector<Detection> decode_detections(const std::string& bytes) {
  std::istringstream stream(bytes);
  std::vector<Detection> detections;
  cereal::BinaryInputArchive{stream}(detections);
  return detections;
}

IndexedDataset decode_index(std::istream& stream) {
  cereal::BinaryInputArchive archive(stream);
  IndexedDataset indexed;
  double white = 0;
  archive(indexed.warnings, indexed.dataset.categories, indexed.dataset.samples, white);
  share_white(indexed.dataset, white);
  return indexed;
}

}  // namespace detr
