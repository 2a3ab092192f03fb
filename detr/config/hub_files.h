// What the config.json and preprocessor_config.json of all of transformers' detectors have in common.
#pragma once

#include "detr/config/model_card.h"

namespace detr {

inline constexpr const char* kPreprocessorFile = "preprocessor_config.json";

// For a setting that the tensors do not show, and that would silently change the results. It may be missing.
void require_supported(const Settings& settings, const std::string& key, const Json& supported);

void require_imagenet_statistics(const Settings& processor);

// How the processor resizes and pads. `usual` is what its class does where the file says nothing.
Resizing read_hub_resizing(const Settings& processor, Resizing usual, bool usually_pads);

// The keys of a processor that does the same.
Json hub_resizing_json(const Resizing& resizing);

std::vector<std::string> read_class_names(const Settings& config, int64_t classes);

// transformers keeps our card when it saves a model again, which may by then have other classes.
std::optional<Json> own_card_within(const Settings& config, const std::string& architecture,
                                    const std::vector<std::string>& classes);

// Adds the card's classes, its resizing and the card itself.
void write_hub_files(const fs::path& folder, Json config, const Settings& card, Json processor);

}  // namespace detr
