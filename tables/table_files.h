// Public API: a folder of extracted tables, in which no one's work is lost. Link detr::tables.
#pragma once

#include "predict/output_names.h"
#include "tables/tables.h"

namespace detr {

// How much of a file was read.
enum class Coverage : uint8_t { kWhole, kPagesFailed, kInterrupted };

// Writes each input's tables into files that are named after it, and keeps a record of them in their folder. For one
// thread at a time.
class TableFiles {
 public:
  // The first three are as OutputNames takes them.
  TableFiles(const std::filesystem::path& folder, const std::vector<std::filesystem::path>& inputs,
             const std::vector<std::filesystem::path>& files_read, TableFormat format, bool overwrite = false);

  // `recipe` stands for all that the source's tables depend on, its content too. If they were written whole by that
  // recipe, and are unchanged, this gives their files, which may be none. Else a whole `write` of it records the
  // recipe.
  std::optional<std::vector<std::filesystem::path>> already_written(const std::filesystem::path& source,
                                                                    std::string_view recipe);

  // Takes the place of all that was written from that source before, and has not been changed since. If any other
  // file is in the way, it writes nothing and throws, unless it may overwrite.
  std::vector<std::filesystem::path> write(const std::filesystem::path& source, std::span<const ExtractedTable> tables,
                                           Coverage coverage = Coverage::kWhole);

 private:
  class Record;

  Record& record_for(const std::filesystem::path& source);
  void record_as_done(const std::filesystem::path& source, std::span<const std::filesystem::path> files,
                      std::span<const std::string> contents);

  OutputNames names_;
  TableFormat format_;
  bool overwrite_;
  std::set<std::string> sources_;
  std::filesystem::path done_list_;
  std::set<uint64_t> done_;                  // each a hash of a recipe, a source and the files that came of them
  std::map<std::string, uint64_t> recipes_;  // by source
  std::map<std::filesystem::path, std::shared_ptr<Record>> records_;  // by folder
};

}  // namespace detr
