#include "base/messages.h"
#include "data/images/image.h"

namespace detr {

std::vector<fs::path> list_images(const std::vector<fs::path>& inputs) {
  std::vector<fs::path> images;
  for (const fs::path& input : inputs) {
    if (extension_of(input) == ".pdf") {
      throw InputError(
          "{}: expected an image.\nMake one of each page with `pdftoppm -png`, and the words with `pdftotext -bbox`.",
          input.string());
    }
    const size_t before = images.size();
    for (const fs::path& file : is_folder(input) ? list_folder(input) : std::vector{input}) {
      if (file == input || (is_image_name(file) && !is_drawing(file))) images.push_back(file);
    }
    if (images.size() == before) {
      throw InputError("{}: there are no JPEG, PNG, TIFF, WebP or BMP images directly in this folder.", input.string());
    }
  }
  return images;
}

}  // namespace detr
