#include "tables/text/captions.h"

#include "base/text.h"
#include "base/unicode.h"
#include "data/characters.h"
#include "tables/text/cell_text.h"

namespace detr {
namespace {

constexpr size_t kMostLinesOfCaption = 5;

// In the heights of words.
constexpr double kFarthestCaption = 4;
constexpr double kWidestGapInCaption = 1.3;
constexpr double kWidestGapInLine = 4;

struct TextLine {
  std::vector<Word> words;
  Interval across, down;
};

bool begins_with_any(std::string_view text, std::span<const std::string_view> labels) {
  const std::string start = case_folded(text);
  return std::ranges::any_of(labels, [&](std::string_view label) { return start.starts_with(case_folded(label)); });
}

bool begins_caption(std::string_view text) { return !number_of_caption(text).empty(); }

bool begins_caption(const TextLine& line) {
  return begins_caption(line.words[0].text + (line.words.size() > 1 ? " " + line.words[1].text : ""));
}

bool begins_note(std::string_view text) {
  constexpr auto kLabels =
      std::to_array<std::string_view>({"source:", "sources:", "note:", "notes:", "*", "quelle:", "fuente:", "fonte:"});
  return begins_with_any(text, kLabels);
}

// Empty if the row has several texts.
std::string_view only_text_of(const Table& table, int row) {
  const Cell* only = nullptr;
  for (int column = 0; column < table.columns(); ++column) {
    const Cell& cell = table.at(row, column);
    if (cell.text.empty() || &cell == only) continue;
    if (only != nullptr) return {};
    only = &cell;
  }
  return only != nullptr ? std::string_view(only->text) : std::string_view();
}

// Those that lie over or under some of the table, from the top down.
std::vector<TextLine> lines_near(const Box& table, std::span<const Word> page) {
  std::vector<Word> words;
  std::ranges::copy_if(page, std::back_inserter(words), [&](const Word& word) {
    const Interval down = along(kDown, word.box);
    const double distance = std::max(table.y - down.centre(), down.centre() - table.y - table.h);
    return distance > 0 && distance < (kFarthestCaption + (2 * kMostLinesOfCaption)) * down.length();
  });
  std::ranges::sort(words, {}, [](const Word& word) { return word.box.x; });
  std::vector<TextLine> lines;
  for (const Word& word : words) {
    const Interval across = along(kAcross, word.box);
    const auto line = std::ranges::find_if(lines, [&](const TextLine& before) {
      const double widest = before.across.to < table.x + table.w && before.words.size() < 3 ? kWidestGapInLine : 1;
      return along(kDown, word.box).share_in(before.down) > 0.5 && across.from - before.across.to < widest * word.box.h;
    });
    TextLine& own = line == lines.end() ? lines.emplace_back(TextLine{{}, across, along(kDown, word.box)}) : *line;
    own.words.push_back(word);
    own.across = own.across.hull(across);
  }
  std::erase_if(lines, [&](const TextLine& line) { return line.across.overlap(along(kAcross, table)) <= 0; });
  std::ranges::stable_sort(lines, {}, [](const TextLine& line) { return line.down.from; });
  return lines;
}

bool are_close(Interval before, Interval after, double heights) {
  return after.from - before.to < heights * std::min(before.length(), after.length());
}

std::string text_of_lines(std::span<const TextLine> lines) {
  std::vector<Word> words;
  for (const TextLine& line : lines) words.insert(words.end(), line.words.begin(), line.words.end());
  return text_of(words, words);
}

}  // namespace

bool names_a_figure(std::string_view caption) {
  constexpr auto kLabels = std::to_array<std::string_view>({"figur", "fig.", "chart", "graph", "abb.", "abbildung"});
  return begins_with_any(caption, kLabels);
}

std::string number_of_caption(std::string_view text) {
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"table",   "tab.",     "tabla",    "tabel", "tabuľka", "tabulka", "taulukko", "tablo",   "cuadro", "quadro",
       "exhibit", "schedule", "appendix", "annex", "Таблица", "Таблиця", "Πίνακας",  "ΠΙΝΑΚΑΣ", "表",     "표"});
  if (!names_a_figure(text) && !begins_with_any(text, kLabels)) return "";
  const size_t start = std::min(text.find_first_of(" :0123456789"), text.size());
  const std::string_view rest = trimmed(text.substr(start));
  std::string_view number = rest.substr(0, rest.find_first_of(" :("));
  number = number.substr(0, number.find_last_not_of(".,-") + 1);
  const bool numbered = number.find_first_of("0123456789") != std::string::npos ||
                        number.find_first_not_of("IVXL") == std::string::npos || code_points(number).size() == 1;
  if (number.empty()) return rest.starts_with('(') ? "" : ":";
  return numbered ? std::string(number) : "";
}

std::string find_caption(const Box& table, std::span<const Word> page) {
  const std::vector<TextLine> lines = lines_near(table, page);
  const size_t below = std::ranges::count_if(lines, [&](const TextLine& line) { return line.down.centre() < table.y; });
  for (size_t end = below; end > 0 && below - end < kMostLinesOfCaption; --end) {
    const bool last = end == below;
    if (!are_close(lines[end - 1].down, last ? along(kDown, table) : lines[end].down,
                   last ? kFarthestCaption : kWidestGapInCaption))
      break;
    if (begins_caption(lines[end - 1])) return text_of_lines(std::span(lines).subspan(end - 1, below - end + 1));
  }
  if (below == lines.size() || !begins_caption(lines[below]) || !are_close(along(kDown, table), lines[below].down, 2.5))
    return "";
  size_t end = below + 1;
  while (end < lines.size() && end - below < kMostLinesOfCaption &&
         are_close(lines[end - 1].down, lines[end].down, 0.6))
    ++end;
  return text_of_lines(std::span(lines).subspan(below, end - below));
}

std::optional<Box> without_caption_and_notes(const Table& table, const Box& bounds) {
  Range body{0, table.rows()};
  if (body.size() > 2 && begins_caption(only_text_of(table, 0))) body.first = table.at(0, 0).rows.end;
  for (int row = table.rows() - 1; row > body.first + 1 && !only_text_of(table, row).empty(); --row) {
    if (begins_note(only_text_of(table, row))) body.end = row;
  }
  if (body.size() == table.rows() || body.size() < 2) return {};
  const auto edge = [&](int row) { return (along(kDown, table.at(row - 1, 0).box).to + table.at(row, 0).box.y) / 2; };
  return box_of(along(kAcross, bounds), {body.first > 0 ? edge(body.first) : bounds.y,
                                         body.end < table.rows() ? edge(body.end) : bounds.y + bounds.h});
}

}  // namespace detr
