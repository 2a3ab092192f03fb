#include "data/words/words.h"

#include "data/annotations/json_file.h"
#include "data/base/messages.h"

namespace detr {

std::vector<Word> read_words(const fs::path& file) {
  if (!is_file(file))
    throw InputError("{}: there is no such words file.\nAdd it, or leave --words out.", file.string());
  const JsonFile json(file);
  simdjson::dom::array items;
  if ((json.root().is_array() ? json.root().get(items) : json.root()["words"].get(items)) != simdjson::SUCCESS) {
    throw InputError("{}: expected a list of words, each with \"bbox\" and \"text\".", file.string());
  }
  constexpr std::string_view kCorners = "four numbers [x0, y0, x1, y1], with the top left corner first";
  std::vector<Word> words;
  for (const simdjson::dom::element item : items) {
    const JsonEntry entry(json, "words", words.size(), item);
    const auto [x0, y0, x1, y1] = entry.box("bbox", kCorners);
    if (x1 < x0 || y1 < y0) entry.refuse("bbox", kCorners);
    words.push_back({{x0, y0, x1 - x0, y1 - y0}, entry.text("text")});
  }
  return words;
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
