#include "tools/images.h"

#include <map>

namespace detr::cli {

std::vector<Word> ImageOptions::words_of(const fs::path& image, int width, int height) const {
  if (!has_words()) return {};
  return read_words_for(image, width, height, {find_words_file(image, words), page, words_scale});
}

std::vector<fs::path> ImageOptions::list_images() const {
  std::vector<fs::path> images = detr::list_images(inputs);
  if (is_existing_file(words) && images.size() > 1 && (page > 0 || count_word_pages(words) < 2)) {
    throw Error(fmt::format(
        "--words {}: this is one page's words, and there are {} images.\nGive a folder of STEM_words.json, STEM.tsv, "
        "STEM.hocr or STEM.html files.",
        words, images.size()));
  }
  if (!has_words() || is_existing_file(words)) return images;
  std::map<fs::path, fs::path> owners;
  for (const fs::path& image : images) {
    const auto [owner, is_first] = owners.emplace(find_words_file(image, words), image);
    if (is_first || owner->second == image || !is_existing_file(owner->first)) continue;
    log_message(LogLevel::kWarning,
                fmt::format("{} and {} both take their words from {}.\nGive the images different names.",
                            owner->second.string(), image.string(), owner->first.string()));
  }
  return images;
}

std::vector<fs::path> ImageOptions::list_inputs(const std::vector<fs::path>& images) const {
  std::vector<fs::path> files = images;
  for (const fs::path& image : images) {
    if (has_words()) files.push_back(find_words_file(image, words));
  }
  return files;
}

void warn_of_wrong_words(const fs::path& image, const ImageOptions& options) {
  log_message(LogLevel::kWarning,
              fmt::format("{}: the words of {} do not lie on its text, or much of it has none.\n"
                          "If they are in other units than its pixels, give --words-scale: for PDF points, the image's "
                          "DPI / 72.\nElse check that they are this page's (--page), and cropped as the image is.",
                          image.string(), find_words_file(image, options.words).string()));
}

void add_image_options(CLI::App& command, ImageOptions& options) {
  command.add_option("images", options.inputs, "Image files, or folders of them")->required()->type_name("IMAGE|DIR");
  command.add_option("--draw", options.draw, "Also draw each image's result into this folder")->type_name("DIR");
  CLI::Option* words = command
                           .add_option("--words", options.words,
                                       "Words as JSON, Tesseract's TSV or hOCR, or pdftotext -bbox: a file, a folder, "
                                       "or alone for those near each image")
                           ->expected(0, 1)
                           ->type_name("[FILE|DIR]");
  options.words_option = words;
  command
      .add_option("--page", options.page, "The page of the words file (default: the number that ends the image's name)")
      ->check(between(1, 1e6))
      ->needs(words);
  command
      .add_option("--words-scale", options.words_scale,
                  "Pixels to a unit of the words file (default: by its page's size)")
      ->check(between(1e-3, 1e4))
      ->needs(words);
  add_device_option(command, options);
}

Dataset load_split_or_all(const fs::path& path, const std::string& split, const CommonOptions& options) {
  return read_dataset(path, {parse_split(split), options.strict, thread_count()});
}

}  // namespace detr::cli
