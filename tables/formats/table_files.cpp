#include "tables/table_files.h"

#include <fstream>
#include <iomanip>
#include <ranges>
#include <sstream>

#include "base/messages.h"
#include "base/paths.h"
#include "base/text.h"

namespace detr {
namespace {

constexpr std::array kTableEndings = {".html", ".csv", ".md", ".json", ".xlsx"};  // by TableFormat
constexpr std::string_view kDoneLineStart = "1 ";                                 // its version

uint64_t with_file(uint64_t hash, const fs::path& file, uint64_t checksum) {
  return fnv1a(fmt::format("{} {} {}", hash, checksum, file.filename().string()));
}

}  // namespace

// What was ever written into one folder. Lines are only added, so that several processes may share it.
class TableFiles::Record {
 public:
  struct Entry {
    std::string file, source;  // paths would take several times the memory
    uint64_t checksum = 0;
    bool whole = false;

    bool operator==(const Entry&) const = default;
  };

  explicit Record(fs::path folder) : folder_(std::move(folder)) {
    const std::string text = is_file(folder_ / kName) ? read_bytes(folder_ / kName) : "";
    for (const std::string_view line : lines_of(text)) {
      std::istringstream fields{std::string(line)};
      Entry entry;
      int version = 0;
      if (fields >> version >> std::quoted(entry.file) >> std::quoted(entry.source) >> entry.whole >> entry.checksum &&
          version == kVersion) {
        remember({folder_ / fs::path(entry.file).filename(), real_path(folder_ / entry.source), entry.checksum,
                  entry.whole});
      }
    }
  }

  // The latest entry that the file, as it is now, answers to.
  [[nodiscard]] const Entry* entry_of(const fs::path& file) const {
    const auto known = by_file_.find(file);
    if (known == by_file_.end() || !is_file(file)) return nullptr;
    const auto latest_first = known->second | std::views::reverse;
    const auto entry = std::ranges::find(latest_first, fnv1a(read_bytes(file)), &Entry::checksum);
    return entry == latest_first.end() ? nullptr : &*entry;
  }

  // Those that are still as they were written.
  [[nodiscard]] std::vector<Entry> written_from(const fs::path& source, std::string_view ending) {
    std::vector<Entry> entries;
    for (const fs::path file : by_source_[source]) {
      const Entry* entry = file.extension() == ending ? entry_of(file) : nullptr;
      if (entry != nullptr && entry->source == source.native()) entries.push_back(*entry);
    }
    return entries;
  }

  // Before the file is written, so that a kill leaves none that is unknown.
  void add(const Entry& entry) {
    if (const Entry* present = entry_of(entry.file); present != nullptr && *present == entry) return;
    std::ostringstream line;
    line << '\n'  // in case the last line was cut off
         << kVersion << ' ' << fs::path(entry.file).filename() << ' ' << path_from(folder_, entry.source) << ' '
         << entry.whole << ' ' << entry.checksum;
    make_folder(folder_);
    append_bytes(folder_ / kName, line.str());
    remember(entry);
  }

 private:
  static constexpr const char* kName = ".detr-written";
  static constexpr int kVersion = 1;

  void remember(const Entry& entry) {
    by_file_[entry.file].push_back(entry);
    by_source_[entry.source].insert(entry.file);
  }

