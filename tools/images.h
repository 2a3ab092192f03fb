// What the commands that take images share.
#pragma once

#include "predict/given_words.h"
#include "tools/common.h"

namespace detr::cli {

struct ImageOptions : CommonOptions {
  std::vector<fs::path> inputs;
  fs::path draw;
  GivenWords words;
};

void add_image_options(CLI::App& command, ImageOptions& options);

// `split` is as a_split accepts it. Throws if there is no such split.
Dataset load_split_or_all(const fs::path& path, const std::string& split, const CommonOptions& options);

}  // namespace detr::cli
