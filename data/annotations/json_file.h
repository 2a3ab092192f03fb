// Reads large JSON files, with errors that name the file and the entry.
#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"
#include "data/annotations/shapes.h"
#include "data/dataset.h"

namespace detr {

class JsonFile {
 public:
  explicit JsonFile(const fs::path& path, size_t most_bytes = kLargestFile);
  JsonFile(std::string name, const std::string& text);

  // For text in memory, which SIMDJSON_PADDING more bytes follow. False if it is not JSON.
  JsonFile() = default;
  bool parse_padded(std::string_view text) {
    return parser_.parse(text.data(), text.size(), false).get(root_) == simdjson::SUCCESS;
  }

  [[nodiscard]] simdjson::dom::element root() const { return root_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void parse(const std::string& text);

  std::string name_;
  simdjson::dom::parser parser_;
  simdjson::dom::element root_;
};

// It may be written as a string.
inline std::optional<double> number_of(simdjson::dom::element value) {
  if (double number = 0; value.get(number) == simdjson::SUCCESS) return number;
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? parse_number(text) : std::nullopt;
}

// One object of a list. Numbers may be written as strings; null counts as absent.
class JsonEntry {
 public:
  JsonEntry(const JsonFile& file, std::string_view list, size_t index, simdjson::dom::element element);

  [[nodiscard]] bool has(std::string_view key) const { return find(key).has_value(); }
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;  // false if absent
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] int side(std::string_view key) const;  // of an image; 0 if absent
  [[nodiscard]] Id id(std::string_view key) const;
  [[nodiscard]] Box box(std::string_view key, std::string_view expected = "four numbers [x, y, width, height]") const;

  [[nodiscard]] std::vector<Point> points(std::string_view key) const;  // [[x, y], ...]

  // The object under `key`, if there is one; and the objects of a list, or none if it is absent.
  [[nodiscard]] std::optional<JsonEntry> inner(std::string_view key) const;
  [[nodiscard]] std::vector<JsonEntry> entries(std::string_view key) const;
  [[nodiscard]] simdjson::dom::object object() const { return object_; }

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
