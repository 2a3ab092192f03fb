// The folder of a review, which docs/review.md lays out.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "tables/review/marked_page.h"

namespace detr {

using MarkedPages = std::map<int, std::shared_ptr<const MarkedPage>>;  // by number; an image is page 1

// What the folder holds of one document. Safe to use from several threads.
class DocumentRecord {
 public:
  DocumentRecord(fs::path folder, std::string name, fs::path source);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const fs::path& source() const { return source_; }
  [[nodiscard]] fs::path file_of(int page) const;

  // Also mends the data set, if a kill came between a correction and that.
  MarkedPages restore();

  // It is on the disk when this returns. Without `marked`, the page's corrections are removed.
  void save(int page, const MarkedPage* marked);

 private:
  void note_truth(int page, const MarkedPage* marked);
  void write_data_set() const;

  fs::path folder_, source_;
  std::string name_;
  bool is_pdf_;
  std::mutex mutex_;
  std::map<int, std::string> truth_;  // each reviewed page's tables, as JSON without the list's brackets
};

class ReviewFolder {
 public:
  // Throws if it cannot be written, or another review has it.
  explicit ReviewFolder(fs::path folder);
  ~ReviewFolder();
  ReviewFolder(const ReviewFolder&) = delete;
  ReviewFolder& operator=(const ReviewFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return folder_; }

  // A document is known by its bytes, so its corrections are found after a move, and never go to another.
  std::unique_ptr<DocumentRecord> record_of(const fs::path& source);

 private:
  struct Known {
    std::string name, hash;
  };

  [[nodiscard]] std::string unused_name(const fs::path& source) const;

  fs::path folder_;
  int lock_ = -1;
  std::multimap<std::string, Known> unclaimed_;  // by the document's size
  std::set<std::string> taken_;                  // in lower case, since some file systems ignore it
};

}  // namespace detr
