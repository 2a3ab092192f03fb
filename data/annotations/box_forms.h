// Tells when a file's boxes are written in another form than its format has.
#pragma once

#include <array>

#include "data/types.h"

namespace detr {

enum class BoxForm : uint8_t { kCorners, kCornerAndSize, kCentreAndSize };

class BoxForms {
 public:
  // The four numbers as they are written, but in pixels.
  void count(const std::array<double, 4>& numbers, const Sample& sample);
  void add(const BoxForms& other);

  // Throws, naming `owner`, if many boxes make no sense as `due`, and all do in another form.
  void require(BoxForm due, const std::string& owner) const;

 private:
  int64_t boxes_ = 0;
  std::array<int64_t, 3> misfits_{};  // for each form
};

}  // namespace detr
