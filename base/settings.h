// Public API: checked reading of settings.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace detr {

// Include <nlohmann/json.hpp> to look inside one.
using Json = nlohmann::ordered_json;

// One object of a settings file. A missing, mistyped or out-of-range value throws a detr::Error that names the file,
// the key, what was expected and what was found. It never changes, so threads may share it.
class Settings {
 public:
  // Messages begin with `source`, and put `prefix` before each key.
  Settings(const Json& object, std::string source, std::string prefix = {});

  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] Settings section(const std::string& key) const;
  [[nodiscard]] std::vector<Settings> sections(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key, double least, double most) const;
  [[nodiscard]] int integer(const std::string& key, int least, int most, int multiple = 1) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] std::string choice(const std::string& key, const std::vector<std::string>& choices) const;
  [[nodiscard]] const Json& value(const std::string& key) const;  // null if it is missing

  [[nodiscard]] const Json& json() const { return *object_; }
  [[nodiscard]] const std::string& source() const { return source_; }

  [[noreturn]] void refuse(const std::string& key, const std::string& expected) const;

 private:
  std::shared_ptr<const Json> object_;
  std::string source_, prefix_;
};

}  // namespace detr
