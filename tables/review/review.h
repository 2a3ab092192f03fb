// The pages of some documents while a person corrects their tables.
#pragma once

#include "base/settings.h"
#include "tables/extraction.h"
#include "tables/review/records.h"

namespace detr {

// Pages are counted from 0, through all the documents. Every method is safe to call from several threads, and those
// that need a page read it if no other has.
class Review {
 public:
  // A file that cannot be opened is reported and left out. Throws if all are.
  Review(const std::vector<fs::path>& inputs, const PageChoice& choice, Extraction extraction, Backend backend,
         const fs::path& folder);
  ~Review();

  [[nodiscard]] size_t pages() const { return pages_.size(); }

  // Ahead of its use.
  void read(size_t index);

  // Every page in brief, the most doubtful first.
  [[nodiscard]] Json overview() const;

  Json view(size_t index);
  [[nodiscard]] std::string jpeg(size_t index) const;

  // As apply_edit takes it, or "undo", "redo", "reset" or "mark". It must have the "revision" of the view that it was
  // made on. Returns the new view, once the change is on the disk.
  Json edit(size_t index, const Settings& change);

  struct Download {
    std::string stem, bytes;
  };

  // Of that page's document, or of all.
  Download tables(std::optional<size_t> index, TableFormat format);
  Download layout_template(size_t index);

  // Of the pages that have changed, and then been left alone for so long. It takes too long to be a part of each
  // change. For one thread at a time.
  void write_pictures(std::chrono::seconds pause);

 private:
  struct Entry;
  using State = std::shared_ptr<const MarkedPage>;

  void add_document(std::span<const InputPage> pages);
  [[nodiscard]] Entry& entry(size_t index) const;
  [[nodiscard]] Document open(const Entry& page) const;
  [[nodiscard]] PageResult extract_from(const Entry& page, const Extraction& extraction) const;
  void read_anew(Entry& page);
  State state_of(Entry& page);
  State changed(Entry& page, const Settings& change, int& table);
  void commit(Entry& page, State next);
  static Json view_of(const Entry& page);

  std::string password_;
  Extraction extraction_;
  Backend backend_;
  ReviewFolder folder_;
  std::vector<std::unique_ptr<DocumentRecord>> records_;
  std::vector<std::unique_ptr<Entry>> pages_;
  mutable std::mutex mutex_;                                            // over each page's summary, and the next member
  std::map<size_t, std::chrono::steady_clock::time_point> unpictured_;  // with their last change
};

}  // namespace detr
