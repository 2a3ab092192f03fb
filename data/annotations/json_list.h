// Reads a file that is one long JSON list of objects in parts, each small enough to stay in a core's cache.
// simdjson cannot stream a list, and parsing it whole takes one thread and four times the file's size in memory.
#pragma once

#include <functional>

#include "data/annotations/json_file.h"

namespace detr {

class JsonList {
 public:
  explicit JsonList(const fs::path& file);

  [[nodiscard]] size_t parts() const;

  // Calls visit(part, entry) for each entry, in order within a part. False if the file is no such list, cannot be cut
  // between its entries, or `visit` throws an InputError: the file must then be read whole, which also says why.
  bool read(int threads, const std::function<void(size_t, const JsonEntry&)>& visit) const;

 private:
  fs::path file_;
  size_t size_;
};

}  // namespace detr
