#include "base/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "base/text.h"

namespace detr {

Settings::Settings(const Json& object, std::string source, std::string prefix)
    : object_(std::make_shared<Json>(object)), source_(std::move(source)), prefix_(std::move(prefix)) {}

bool Settings::has(const std::string& key) const { return !value(key).is_null(); }

const Json& Settings::value(const std::string& key) const {
  static const Json missing;
  return object_->contains(key) ? (*object_)[key] : missing;
}

Settings Settings::section(const std::string& key) const {
  if (!value(key).is_object()) refuse(key, "an object");
  return {value(key), source_, prefix_ + key + "."};
}

std::vector<Settings> Settings::sections(const std::string& key) const {
  const Json& list = value(key);
  if (!list.is_array() || list.empty() || !std::ranges::all_of(list, &Json::is_object))
    refuse(key, "a list of objects");
  std::vector<Settings> items;
  for (const Json& item : list) items.emplace_back(item, source_, fmt::format("{}{}[{}].", prefix_, key, items.size()));
  return items;
}

double Settings::number(const std::string& key, double least, double most) const {
  const double found = value(key).is_number() ? value(key).get<double>() : NAN;
  if (std::isnan(found) || found < least || found > most) {
    refuse(key, fmt::format("a number from {:g} to {:g}", least, most));
  }
  return found;
}

int Settings::integer(const std::string& key, int least, int most, int multiple) const {
  const double found = value(key).is_number() ? value(key).get<double>() : NAN;
  if (std::fmod(found, multiple) != 0 || found < least || found > most) {
    refuse(key, fmt::format("{} from {} to {}",
                            multiple == 1 ? "a whole number" : fmt::format("a multiple of {}", multiple), least, most));
  }
  return static_cast<int>(found);
}

bool Settings::flag(const std::string& key) const {
  if (!value(key).is_boolean()) refuse(key, "true or false");
  return value(key).get<bool>();
}

std::string Settings::text(const std::string& key) const {
  if (!value(key).is_string()) refuse(key, "a string");
  return value(key).get<std::string>();
}

std::string Settings::choice(const std::string& key, const std::vector<std::string>& choices) const {
  if (!value(key).is_string() || std::ranges::find(choices, text(key)) == choices.end()) {
    refuse(key, fmt::format("\"{}\"", fmt::join(choices, "\" or \"")));
  }
  return text(key);
}

void Settings::refuse(const std::string& key, const std::string& expected) const {
  throw InputError("{}: expected \"{}{}\" to be {}, found {}.", source_, prefix_, key, expected,
                   object_->contains(key) ? excerpt(json_text(value(key))) : "nothing");
}

}  // namespace detr
