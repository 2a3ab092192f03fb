#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include "data/annotations/index.h"

namespace detr {

// cereal finds these by their name and namespace, for writing and for reading.
template <typename Archive>
void serialize(Archive& archive, Category& category) {
  archive(category.id, category.name);
}

template <typename Archive>
void serialize(Archive& archive, Object& object) {
  archive(cereal::binary_data(&object.box, sizeof(Box)), object.area, object.category, object.crowd);
}

template <typename Archive>
void serialize(Archive& archive, Sample& sample) {
  archive(sample.id, sample.name, sample.path, sample.width, sample.height, sample.split, sample.objects);
}

void encode_index(const IndexedDataset& indexed, std::ostream& stream) {
  cereal::BinaryOutputArchive archive(stream);
  archive(indexed.warnings, indexed.dataset.categories, indexed.dataset.samples);
}

IndexedDataset decode_index(std::istream& stream) {
  cereal::BinaryInputArchive archive(stream);
  IndexedDataset indexed;
  archive(indexed.warnings, indexed.dataset.categories, indexed.dataset.samples);
  return indexed;
}

}  // namespace detr
