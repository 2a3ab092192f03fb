// Reads large JSON files, with errors that name the file and the entry.
#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "data/dataset.h"

namespace detr {

class JsonFile {
 public:
  explicit JsonFile(const fs::path& path, size_t most_bytes = kLargestFile);

  // For text in memory, which SIMDJSON_PADDING more bytes follow. False if it is not JSON.
  JsonFile() = default;
  bool parse_padded(std::string_view text) {
    return parser_.parse(text.data(), text.size(), false).get(root_) == simdjson::SUCCESS;
  }

  [[nodiscard]] simdjson::dom::element root() const { return root_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  simdjson::dom::parser parser_;
  simdjson::dom::element root_;
};

// One object of a list. Numbers may be written as strings; null counts as absent.
class JsonEntry {
 public:
  JsonEntry(const JsonFile& file, std::string_view list, size_t index, simdjson::dom::element element);

  [[nodiscard]] bool has(std::string_view key) const { return find(key).has_value(); }
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;  // false if absent
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] Id id(std::string_view key) const;
  [[nodiscard]] Box box(std::string_view key, std::string_view expected = "four numbers [x, y, width, height]") const;

  // Such as "train.json: annotations[7] (id 93)".
  [[nodiscard]] std::string place() const;
  [[noreturn]] void refuse(std::string_view key, std::string_view expected) const;

 private:
  [[nodiscard]] std::optional<simdjson::dom::element> find(std::string_view key) const;

  const JsonFile* file_;
  std::string_view list_;
  size_t index_;
  simdjson::dom::object object_;
};

}  // namespace detr
