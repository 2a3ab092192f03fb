#include "data/words/words.h"

#include <cmath>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/annotations/json_file.h"
#include "data/data.h"
#include "data/limits.h"
#include "data/words/ocr_formats.h"

namespace detr {
namespace {

// Rendering rounds a page's size, and `pdftoppm` up.
constexpr double kShapeTolerance = 0.02;

void require_file(const fs::path& file) {
  if (!is_file(file))
    throw InputError("{}: there is no such words file.\nAdd it, or leave --words out.", file.string());
}

std::vector<WordsPage> read_pages(const fs::path& file) {
  require_file(file);
  const std::string text = read_text(file, kLargestWordsFile);
  const std::string_view start = trimmed(text);
  if (start.starts_with('[') || start.starts_with('{')) return {{.words = read_words(file)}};
  if (start.starts_with("level\t")) return read_tesseract_tsv(as_utf8(start), file.string());
  std::vector<WordsPage> pages =
      start.starts_with('<') ? read_word_markup(text, file.string()) : std::vector<WordsPage>();
  if (!pages.empty()) return pages;
  throw InputError(
      "{}: expected words with their boxes, found \"{}\".\nGive JSON, or the output of `tesseract IMAGE NAME tsv` or "
      "`hocr`, or of `pdftotext -bbox`.",
      file.string(), excerpt(single_spaced(start.substr(0, 100))));
}

// `pdftoppm` names its images NAME-1.png or NAME-01.png.
size_t choose_page(const fs::path& image, const WordsRequest& request, size_t pages) {
  if (request.page == 0 && pages == 1) return 0;
  const std::string stem = image.stem().string();
  const double number =
      request.page > 0 ? request.page : parse_number(stem.substr(stem.find_last_not_of("0123456789") + 1)).value_or(0);
  if (number >= 1 && number <= static_cast<double>(pages)) return static_cast<size_t>(number) - 1;
  throw InputError("{} has {} pages.\nSay which one {} is, with --page.", request.file.string(), pages, image.string());
}

}  // namespace

std::vector<Word> read_words(const fs::path& file) {
  require_file(file);
  const JsonFile json(file, kLargestWordsFile);
  simdjson::dom::array items;
  if ((json.root().is_array() ? json.root().get(items) : json.root()["words"].get(items)) != simdjson::SUCCESS) {
    throw InputError("{}: expected a list of words, each with \"bbox\" and \"text\".", file.string());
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

std::vector<Word> read_words_for(const fs::path& image, int width, int height, const WordsRequest& request) {
  std::vector<WordsPage> pages = read_pages(request.file);
  if (pages.empty()) return {};
  WordsPage& page = pages[choose_page(image, request, pages.size())];
  double across = request.scale > 0 ? request.scale : 1;
  double down = across;
  if (request.scale == 0 && page.width >= 1 && page.height >= 1) {
    const auto is_like = [&](double shape) { return std::abs((shape * height / width) - 1) <= kShapeTolerance; };
    // `pdftotext` gives a turned page's words as they are shown, but its size as it is stored.
    if (!is_like(page.width / page.height) && page.may_be_turned) std::swap(page.width, page.height);
    if (!is_like(page.width / page.height)) {
      throw InputError(
          "{}: its page has another shape than {}, which is {} x {} pixels.\nGive the words of this very image, or the "
          "whole page with --detector, or --words-scale.",
          request.file.string(), image.string(), width, height);
    }
    across = width / page.width;
    down = height / page.height;
  }
  for (Word& word : page.words)
    word.box = {word.box.x * across, word.box.y * down, word.box.w * across, word.box.h * down};
  return std::move(page.words);
}

size_t count_word_pages(const fs::path& file) { return read_pages(file).size(); }

fs::path find_words_file(const fs::path& image, const fs::path& given) {
  if (!given.empty() && !is_folder(given)) return given;
  fs::path usual = words_file_of(image, given);
  for (const char* ending : {".tsv", ".hocr", ".html", ".json"}) {
    fs::path other = (given.empty() ? image.parent_path() : given) / (image.stem().string() + ending);
    if (!is_file(usual) && is_file(other)) return other;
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
