#include <array>

#include "base/messages.h"
#include "base/unfinished.h"
#include "data/images/image.h"
#include "data/video.h"

namespace detr {
namespace {

bool is_pdf_name(const fs::path& path) { return extension_of(path) == ".pdf"; }

// A folder's images, and its files for which `also` holds. `others` names those in an error.
std::vector<fs::path> images_in(const fs::path& input, bool (*also)(const fs::path&), std::string_view others) {
  if (!is_folder(input)) return {input};
  require_finished(input);
  std::vector<fs::path> files = list_tree(input);
  std::erase_if(files, [&](const fs::path& file) {
    const bool is_wanted = is_image_name(file) || (also != nullptr && also(file));
    return !is_wanted || is_drawing(file);
  });
  if (!files.empty()) return files;
  throw InputError("{}: there are no {}JPEG, PNG, TIFF, WebP or BMP images in this folder or its subfolders.",
                   input.string(), others);
}

std::vector<fs::path> images_among(const std::vector<fs::path>& inputs, bool (*also)(const fs::path&),
                                   std::string_view others) {
  std::vector<fs::path> images;
  for (const fs::path& input : inputs) {
    if (is_pdf_name(input)) {
      throw InputError(
          "{}: expected an image.\nMake one of each page with `pdftoppm -png`. `detr extract` takes the PDF itself, "
          "without --words.",
          input.string());
    }
    std::ranges::move(images_in(input, also, others), std::back_inserter(images));
  }
  return images;
}

}  // namespace

bool is_video_name(const fs::path& path) {
  constexpr std::array kExtensions = {".mp4",  ".m4v", ".mov", ".3gp",  ".mkv", ".webm", ".avi", ".mpg",
                                      ".mpeg", ".ts",  ".mts", ".m2ts", ".wmv", ".flv",  ".ogv"};
  return std::ranges::count(kExtensions, extension_of(path)) > 0;
}

std::vector<fs::path> list_images(const std::vector<fs::path>& inputs) { return images_among(inputs, nullptr, ""); }

std::vector<fs::path> list_images_and_pdfs(const fs::path& input) {
  return images_in(input, is_pdf_name, "PDF files, and no ");
}

std::vector<fs::path> list_images_and_videos(const std::vector<fs::path>& inputs) {
  return images_among(inputs, is_video_name, "videos, and no ");
}

std::vector<fs::path> list_videos(const std::vector<fs::path>& inputs) {
  std::vector<fs::path> videos;
  for (const fs::path& input : inputs) {
    std::ranges::copy_if(is_folder(input) ? list_tree(input) : std::vector{input}, std::back_inserter(videos),
                         [](const fs::path& file) { return is_video_name(file) && !is_drawing(file); });
  }
  return videos;
}

}  // namespace detr
