// A data set that has been read and checked once, kept in the user's cache for as long as its files stay the same.
#pragma once

#include <iosfwd>

#include "data/annotations/layout.h"

namespace detr {

struct IndexedDataset {
  Dataset dataset;
  std::vector<std::string> warnings;
};

// Without loss. Decoding trusts the stream, so its checksum must be checked first.
void encode_index(const IndexedDataset& indexed, std::ostream& stream);
IndexedDataset decode_index(std::istream& stream);

// The same for what processes send each other.
std::string encode_detections(const std::vector<Detection>& detections);
std::vector<Detection> decode_detections(const std::string& bytes);

class DatasetIndex {
 public:
  // Notes the state of the layout's files, so it must be made before they are read. `manner` stands for whatever else
  // decides what is read.
  DatasetIndex(const fs::path& path, const Layout& layout, std::string_view manner, int threads);

  // Nothing if there is no index, it is damaged, or an annotation or image has changed since.
  [[nodiscard]] std::optional<IndexedDataset> read() const;

  // Does nothing for a small data set, or if the cache cannot be written.
  void write(const IndexedDataset& indexed) const;

 private:
  [[nodiscard]] std::string stamp(const Dataset& dataset) const;

  fs::path file_;
  int threads_;
  uint64_t layout_state_;
};

}  // namespace detr
