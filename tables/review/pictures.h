// Reviewed pages as data for the models that read pictures: the page for the finder, and a crop of each table.
#pragma once

#include "tables/page/pages.h"
#include "tables/review/marked_page.h"

namespace detr {

class TrainingPictures {
 public:
  // `stem` begins the names of one page's files.
  TrainingPictures(const fs::path& review_folder, std::string stem);

  // Whether they were written after that file.
  [[nodiscard]] bool are_newer_than(const fs::path& file) const;
  [[nodiscard]] bool exist() const { return is_file(page_file(".xml")); }

  void write(const Page& page, const MarkedPage& marked) const;
  void remove() const;

 private:
  [[nodiscard]] fs::path page_file(const char* ending) const;
  [[nodiscard]] fs::path table_file(int table, const char* ending) const;

  fs::path folder_;
  std::string stem_;
};

}  // namespace detr
