#include "tools/images.h"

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
  return images;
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

OutputNames::OutputNames(fs::path folder, const std::vector<fs::path>& inputs) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw Error(fmt::format("{}: cannot make the folder: {}.", folder_.string(), error.message()));
  for (const fs::path& input : inputs) taken_.insert(fs::weakly_canonical(input));
}

fs::path OutputNames::next(const fs::path& image, const std::string& ending) {
  if (folder_.empty()) return {};
  const std::string stem = image.stem().string();
  fs::path name = folder_ / (stem + ending);
  for (int number = 2; !taken_.insert(fs::weakly_canonical(name)).second; ++number)
    name = folder_ / fmt::format("{}-{}{}", stem, number, ending);
  return name;
}

std::string fault_of(const std::function<void()>& work) try {
  work();
  return "";
} catch (const Error& error) {
  return error.what();
}

std::vector<std::string> try_each_image(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::string> faults(count);
  for_each_image(count, [&](size_t i) { faults[i] = fault_of([&] { work(i); }); });
  return faults;
}

void report_faults(std::vector<std::string> faults) {
  std::erase(faults, "");
  if (faults.empty()) return;
  for (size_t i = 0; i + 1 < faults.size(); ++i) log_message(LogLevel::kError, faults[i]);
  throw Error(faults.back());
}

}  // namespace detr::cli
