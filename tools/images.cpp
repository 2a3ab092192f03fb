#include "tools/images.h"

namespace detr::cli {

void add_image_options(CLI::App& command, ImageOptions& options) {
  command.add_option("images", options.inputs, "Image files, or folders of them")->required()->type_name("IMAGE|DIR");
  command.add_option("--draw", options.draw, "Also draw each image's result into this folder")->type_name("DIR");
  CLI::Option* words =
      command
          .add_option_function<std::string>(
              "--words", [&options](const std::string& path) { options.words.source = fs::path(path); },
              "Words as JSON, Tesseract's TSV or hOCR, or pdftotext -bbox: a file, a folder, "
              "or alone for those near each image")
          ->expected(0, 1)
          ->type_name("[FILE|DIR]");
  command
      .add_option("--page", options.words.page,
                  "The page of the words file (default: the number that ends the image's name)")
      ->check(between(1, 1e6))
      ->needs(words);
  command
      .add_option("--words-scale", options.words.scale,
                  "Pixels to a unit of the words file (default: by its page's size)")
      ->check(between(1e-3, 1e4))
      ->needs(words);
  add_device_option(command, options);
}

Dataset load_split_or_all(const fs::path& path, const std::string& split, const CommonOptions& options) {
  return read_dataset(path, {parse_split(split), options.strict, thread_count()});
}

}  // namespace detr::cli
