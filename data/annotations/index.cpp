#include "data/annotations/index.h"

#include <sys/stat.h>

#include <fstream>
#include <sstream>

#include "base/byte_writer.h"
#include "base/checksum.h"
#include "base/parallel.h"
#include "base/text.h"

namespace detr {
namespace {

// Raise it when the encoding, the readers or the checks change: an index of another version is made anew.
constexpr std::string_view kVersion = "detr index 5\n";

// Fewer are read and checked in a second or two.
constexpr size_t kFewestImages = 1000;

constexpr size_t kStatsPerTask = 1024;
constexpr auto kKeptFor = std::chrono::days(30);

fs::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair("DETR_CACHE", "."), {"XDG_CACHE_HOME", "detr-cpp"}, {"HOME", ".cache/detr-cpp"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != 0) return fs::path(value) / below / "index";
  }
  return {};
}

// The time of the last change, unlike that of the last write, cannot be set back.
uint64_t state_of(const std::string& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return fnv1a(file);
  return fnv1a(file + bytes_of(status.st_size) + bytes_of(status.st_mtim) + bytes_of(status.st_ctim));
}

template <typename FileAt>
uint64_t state_of_all(size_t count, int threads, const FileAt& file_at) {
  std::atomic<uint64_t> total{0};
  parallel_each((count + kStatsPerTask - 1) / kStatsPerTask, threads, [&](size_t task) {
    uint64_t sum = 0;
    for (size_t i = task * kStatsPerTask; i < std::min(count, (task + 1) * kStatsPerTask); ++i) {
      sum += state_of(file_at(i));
    }
    total += sum;
  });
  return total;
}

void remove_old_files(const fs::path& folder) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.last_write_time(error) < fs::file_time_type::clock::now() - kKeptFor) fs::remove(entry, error);
  }
}

// Whether a stream ends in the CRC of all before. The CRC of such a whole is always the same.
bool is_intact(std::istream& stream) {
  constexpr uint32_t kResidue = 0x48674BC7;
  std::vector<char> block(1U << 16U);
  uint32_t crc = 0;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
    crc = crc32c({block.data(), static_cast<size_t>(stream.gcount())}, crc);
  }
  stream.clear();
  return crc == kResidue;
}

// Takes as many bytes off the stream as `expected` has.
bool continues_with(std::istream& stream, std::string_view expected) {
  std::string found(expected.size(), '\0');
  return stream.read(found.data(), std::ssize(found)) && found == expected;
}

}  // namespace

DatasetIndex::DatasetIndex(const fs::path& path, const Layout& layout, std::string_view manner, int threads)
    : file_(cache_folder()), threads_(threads), layout_state_(state_of(layout.names_file)) {
  // Samples hold paths as they were given, so the same folder by another path has another index.
  const uint64_t key = fnv1a(fmt::format("{}\n{}\n{}", fs::absolute(path).string(), path.string(), manner));
  if (!file_.empty()) file_ /= fmt::format("{:016x}.index", key);
  for (const Part& part : layout.parts) {
    uint64_t state = state_of_all(part.files.size(), threads, [&](size_t i) { return part.files[i].string(); });
    for (const std::string& picture : part.pictures) state += fnv1a(picture);
    // An image that is added to its folder may be the one that an annotation now means.
    for (const fs::path& folder : part.images.folders) {
      if (folder.filename() == "images" || folder.filename() == "JPEGImages") state += state_of(folder);
    }
    layout_state_ = fnv1a(bytes_of(layout_state_) + bytes_of(part.split) + bytes_of(state));
  }
}

std::string DatasetIndex::stamp(const Dataset& dataset) const {
  return bytes_of(state_of_all(dataset.samples.size(), threads_, [&](size_t i) { return dataset.samples[i].path; }));
}

// The file is the version, the layout's state, the data set, its images' state, and a checksum of all that.
std::optional<IndexedDataset> DatasetIndex::read() const {
  const std::string head = std::string(kVersion) + bytes_of(layout_state_);
  if (!is_file(file_)) return {};
  std::ifstream stream(file_, std::ios::binary);
  if (!continues_with(stream, head) || !is_intact(stream.seekg(0))) return {};
  IndexedDataset indexed = decode_index(stream.seekg(std::ssize(head)));
  if (!continues_with(stream, stamp(indexed.dataset))) return {};
  std::error_code ignored;
  fs::last_write_time(file_, fs::file_time_type::clock::now(), ignored);
  return indexed;
}

void DatasetIndex::write(const IndexedDataset& indexed) const try {
  if (file_.empty() || indexed.dataset.samples.size() < kFewestImages) return;
  remove_old_files(file_.parent_path());
  std::ostringstream stream;
  encode_index(indexed, stream << kVersion << bytes_of(layout_state_));
  stream << stamp(indexed.dataset);
  stream << bytes_of(crc32c(stream.view()));
  write_file(file_, stream.view());
} catch (const InputError& error) {
  note("The data set's index is not kept, so the next start will be as slow: {}", error.what());
}

}  // namespace detr
