// Reading, printing and overriding small JSON files.
#pragma once

#include "base/files.h"
#include "base/settings.h"

namespace detr {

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

}  // namespace detr
