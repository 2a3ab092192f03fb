// The images that a model learned from, known again wherever they lie and whatever they are called.
#pragma once

#include <span>

#include "data/types.h"

namespace detr {

class TrainedImages {
 public:
  // Of what `encoded` gave. Empty bytes add nothing. `source` names them in errors.
  void add_encoded(std::string_view bytes, const std::string& source);
  void add(std::span<const Sample> samples);

  // docs/formats.md has the format.
  [[nodiscard]] std::string encoded() const;

  // Those of the samples that are not among these.
  [[nodiscard]] std::vector<Sample> others_of(const std::vector<Sample>& samples) const;

 private:
  void sort();

  std::vector<uint64_t> keys_;
};

}  // namespace detr
