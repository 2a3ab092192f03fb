#include "predict/given_words.h"

#include "base/files.h"
#include "base/messages.h"

namespace detr {

std::vector<fs::path> GivenWords::files_for(const std::vector<fs::path>& images) const {
  const auto* given = std::get_if<fs::path>(&source);
  const bool one_file = given != nullptr && is_file(*given);
  if (images.size() > 1 && (source.index() == 1 || (one_file && (page > 0 || count_word_pages(*given) < 2)))) {
    throw InputError(
        "--words: this is one page's words, for one image, and there are {} images.\nGive a folder of STEM_words.json, "
        "STEM.tsv, STEM.hocr or STEM.html files.",
        images.size());
  }
  if (given == nullptr) return {};
  std::vector<fs::path> files;
  std::map<fs::path, fs::path> owners;
  for (const fs::path& image : images) {
    const auto [owner, is_first] = owners.emplace(files.emplace_back(find_words_file(image, *given)), image);
    if (one_file || is_first || owner->second == image || !is_file(owner->first)) continue;
    throw InputError(
        "{} and {} both take their words from {}.\nGive the images different names, or keep each one's words beside "
        "it.",
        owner->second.string(), image.string(), owner->first.string());
  }
  return files;
}

std::vector<Word> GivenWords::read(const fs::path& file, const cv::Mat& image) const {
  if (const auto* listed = std::get_if<std::vector<Word>>(&source)) return *listed;
  if (!any()) return {};
  return read_words_for(file, image.cols, image.rows, {find_words_file(file, std::get<fs::path>(source)), page, scale});
}

std::vector<Word> GivenWords::read_and_check(const fs::path& file, const cv::Mat& image) const {
  std::vector<Word> words = read(file, image);
  if (!words_lie_on_ink(image, words)) warn_that_they_miss(file);
  return words;
}

void GivenWords::warn_that_they_miss(const fs::path& file) const {
  const auto* given = std::get_if<fs::path>(&source);
  warn(
      "{}: the words{} do not lie on its text, or much of it has none.\n"
      "If they are in other units than its pixels, give --words-scale: for PDF points, the image's DPI / 72.\n"
      "Else check that they are this page's (--page), and cropped as the image is.",
      file.empty() ? "the image" : file.string(),
      given != nullptr ? " of " + find_words_file(file, *given).string() : "");
}

}  // namespace detr