  fs::path folder_;
  std::map<std::string, std::vector<Entry>> by_file_;
  std::map<std::string, std::set<std::string>> by_source_;
};

TableFiles::TableFiles(const fs::path& folder, const std::vector<fs::path>& inputs,
                       const std::vector<fs::path>& files_read, TableFormat format, bool overwrite)
    : names_(folder, inputs, files_read), format_(format), overwrite_(overwrite), done_list_(folder / ".detr-done") {
  for (const fs::path& file : files_read) sources_.insert(real_path(file));
  std::ifstream list(done_list_);
  for (std::string line; std::getline(list, line);) {
    uint64_t hash = 0;
    if (line.starts_with(kDoneLineStart) && std::istringstream(line.substr(kDoneLineStart.size())) >> hash)
      done_.insert(hash);
  }
}

TableFiles::Record& TableFiles::record_for(const fs::path& source) {
  const fs::path folder = names_.folder_for(source);
  if (!records_.contains(folder)) records_[folder] = std::make_shared<Record>(folder);
  return *records_[folder];
}

std::optional<std::vector<fs::path>> TableFiles::already_written(const fs::path& source, std::string_view recipe) {
  const std::string ending = kTableEndings.at(static_cast<size_t>(format_));
  // Some formats name the source as it was given.
  uint64_t hash = recipes_[source] = fnv1a(fmt::format("{}\n{}\n{}", source.string(), ending, recipe));
  std::vector<Record::Entry> entries = record_for(source).written_from(real_path(source), ending);
  std::ranges::stable_sort(entries, {}, [](const Record::Entry& entry) { return entry.file.size(); });  // 9 before 10
  for (const Record::Entry& entry : entries) hash = with_file(hash, entry.file, entry.checksum);
  const auto is_taken = [&](const Record::Entry& entry) { return names_.is_taken(entry.file); };
  if (!done_.contains(hash) || std::ranges::any_of(entries, is_taken)) return std::nullopt;
  std::vector<fs::path> files;
  files.reserve(entries.size());
  for (const Record::Entry& entry : entries)
    files.push_back(names_.next(source, ending, [&](const fs::path& name) { return name == entry.file; }));
  return files;
}

void TableFiles::record_as_done(const fs::path& source, std::span<const fs::path> files,
                                std::span<const std::string> contents) {
  const auto recipe = recipes_.extract(source);
  if (!recipe) return;
  uint64_t hash = recipe.mapped();
  for (size_t i = 0; i < files.size(); ++i) hash = with_file(hash, files[i], fnv1a(contents[i]));
  if (done_.insert(hash).second) append_bytes(done_list_, fmt::format("\n{}{}", kDoneLineStart, hash));
}

std::vector<fs::path> TableFiles::write(const fs::path& source, std::span<const ExtractedTable> tables,
                                        Coverage coverage) {
  const std::string ending = kTableEndings.at(static_cast<size_t>(format_));
  const std::string origin = real_path(source);
  Record& record = record_for(source);
  const std::vector<Record::Entry> earlier = record.written_from(origin, ending);
  // A part of a result neither looks like the whole, nor takes its place.
  const bool apart = coverage == Coverage::kInterrupted ||
                     (coverage == Coverage::kPagesFailed && std::ranges::any_of(earlier, &Record::Entry::whole));
  const auto is_not_a_siblings = [&](const fs::path& file) {
    const Record::Entry* entry = record.entry_of(file);
    return entry == nullptr || entry->source == origin || !sources_.contains(entry->source);
  };

  std::vector<fs::path> files;
  std::vector<std::string> contents;
  const size_t in_a_file = format_ == TableFormat::kXlsx ? tables.size() : 1;
  for (size_t first = 0; first < tables.size(); first += in_a_file) {
    const fs::path& file =
        files.emplace_back(names_.next(source, apart ? "-unfinished" + ending : ending, is_not_a_siblings));
    contents.push_back(format_tables(tables.subspan(first, in_a_file), format_));
    if (overwrite_ || !is_file(file) || fs::is_empty(file) || read_bytes(file) == contents.back()) continue;
    const Record::Entry* entry = record.entry_of(file);
    if (entry != nullptr && entry->source == origin) continue;
    throw InputError(
        "{}: its tables are not written, since {} {}.\nChoose another --out, or add --overwrite to replace it.",
        source.string(), file.string(),
        entry != nullptr ? "has those of " + entry->source : "is someone's own, or has been changed");
  }
  // The first comes last, so that where it stands the others do too.
  for (size_t i = files.size(); i-- > 0;) {
    record.add({files[i], origin, fnv1a(contents[i]), coverage == Coverage::kWhole});
    write_file(files[i], contents[i]);
  }
  if (apart || (coverage != Coverage::kWhole && files.empty())) return files;
  for (const Record::Entry& entry : earlier) {
    if (!names_.is_taken(entry.file)) remove_file(entry.file);
  }
  if (coverage == Coverage::kWhole) record_as_done(source, files, contents);
  return files;
}

}  // namespace detr
