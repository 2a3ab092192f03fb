// Between a model card and the config.json of transformers' RT-DETR or D-FINE.
#pragma once

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace detr {

// One of our model settings, or null for one of theirs of which only the usual value is supported.
struct HubKey {
  const char* ours;
  const char* theirs;
  Json usual;  // what transformers takes if the file has none
};

// What sets an architecture's files apart.
struct HubFamily {
  std::string architecture;
  std::vector<HubKey> keys, backbone_keys;
  // These two do what a table of keys cannot. `backbone` is the section "backbone_config".
  std::function<void(const Settings& config, const Settings& backbone, Json& model)> read;
  std::function<void(const Settings& model, Json& config)> write;
};

// The value of `key`, or `usual` if there is none.
Json value_or(const Settings& settings, const std::string& key, const Json& usual);

Json read_hybrid_card(const fs::path& folder, const HubFamily& family, int64_t classes);
void write_hybrid_card(const fs::path& folder, const HubFamily& family, const Settings& card);

}  // namespace detr
