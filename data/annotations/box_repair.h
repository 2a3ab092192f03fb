#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "data/dataset.h"

namespace detr {

enum class BadBoxes : uint8_t {
  kRepair,  // drop empty boxes, clip those past the image's edge, and warn
  kRefuse,  // --strict
  kKeep,    // as written
};

// Applies one policy to every box of a data set, and keeps the count.
class BoxRepair {
 public:
  explicit BoxRepair(BadBoxes policy) : policy_(policy) {}

  // The box to keep, if any. `place` names the file and object, and is called only for a bad box.
  std::optional<Box> check(const Box& box, const Sample& sample, const std::function<std::string()>& place);

  // One with the same policy and no counts, for another thread; `add` takes its counts back.
  [[nodiscard]] BoxRepair fresh() const { return BoxRepair(policy_); }
  void add(const BoxRepair& other);

  // Warns of the first few, and gives the totals.
  void report() const;

 private:
  void record(std::string fault, std::string_view repair);

  BadBoxes policy_;
  int64_t dropped_ = 0, clipped_ = 0;
  std::vector<std::string> examples_;
};

}  // namespace detr
