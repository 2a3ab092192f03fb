// The part of process.h that is the same with libtorch and without.
#include "detr/process.h"

namespace detr {

bool is_device(const std::string& value) {
  constexpr std::string_view kNumbered = "cuda:";
  return value == "cpu" || value == "cuda" ||
         (value.starts_with(kNumbered) && value.size() > kNumbered.size() &&
          value.find_first_not_of("0123456789", kNumbered.size()) == std::string::npos);
}

}  // namespace detr
