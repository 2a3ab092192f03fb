#include "base/messages.h"
#include "base/unfinished.h"
#include "data/images/image.h"

namespace detr {
namespace {

std::vector<fs::path> images_in(const fs::path& input, bool with_pdfs) {
  if (!is_folder(input)) return {input};
  require_finished(input);
  std::vector<fs::path> files = list_tree(input);
  std::erase_if(files, [&](const fs::path& file) {
    return extension_of(file) == ".pdf" ? !with_pdfs : !is_image_name(file) || is_drawing(file);
  });
  if (!files.empty()) return files;
  throw InputError("{}: there are no {}JPEG, PNG, TIFF, WebP or BMP images in this folder or its subfolders.",
                   input.string(), with_pdfs ? "PDF files, and no " : "");
}

}  // namespace

std::vector<fs::path> list_images(const std::vector<fs::path>& inputs) {
  std::vector<fs::path> images;
  for (const fs::path& input : inputs) {
    if (extension_of(input) == ".pdf") {
      throw InputError(
          "{}: expected an image.\nMake one of each page with `pdftoppm -png`. `detr extract` takes the PDF itself, "
          "without --words.",
          input.string());
    }
    std::ranges::move(images_in(input, false), std::back_inserter(images));
  }
  return images;
}

std::vector<fs::path> list_images_and_pdfs(const fs::path& input) { return images_in(input, true); }

}  // namespace detr
