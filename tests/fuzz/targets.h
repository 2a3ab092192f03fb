// The fuzz targets. Any bytes must give tensors that lie within them, or an InputError.
#pragma once

#include <cstdlib>

#include "base/messages.h"
#include "detr/weights/formats/stored_tensors.h"

namespace detr::test {

// True if the bytes were accepted. A sanitizer sees the reading of each tensor's last element.
inline bool read_or_refuse(StoredWeights (*index)(std::string_view, const std::string&), std::string_view bytes) try {
  for (const auto& [name, tensor] : index(bytes, "input").tensors) {
    if (dense_bytes(*tensor.type, tensor.shape) == 0) continue;
    int64_t end = 1;
    for (size_t i = 0; i < tensor.shape.size(); ++i) end += (tensor.shape[i] - 1) * tensor.strides.at(i);
    if (end * tensor.type->bytes != std::ssize(tensor.bytes)) std::abort();
    [[maybe_unused]] const volatile char last = tensor.bytes.back();
  }
  return true;
} catch (const InputError&) {
  return false;
}

}  // namespace detr::test
