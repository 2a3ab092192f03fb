#include "data/words/words.h"

#include <cmath>
#include <mutex>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/annotations/json_file.h"
#include "data/data.h"
#include "data/limits.h"
#include "data/words/placing.h"

namespace detr {
namespace {

void require_file(const fs::path& file) {
  if (!is_file(file))
    throw InputError("{}: there is no such words file.\nAdd it, or leave --words out.", file.string());
}

std::vector<Word> words_in_json(const JsonFile& json) {
  simdjson::dom::array items;
  if ((json.root().is_array() ? json.root().get(items) : json.root()["words"].get(items)) != simdjson::SUCCESS) {
    throw InputError("{}: expected a list of words, each with \"bbox\" and \"text\".", json.name());
  }
  constexpr std::string_view kCorners = "four numbers [x0, y0, x1, y1], with the top left corner first";
  std::vector<Word> words;
  for (const simdjson::dom::element item : items) {
    const JsonEntry entry(json, "words", words.size(), item);
    const auto [x0, y0, x1, y1] = entry.box("bbox", kCorners);
    if (x1 < x0 || y1 < y0 || !std::isfinite((x1 - x0) * (y1 - y0))) entry.refuse("bbox", kCorners);
    words.push_back({{x0, y0, x1 - x0, y1 - y0}, entry.text("text")});
    const auto number = [&](std::string_view key) { return entry.has(key) ? entry.number(key) : 0; };
    if (entry.has("span_num")) words.back().order = {{number("block_num"), number("line_num"), number("span_num")}};
  }
  return words;
}

std::vector<WordsPage> parse_pages(const std::string& text, const std::string& name) {
  const std::string_view start = trimmed(text);
  if (start.starts_with('[') || start.starts_with('{')) return {{.words = words_in_json({name, text})}};
  if (is_words_tsv(start)) return read_words_tsv(as_utf8(text.substr(text.find_first_not_of(" \r\n"))), name);
  std::vector<WordsPage> pages = start.starts_with('<') ? read_word_markup(text, name) : std::vector<WordsPage>();
  if (!pages.empty()) return pages;
  throw InputError(
      "{}: expected words with their boxes, found \"{}\".\nGive JSON, or the output of `tesseract IMAGE NAME tsv` or "
      "`hocr`, or of `pdftotext -bbox`.",
      name, excerpt(single_spaced(start.substr(0, 100))));
}

// Each page's image asks for a document's words anew, so the last file of several pages is kept.
std::shared_ptr<const std::vector<WordsPage>> read_pages(const fs::path& file) {
  static std::mutex mutex;
  static std::tuple<fs::path, uintmax_t, fs::file_time_type> kept_state;
  static std::shared_ptr<const std::vector<WordsPage>> kept;
  require_file(file);
  const std::tuple state(fs::absolute(file), fs::file_size(file), fs::last_write_time(file));
  if (const std::scoped_lock lock(mutex); state == kept_state) return kept;
  std::string text = read_text(file, kLargestWordsFile);
  if (trimmed(text).starts_with('<')) text = read_markup(file, kLargestWordsFile);
  auto pages = std::make_shared<const std::vector<WordsPage>>(parse_pages(text, file.string()));
  if (const std::scoped_lock lock(mutex); pages->size() > 1) std::tie(kept_state, kept) = std::tie(state, pages);
  return pages;
}

}  // namespace

std::vector<Word> read_words(const fs::path& file) {
  require_file(file);
  return words_in_json(JsonFile(file, kLargestWordsFile));
}

void write_words(const fs::path& file, const std::vector<Word>& words) {
  std::string text = "[";
  for (const auto& [box, letters, order, confidence] : words) {
    text += fmt::format(R"({}{{"bbox": [{:.2f}, {:.2f}, {:.2f}, {:.2f}], "text": {})", text.size() > 1 ? ",\n" : "",
                        box.x, box.y, box.x + box.w, box.y + box.h, json_string(letters));
    if (order) {
      text += fmt::format(R"(, "flags": 0, "block_num": {}, "line_num": {}, "span_num": {})", (*order)[0], (*order)[1],
                          (*order)[2]);
    }
    text += '}';
  }
  write_file(file, text + "]\n");
}

std::vector<Word> parse_words(std::string_view text, int width, int height) {
  const char* name = "the words in memory";
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::vector<WordsPage> pages = parse_pages(std::string(text), name);
  if (pages.size() > 1) throw InputError("{}: expected one page, found {}.", name, pages.size());
  return place_words(pages, "the image", {width, height}, {name});
}

std::vector<Word> read_words_for(const fs::path& image, int width, int height, const WordsRequest& request) {
  return place_words(*read_pages(request.file), image, {width, height}, request);
}

size_t count_word_pages(const fs::path& file) { return read_pages(file)->size(); }

bool is_extracted_tables(const fs::path& file) {
  if (extension_of(file) == ".xlsx") return is_file(file) && read_bytes(file).ends_with(kWorkbookMark);
  const std::string start = is_file(file) ? read_start(file, 128) : "";
  return (start.starts_with("<!DOCTYPE html>") && start.find("<title>Tables</title>") != std::string::npos) ||
         (start.starts_with(R"({"format_version":)") && start.find(R"(,"tables":[)") != std::string::npos);
}

fs::path find_words_file(const fs::path& image, const fs::path& given) {
  if (!given.empty() && !is_folder(given)) return given;
  fs::path usual = words_file_of(image, given);
  for (const char* ending : {".tsv", ".hocr", ".html", ".json"}) {
    fs::path other = (given.empty() ? image.parent_path() : given) / (image.stem().string() + ending);
    if (!is_file(usual) && is_file(other) && !is_extracted_tables(other)) return other;
  }
  return usual;
}

fs::path words_file_of(const fs::path& image, const fs::path& folder) {
  const std::string name = image.stem().string() + "_words.json";
  if (!folder.empty()) return folder / name;
  const fs::path beside = image.parent_path();
  for (const fs::path& file : {beside / "words" / name, beside / name}) {
    if (is_file(file)) return file;
  }
  return (beside / ".." / "words" / name).lexically_normal();
}

}  // namespace detr
