// Between a model card and the config.json of transformers' RT-DETR or D-FINE. RF-DETR uses its parts.
#pragma once

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "data/options.h"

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

void read_keys(const Settings& config, const std::vector<HubKey>& keys, Json& model);
void write_keys(const Settings& model, const std::vector<HubKey>& keys, Json& config);

// For the configuration of a DINOv2, which here drops nothing.
void warn_of_unused_dropout(const Settings& dino);

// With the classes of `config`, and what it has kept of a card of ours.
Json hub_card(const Settings& config, const std::string& architecture, const Json& model, const Resizing& resizing,
              int64_t classes);

Json read_hybrid_card(const fs::path& folder, const HubFamily& family, int64_t classes);
void write_hybrid_card(const fs::path& folder, const HubFamily& family, const Settings& card);

}  // namespace detr
