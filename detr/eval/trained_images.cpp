#include "detr/eval/trained_images.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <unordered_map>

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "base/checksum.h"
#include "base/files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "data/data.h"
#include "detr/process.h"
#include "tables/extract/labelled_pages.h"

namespace detr {
namespace {

constexpr std::string_view kTrainedOnName = "detr trained_on ";
constexpr std::string_view kTrainedOnVersion = "1";

// Among a million images, one in a hundred million others is then mistaken for one of them.
constexpr uint64_t kKeyBits = 48;
constexpr uint64_t kNoKey = 0;

uint64_t key_of_bytes(std::string_view bytes) {
  return (fnv1a(bytes) * 0x9E3779B97F4A7C15U) >> (64 - kKeyBits);  // FNV's last bytes hardly reach its high bits
}

// A compressed file is told by its size, middle and end, so that a large data set need not be read whole.
std::string telling_bytes(const fs::path& file) {
  constexpr int64_t kPiece = 1024;
  const std::string extension = extension_of(file);
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  const int64_t size = stream.tellg();
  if (size <= 4 * kPiece || (extension != ".jpg" && extension != ".jpeg" && extension != ".png"))
    return read_bytes(file);
  std::string pieces(2 * kPiece, '\0');
  stream.seekg(size / 2).read(pieces.data(), kPiece).seekg(size - kPiece).read(&pieces[kPiece], kPiece);
  return bytes_of(size) + pieces;
}

uint64_t key_of_content(const Sample& sample) try {
  if (!sample.source) return key_of_bytes(telling_bytes(sample.path));
  if (const auto* page = dynamic_cast<const LabelledPage*>(sample.source.get())) {
    std::string boxes;
    for (const PagePhrase& phrase : page->phrases) boxes += bytes_of(phrase.box) + bytes_of(phrase.tokens);
    return key_of_bytes(boxes);
  }
  const cv::Mat pixels = read_image(sample).clone();
  return key_of_bytes({pixels.ptr<char>(), pixels.total() * pixels.elemSize()});
} catch (const Error&) {
  return kNoKey;  // whoever needs its pixels will say so
}

uint64_t key_of_boxes(const Sample& sample) {
  // Away from the halves and tenths that labels often have, which another format would round the other way.
  const auto whole = [](double pixels) { return static_cast<int64_t>(std::floor(pixels + 0.4567)); };
  uint64_t sum = key_of_bytes(bytes_of(std::array{sample.width, sample.height}));
  for (const Object& object : sample.objects) {
    const auto& [x, y, w, h] = object.box;
    sum += key_of_bytes(bytes_of(std::array{whole(x), whole(y), whole(w), whole(h)}));
  }
  return sum;
}

// This one outlasts saving the image anew. A name alone would not do: many data sets have a 0001.jpg.
uint64_t key_of_name_and_boxes(const Sample& sample) {
  return key_of_bytes(bytes_of(key_of_boxes(sample)) + fs::path(sample.name).stem().string());
}

std::vector<uint64_t> keys_of_contents(std::span<const Sample> samples) {
  std::vector<uint64_t> keys(samples.size());
  parallel_each(samples.size(), thread_count(), [&](size_t i) { keys[i] = key_of_content(samples[i]); });
  return keys;
}

uint64_t take_varint(ByteReader& reader) {
  uint64_t number = 0;
  for (uint64_t shift = 0; shift < kKeyBits; shift += 7) {
    const uint64_t byte = reader.number<uint8_t>();
    number |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return number;
  }
  reader.refuse("expected a number of at most 48 bits");
}

}  // namespace

void TrainedImages::add_encoded(std::string_view bytes, const std::string& source) {
  if (bytes.empty()) return;
  ByteReader reader(bytes, source);
  if (reader.take(kTrainedOnName.size()) != kTrainedOnName) reader.refuse("expected a list of training images");
  if (const std::string_view version = reader.line(); version != kTrainedOnVersion) {
    throw InputError("{}: it has format {}, and this program knows up to {}.\nUse a newer release.", source,
                     excerpt(version), kTrainedOnVersion);
  }
  uint64_t key = 0;
  for (uint64_t left = take_varint(reader); left > 0; --left) {
    key += take_varint(reader);
    keys_.push_back(key);
  }
  if (reader.number<uint32_t>() != crc32c(bytes.substr(0, bytes.size() - sizeof(uint32_t))))
    reader.refuse("the checksum does not match");
  sort();
}

void TrainedImages::add(std::span<const Sample> samples) {
  std::ranges::remove_copy(keys_of_contents(samples), std::back_inserter(keys_), kNoKey);
  std::unordered_map<uint64_t, int> uses;
  for (const Sample& sample : samples) ++uses[key_of_boxes(sample)];
  for (const Sample& sample : samples) {
    // Boxes that several images share, such as one round the whole, tell none apart.
    if (!sample.objects.empty() && uses[key_of_boxes(sample)] == 1) keys_.push_back(key_of_name_and_boxes(sample));
  }
  sort();
}

void TrainedImages::sort() {
  std::ranges::sort(keys_);
  keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
}

std::string TrainedImages::encoded() const {
  std::string bytes = fmt::format("{}{}\n", kTrainedOnName, kTrainedOnVersion);
  append_varint(bytes, keys_.size());
  uint64_t before = 0;
  for (const uint64_t key : keys_) append_varint(bytes, key - std::exchange(before, key));
  return bytes + bytes_of(crc32c(bytes));
}

std::vector<Sample> TrainedImages::others_of(const std::vector<Sample>& samples) const {
  if (keys_.empty()) return samples;
  const auto is_known = [&](uint64_t key) { return std::ranges::binary_search(keys_, key); };
  const std::vector<uint64_t> contents = keys_of_contents(samples);
  std::vector<Sample> others;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (!is_known(contents[i]) && !is_known(key_of_name_and_boxes(samples[i]))) others.push_back(samples[i]);
  }
  return others;
}

}  // namespace detr
