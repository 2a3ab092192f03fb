// Public API: the words that a user gives with images. Link detr::tables.
#pragma once

#include "data/data.h"

namespace detr {

struct GivenWords {
  // None; one image's; or a file, a folder, or an empty path for those near each image.
  std::variant<std::monostate, std::vector<Word>, std::filesystem::path> source;
  int page = 0;  // these two are as in WordsRequest
  double scale = 0;

  [[nodiscard]] bool any() const { return source.index() > 0; }

  // The words file of each image that has one. Throws if two images would get one page's words.
  std::vector<std::filesystem::path> files_for(  // NOLINT(modernize-use-nodiscard): it also checks
      const std::vector<std::filesystem::path>& images) const;

  [[nodiscard]] std::vector<Word> read(const std::filesystem::path& file, const cv::Mat& image) const;

  // The same, with the warning below if they do not lie on the image's text.
  [[nodiscard]] std::vector<Word> read_and_check(const std::filesystem::path& file, const cv::Mat& image) const;

  // Names both files, and the usual causes.
  void warn_that_they_miss(const std::filesystem::path& file) const;
};

}  // namespace detr
