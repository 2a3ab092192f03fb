#include "base/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"

namespace detr {
namespace {

// Copying and printing a JSON tree recurse, and keeping its keys in order takes quadratic time.
constexpr size_t kDeepest = 32, kLongest = 25000;

Json parse_shallow(std::string_view text, const std::string& source) {
  if (const std::string fault = json_size_fault(text, kDeepest, kLongest); !fault.empty()) {
    throw InputError("{}: {}.", source, fault);
  }
  return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

void collect_paths(const Json& object, const std::string& prefix, std::vector<std::string>& paths) {
  for (const auto& [key, value] : object.items()) {
    paths.push_back(prefix + key);
    if (value.is_object()) collect_paths(value, prefix + key + ".", paths);
  }
}

// The right key in the wrong section is a likelier mistake than any misspelling.
std::string suggestion(const std::string& path, const std::vector<std::string>& known) {
  const std::string ending = "." + path.substr(path.rfind('.') + 1);
  const auto same_key = std::ranges::find_if(known, [&](const std::string& other) { return other.ends_with(ending); });
  return same_key != known.end() ? *same_key : nearest_word(excerpt(path), known);
}

void override_section(Json& section, const Json& changes, const std::string& prefix,
                      const std::vector<std::string>& known, const std::string& source) {
  for (const auto& [key, value] : changes.items()) {
    std::string path = prefix + key;
    if (!section.contains(key)) {
      // The whole path to a value, as `--set` spells it.
      for (const Json* inner = &value; inner->is_object() && !inner->empty(); inner = &inner->front()) {
        path += "." + inner->begin().key();
      }
      throw InputError("{}: unknown key \"{}\". Did you mean \"{}\"?", source, excerpt(path), suggestion(path, known));
    }
    if (section[key].is_object() && value.is_object()) {
      override_section(section[key], value, path + ".", known, source);
    } else {
      section[key] = value;
    }
  }
}

}  // namespace

Json read_json_object(const fs::path& path) {
  return parse_json_object(read_text(path, kLargestSmallFile), path.string());
}

Json parse_json_object(std::string_view text, const std::string& source) {
  Json value = parse_shallow(text, source);
  if (value.is_discarded()) throw InputError("{}:{}.\nFix the file or save it again.", source, json_syntax_fault(text));
  if (!value.is_object()) throw InputError("{}: expected a JSON object, found {}.", source, excerpt(json_text(value)));
  return value;
}

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void override_settings(Json& settings, const Json& changes, const std::string& source) {
  std::vector<std::string> known;
  collect_paths(settings, "", known);
  override_section(settings, changes, "", known, source);
}

Json parse_assignment(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos ||
      std::cmp_greater(std::ranges::count(assignment.substr(0, equals), '.'), kDeepest)) {
    throw InputError("--set {}: expected key.path=value, such as train.batch_size=8.", excerpt(assignment));
  }
  const std::string text = assignment.substr(equals + 1);
  Json value = parse_shallow(text, "--set");
  if (value.is_discarded()) {
    const std::optional<double> number = parse_number(text);
    value = number ? Json(*number) : Json(text);
  }
  for (std::string path = "." + assignment.substr(0, equals); !path.empty(); path.resize(path.rfind('.'))) {
    value = Json::object({{path.substr(path.rfind('.') + 1), std::move(value)}});
  }
  return value;
}

}  // namespace detr
