#include "tools/output_names.h"

#include <unistd.h>

#include "data/data.h"

namespace detr::cli {
namespace {

// Images, words and labels have these endings too.
bool is_not_ours(const fs::path& file) {
  if (!is_existing_file(file) || fs::is_empty(file)) return false;
  if (file.extension() == ".png") return !is_drawing(file);
  return (file.extension() == ".html" || file.extension() == ".json" || file.extension() == ".xlsx") &&
         !is_extracted_tables(file);
}

}  // namespace

OutputNames::OutputNames(fs::path folder, const std::vector<fs::path>& inputs) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw Error(fmt::format("{}: cannot make the folder: {}.", folder_.string(), error.message()));
  if (access(folder_.c_str(), W_OK | X_OK) != 0) {
    throw Error(fmt::format("{}: cannot write in the folder: {}.\nCheck its permissions, or choose another.",
                            folder_.string(), std::generic_category().message(errno)));
  }
  for (const fs::path& input : inputs) taken_.insert(fs::weakly_canonical(fs::absolute(input), error));
}

fs::path OutputNames::next(const fs::path& image, const std::string& ending) {
  if (folder_.empty()) return {};
  const std::string stem = image.stem().string();
  for (int& number = numbers_[stem + ending];;) {
    fs::path name = folder_ / (++number == 1 ? stem + ending : fmt::format("{}-{}{}", stem, number, ending));
    std::error_code unreachable;  // writing it will say why
    const fs::path key = fs::weakly_canonical(fs::absolute(name), unreachable);
    if (unreachable || (taken_.insert(key).second && !is_not_ours(name))) return name;
  }
}

std::vector<fs::path> name_drawings(const fs::path& folder, const std::vector<fs::path>& images) {
  OutputNames names(folder, images);
  std::vector<fs::path> drawings;
  drawings.reserve(images.size());
  for (const fs::path& image : images) drawings.push_back(names.next(image, ".png"));
  return drawings;
}

}  // namespace detr::cli
