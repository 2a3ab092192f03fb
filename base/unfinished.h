// Results of several files. While one is partly written its folder holds "detr-unfinished", and readers refuse it.
#pragma once

#include <functional>

#include "base/files.h"

namespace detr {

bool has_unfinished_mark(const fs::path& folder);

// Throws if the file or folder is part of an unfinished result.
void require_finished(const fs::path& path);

// A result that has a folder to itself. The mark lists its files, so that the next run removes those and no others.
class NewFolder {
 public:
  // Throws unless the folder is new or empty, or holds only what a run that has ended left unfinished.
  explicit NewFolder(fs::path folder);
  ~NewFolder();
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return folder_; }

  // Call it before writing the file, from any thread. `name` counts from the folder.
  fs::path claim(const fs::path& name) const;  // NOLINT(modernize-use-nodiscard): a file may be written by others

  void write(const fs::path& name, std::string_view bytes) const { write_file(claim(name), bytes); }
  void finish() const;

 private:
  void start() const;

  fs::path folder_;
  int lock_;
};

// For a few files in a folder that may hold others. `write` fills an empty folder, whose files then take the place of
// their namesakes. Old and new ones are never there together.
void replace_files(const fs::path& folder, const std::function<void(const fs::path&)>& write);

}  // namespace detr
