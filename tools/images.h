// What the commands that take images share.
#pragma once

#include <functional>
#include <set>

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

  // Throws if there are several, and --words names one page's words.
  [[nodiscard]] std::vector<fs::path> list_images() const;
};

void add_image_options(CLI::App& command, ImageOptions& options);

// `split` is as a_split accepts it. Throws if there is no such split.
Dataset load_split_or_all(const fs::path& path, const std::string& split, const CommonOptions& options);

// Names files in a folder after images, so that none replaces another, or an input.
class OutputNames {
 public:
  OutputNames(fs::path folder, const std::vector<fs::path>& inputs);
  fs::path next(const fs::path& image, const std::string& ending);

 private:
  fs::path folder_;
  std::set<fs::path> taken_;
};

// The message of an Error that `work` throws, or an empty text.
std::string fault_of(const std::function<void()>& work);

// One bad file among thousands must not cost the others their results. Returns each one's fault, or "".
std::vector<std::string> try_each_image(size_t count, const std::function<void(size_t)>& work);

// Prints the faults, and throws the last.
void report_faults(std::vector<std::string> faults);

}  // namespace detr::cli
