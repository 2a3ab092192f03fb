// What the commands that take images share.
#pragma once

#include "data/data.h"
#include "tools/common.h"

namespace detr::cli {

struct ImageOptions : CommonOptions {
  std::vector<fs::path> inputs;
  fs::path draw;
  const CLI::Option* words_option = nullptr;
  std::string words;  // a file, a folder, or empty for the usual places
  int page = 0;
  double words_scale = 0;

  [[nodiscard]] bool has_words() const { return words_option->count() > 0; }

  // None without --words.
  [[nodiscard]] std::vector<Word> words_of(const fs::path& image, int width, int height) const;

  // Throws if there are several, and --words names one page's words. Warns of two that would share their words.
  [[nodiscard]] std::vector<fs::path> list_images() const;

  // Those images, and their words files.
  [[nodiscard]] std::vector<fs::path> list_inputs(const std::vector<fs::path>& images) const;
};

// Names both files, and the usual causes.
void warn_of_wrong_words(const fs::path& image, const ImageOptions& options);

void add_image_options(CLI::App& command, ImageOptions& options);

// `split` is as a_split accepts it. Throws if there is no such split.
Dataset load_split_or_all(const fs::path& path, const std::string& split, const CommonOptions& options);

}  // namespace detr::cli
