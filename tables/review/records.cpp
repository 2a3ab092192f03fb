#include "tables/review/records.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/unicode.h"
#include "tables/page/pages.h"

namespace detr {
namespace {

constexpr int kRecordVersion = 1;
constexpr int kTruthVersion = 1;
constexpr const char* kCorrectionsFolder = "corrections";
constexpr const char* kSourceFile = "source.json";

std::string size_of_file(const fs::path& file) { return std::to_string(fs::file_size(file)); }
std::string hash_of_file(const fs::path& file) { return fmt::format("{:016x}", fnv1a(read_bytes(file))); }

std::vector<fs::path> entries_if_any(const fs::path& folder) {
  return is_folder(folder) ? list_folder(folder) : std::vector<fs::path>();
}

}  // namespace

DocumentRecord::DocumentRecord(fs::path folder, std::string name, fs::path source)
    : folder_(std::move(folder)), source_(std::move(source)), name_(std::move(name)), is_pdf_(is_pdf_file(source_)) {}

fs::path DocumentRecord::file_of(int page) const {
  return folder_ / kCorrectionsFolder / name_ / fmt::format("{}.json", page);
}

MarkedPages DocumentRecord::restore() {
  const std::scoped_lock lock(mutex_);
  const fs::path own = folder_ / kCorrectionsFolder / name_;
  if (!is_folder(own)) return {};
  remove_partial_files(own);
  MarkedPages pages;
  for (const fs::path& file : list_folder(own)) {
    const int page = static_cast<int>(std::clamp(parse_number(file.stem().string()).value_or(0), 0.0, 1e9));
    if (file != file_of(page)) continue;
    pages[page] = std::make_shared<MarkedPage>(read_marked_page(file));
    note_truth(page, pages[page].get());
  }
  write_data_set();
  return pages;
}

void DocumentRecord::save(int page, const MarkedPage* marked) {
  const std::scoped_lock lock(mutex_);
  if (const fs::path file = folder_ / kCorrectionsFolder / name_ / kSourceFile; !is_file(file)) {
    const Json identity = {
        {"format_version", kRecordVersion}, {"bytes", size_of_file(source_)}, {"fnv1a", hash_of_file(source_)}};
    write_file(file, json_text(identity), /*durable=*/true);
  }
  marked != nullptr ? write_file(file_of(page), stored_text(*marked), /*durable=*/true) : remove_file(file_of(page));
  note_truth(page, marked);
  write_data_set();
}

void DocumentRecord::note_truth(int page, const MarkedPage* marked) {
  truth_.erase(page);
  if (!is_pdf_ || marked == nullptr || !marked->reviewed) return;
  TableDocument document(TableFormat::kJson);
  document.add({});  // its opening
  truth_[page] = document.add(marked->extracted("pdf/" + name_ + ".pdf", page));
}

// The truth comes last and goes first, so that it is never there without its PDF.
void DocumentRecord::write_data_set() const {
  if (!is_pdf_) return;
  const fs::path copy = folder_ / "pdf" / (name_ + ".pdf");
  const fs::path truth = folder_ / "truth" / (name_ + ".json");
  if (truth_.empty()) {
    remove_file(truth);
    if (real_path(copy) != real_path(source_)) remove_file(copy);
    return;
  }
  if (!is_file(copy)) write_file(copy, read_bytes(source_));
  std::vector<int> pages;
  std::vector<std::string_view> tables;
  for (const auto& [page, entries] : truth_) {
    pages.push_back(page);
    if (!entries.empty()) tables.emplace_back(entries);
  }
  write_file(truth, fmt::format("{{\"format_version\":{},\"pages\":[{}],\"tables\":[\n{}\n]}}\n", kTruthVersion,
                                fmt::join(pages, ","), fmt::join(tables, ",\n")));
}

ReviewFolder::ReviewFolder(fs::path folder) : folder_(std::move(folder)) {
  require_writable(folder_);
  for (const char* part : {"pdf", "truth"}) {
    for (const fs::path& file : entries_if_any(folder_ / part)) taken_.insert(lower_case(file.stem().string()));
  }
  for (const fs::path& record : entries_if_any(folder_ / kCorrectionsFolder)) {
    taken_.insert(lower_case(record.filename().string()));
    if (!is_file(record / kSourceFile)) continue;
    const Settings identity(read_json_object(record / kSourceFile), (record / kSourceFile).string());
    if (identity.value("format_version") != kRecordVersion) identity.refuse("format_version", "1 for this release");
    unclaimed_.emplace(identity.text("bytes"), Known{record.filename().string(), identity.text("fnv1a")});
  }
  lock_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError("{}: another review is using this folder.\nEnd that one, or give another --out.",
                     folder_.string());
  }
}

ReviewFolder::~ReviewFolder() { close(lock_); }

std::string ReviewFolder::unused_name(const fs::path& source) const {
  constexpr size_t kMostLetters = 50;  // of up to four bytes, in a name of at most 255
  std::string stem = single_spaced(utf8_of(code_points(as_utf8(source.stem().string())).substr(0, kMostLetters)));
  if (stem.empty() || stem.starts_with('.')) stem.insert(0, "document");  // a hidden file would be passed over
  std::string name = stem;
  for (int number = 2; taken_.contains(lower_case(name)); ++number) name = fmt::format("{}-{}", stem, number);
  return name;
}

std::unique_ptr<DocumentRecord> ReviewFolder::record_of(const fs::path& source) {
  const auto [first, end] = unclaimed_.equal_range(size_of_file(source));
  const std::string hash = first == end ? "" : hash_of_file(source);
  const auto known = std::find_if(first, end, [&](const auto& entry) { return entry.second.hash == hash; });
  const std::string name = known == end ? unused_name(source) : known->second.name;
  if (known != end) unclaimed_.erase(known);
  taken_.insert(lower_case(name));
  return std::make_unique<DocumentRecord>(folder_, name, source);
}

}  // namespace detr
