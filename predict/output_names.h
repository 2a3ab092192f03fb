// Public API: names for the files that are made from inputs. Link detr::tables.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace detr {

// Names files in a folder after their sources, so that none replaces another, or a file that is being read.
class OutputNames {
 public:
  // Makes the folder, and throws unless it can be written. Without one, every name is empty. The subfolders of the
  // folders among `inputs` are mirrored.
  OutputNames(std::filesystem::path folder, const std::vector<std::filesystem::path>& inputs,
              const std::vector<std::filesystem::path>& files_read);

  // The first of STEM, STEM-2 and so on, with that ending, that is not taken and that `suits`.
  std::filesystem::path next(const std::filesystem::path& source, const std::string& ending,
                             const std::function<bool(const std::filesystem::path&)>& suits);

  // For write_drawing. Only an unchanged drawing of the same source gives up its name.
  std::filesystem::path next_drawing(const std::filesystem::path& source, const std::string& ending = ".png");

  [[nodiscard]] std::filesystem::path folder_for(const std::filesystem::path& source) const;
  [[nodiscard]] bool is_taken(const std::filesystem::path& file) const;

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> mirrored_;
  std::set<std::string> taken_;                 // paths would take several times the memory
  std::map<std::string, int> all_taken_up_to_;  // by the first name of the series
};

}  // namespace detr
