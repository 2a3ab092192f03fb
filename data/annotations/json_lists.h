// A JSON object whose bulk is in its lists, as COCO's is. A large one is read a batch of entries at a time, since
// simdjson would take over four times its size in memory.
#pragma once

#include <functional>
#include <map>

#include "data/annotations/json_file.h"

namespace detr {

class JsonLists {
 public:
  // A file is cut into batches if it is longer than 64 of them.
  explicit JsonLists(const fs::path& path, size_t batch_bytes = 1U << 20U);

  // The object, in which a large file's lists are empty.
  [[nodiscard]] const JsonFile& outline() const { return *outline_; }

  // False if there is no such list. An empty key stands for a file that is itself a list.
  [[nodiscard]] bool for_each(std::string_view key,
                              const std::function<void(size_t, simdjson::dom::element)>& visit) const;

 private:
  struct Batch {
    size_t from, to;  // in the file; between them are whole entries
  };
  class Cutter;

  fs::path path_;
  std::map<std::string, std::vector<Batch>, std::less<>> batches_;
  std::unique_ptr<JsonFile> outline_;
};

}  // namespace detr
