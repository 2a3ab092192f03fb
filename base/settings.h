// Checked reading and overriding of JSON settings.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/files.h"

namespace detr {

using Json = nlohmann::ordered_json;

// A small JSON file that holds an object.
Json read_json_object(const fs::path& path);
Json parse_json_object(std::string_view text, const std::string& source);

// Bytes that are not UTF-8, which file names may have, are replaced. A negative indent gives one line.
std::string json_text(const Json& value, int indent = -1);

// Replaces values of `settings` by those of `changes`. A key that `settings` lacks is an error that suggests
// the nearest; `source` says where the changes came from.
void override_settings(Json& settings, const Json& changes, const std::string& source);

// "a.b=3" as {"a": {"b": 3}}. A value that is not JSON is a string.
Json parse_assignment(const std::string& assignment);

// One object of a settings file. A missing, mistyped or out-of-range value is an InputError.
class Settings {
 public:
  Settings(const Json& object, std::string source, std::string prefix = {});

  [[nodiscard]] Settings section(const std::string& key) const;
  [[nodiscard]] std::vector<Settings> sections(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key, double least, double most) const;
  [[nodiscard]] int integer(const std::string& key, int least, int most, int multiple = 1) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] std::string choice(const std::string& key, const std::vector<std::string>& choices) const;
  [[nodiscard]] const Json& value(const std::string& key) const;  // null if it is missing

  [[noreturn]] void refuse(const std::string& key, const std::string& expected) const;

 private:
  const Json* object_;
  std::string source_, prefix_;
};

}  // namespace detr
