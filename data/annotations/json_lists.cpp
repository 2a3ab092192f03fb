#include "data/annotations/json_lists.h"

#include <fstream>

#include "base/messages.h"
#include "base/text.h"

namespace detr {

// Follows strings and nesting, and leaves all else to the parser.
class JsonLists::Cutter {
 public:
  explicit Cutter(size_t batch_bytes) : batch_bytes_(batch_bytes) {}

  void take(char byte) {
    ++place_;
    if (in_string_) {
      in_string_ = escaped_ || byte != '"';
      escaped_ = !escaped_ && byte == '\\';
    } else if (byte == '"') {
      in_string_ = true;
    } else if (byte == '{' || byte == '[') {
      if (++depth_ == 2 && byte == '[') begin_list();
    } else if (byte == '}' || byte == ']') {
      if (--depth_ == 1 && in_list_) end_batch(/*last=*/true);
    } else if (byte == ',' && depth_ == 2 && in_list_ && place_ - batch_from_ > batch_bytes_) {
      end_batch(/*last=*/false);
    }
    if (!in_list_) outline += byte;
  }

  std::string outline;
  std::map<std::string, std::vector<Batch>, std::less<>> batches;

 private:
  void begin_list() {
    const std::string_view before = std::string_view(outline).substr(0, outline.rfind('"'));
    key_ = before.substr(before.rfind('"') + 1);
    outline += '[';
    in_list_ = true;
    batch_from_ = place_;
  }

  void end_batch(bool last) {
    batches[key_].push_back({std::exchange(batch_from_, place_), place_ - 1});
    in_list_ = !last;
  }

  size_t batch_bytes_, place_ = 0, batch_from_ = 0;
  int64_t depth_ = 0;
  bool in_string_ = false, escaped_ = false, in_list_ = false;
  std::string key_;
};

JsonLists::JsonLists(const fs::path& path, size_t batch_bytes) : path_(path) {
  constexpr size_t kFewestBatches = 64;
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const size_t size = is_file(path) ? fs::file_size(path) : 0;
  const std::string start = size > kFewestBatches * batch_bytes && size <= kLargestFile ? read_start(path, 64) : "";
  const size_t mark = start.starts_with(kMark) ? kMark.size() : 0;
  if (!trimmed(std::string_view(start).substr(mark)).starts_with('{') || start.find('\0') != std::string::npos) {
    outline_ = std::make_unique<JsonFile>(path);
    return;
  }
  Cutter cutter(batch_bytes);
  std::ifstream stream(path, std::ios::binary);
  for (std::string block(batch_bytes, 0); stream.read(block.data(), std::ssize(block)).gcount() > 0;) {
    for (const char byte : std::string_view(block).substr(0, stream.gcount())) cutter.take(byte);
  }
  batches_ = std::move(cutter.batches);
  outline_ = std::make_unique<JsonFile>(path.string(), cutter.outline.substr(mark));
}

bool JsonLists::for_each(std::string_view key, const std::function<void(size_t, simdjson::dom::element)>& visit) const {
  simdjson::dom::array items;
  if ((key.empty() ? outline_->root().get(items) : outline_->root()[key].get(items)) != simdjson::SUCCESS) return false;
  if (simdjson::dom::object fields; outline_->root().get(fields) == simdjson::SUCCESS) {
    int count = 0;
    for (const simdjson::dom::key_value_pair field : fields) count += field.key == key ? 1 : 0;
    if (count > 1)
      throw InputError("{}: expected one \"{}\", found {}.\nJoin them into one list.", path_.string(), key, count);
  }
  size_t index = 0;
  for (const simdjson::dom::element item : items) visit(index++, item);
  const auto batches = batches_.find(key);
  if (batches == batches_.end()) return true;

  std::ifstream stream(path_, std::ios::binary);
  std::string text;
  JsonFile batch;
  for (const auto [from, to] : batches->second) {
    const size_t length = to - from + 2;
    text.assign(length + simdjson::SIMDJSON_PADDING, ']').front() = '[';
    stream.seekg(static_cast<std::streamoff>(from)).read(&text[1], static_cast<std::streamsize>(to - from));
    if (!batch.parse_padded({text.data(), length}) || batch.root().get(items) != simdjson::SUCCESS) {
      throw InputError(
          "{}: from {}[{}] on, which is at byte {}, at line and column {}.\nFix the file or save it again.",
          path_.string(), key, index, from, json_syntax_fault({text.data(), length}));
    }
    for (const simdjson::dom::element item : items) visit(index++, item);
  }
  return true;
}

}  // namespace detr
