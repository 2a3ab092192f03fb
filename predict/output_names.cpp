#include "predict/output_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/paths.h"
#include "data/data.h"

namespace detr {

OutputNames::OutputNames(fs::path folder, const std::vector<fs::path>& inputs, const std::vector<fs::path>& files_read)
    : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  require_writable(folder_);
  std::ranges::copy_if(inputs, std::back_inserter(mirrored_), is_folder);
  for (const fs::path& file : files_read) taken_.insert(real_path(file));
}

fs::path OutputNames::folder_for(const fs::path& source) const {
  for (const fs::path& input : mirrored_) {
    const fs::path within = source.lexically_relative(input).parent_path();
    if (!within.empty() && std::ranges::count(within, "..") == 0) return folder_ / within;
  }
  return folder_;
}

bool OutputNames::is_taken(const fs::path& file) const { return taken_.contains(real_path(file)); }

fs::path OutputNames::next(const fs::path& source, const std::string& ending,
                           const std::function<bool(const fs::path&)>& suits) {
  if (folder_.empty()) return {};
  const std::string stem = folder_for(source) / source.stem();
  int& taken_up_to = all_taken_up_to_[stem + ending];
  for (int number = taken_up_to + 1;; ++number) {
    fs::path name = number == 1 ? stem + ending : fmt::format("{}-{}{}", stem, number, ending);
    if (is_taken(name)) {
      if (number == taken_up_to + 1) taken_up_to = number;
    } else if (suits(name)) {
      taken_.insert(real_path(name));
      return name;
    }
  }
}

fs::path OutputNames::next_drawing(const fs::path& source, const std::string& ending) {
  return next(source, ending, [&](const fs::path& name) {
    return !is_file(name) || fs::is_empty(name) || is_drawing_of(name, source);
  });
}

}  // namespace detr
