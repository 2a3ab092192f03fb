#include <algorithm>
#include <array>

#include "base/csv.h"
#include "base/messages.h"
#include "base/text.h"
#include "data/words/ocr_formats.h"
#include "data/words/scripts.h"

namespace detr {
namespace {

enum TsvField : uint8_t { kLevel, kPageNumber, kLeft, kTop, kWidth, kHeight, kText };
constexpr std::array<std::string_view, 7> kHeadings = {"level", "page_num", "left", "top", "width", "height", "text"};
constexpr std::string_view kSeparators = "\t;,";
constexpr double kPageLevel = 1, kWordLevel = 5;

std::vector<std::string> headings_of(std::string_view text) {
  std::string line = lower_case(text.substr(0, text.find_first_of("\r\n")));
  std::erase_if(line, [](char letter) { return letter == '"' || letter == ' '; });
  const std::vector<std::string_view> headings = split(line, kSeparators);
  return {headings.begin(), headings.end()};
}

// By TsvField.
std::vector<size_t> find_columns(std::string_view text, const std::string& file) {
  const std::vector<std::string> headings = headings_of(text);
  std::vector<size_t> columns;
  for (const std::string_view name : kHeadings) {
    columns.push_back(std::ranges::find(headings, name) - headings.begin());
    if (columns.back() < headings.size()) continue;
    throw InputError("{}:1: expected Tesseract's column \"{}\", found none.\nWrite the file again.", file, name);
  }
  return columns;
}

// Tesseract quotes nothing, so there a quote is the word's own. A spreadsheet doubles those within its own.
bool is_quoted_field(std::string_view field) {
  if (field.size() < 2 || !field.starts_with('"') || !field.ends_with('"')) return false;
  field = field.substr(1, field.size() - 2);
  for (size_t at = 0; (at = field.find('"', at)) != std::string_view::npos; at += 2) {
    if (field.substr(at, 2) != "\"\"") return false;
  }
  return true;
}

// A spreadsheet leaves no quote bare, and adds its own round a word with a quote or a comma within.
bool is_from_spreadsheet(const std::vector<std::string_view>& lines, char separator) {
  if (separator != '\t' || lines[0].starts_with('"')) return true;
  bool needed_quotes = false;
  for (const std::string_view line : lines) {
    const std::string_view text = line.substr(line.rfind('\t') + 1);
    if (text.find('"') == std::string_view::npos) continue;
    if (!is_quoted_field(text)) return false;
    needed_quotes |= text.find_first_of("\",", 1) < text.size() - 2;
  }
  return needed_quotes;
}

std::vector<std::string> fields_of(std::string_view line, char separator, const std::string& file, size_t number) {
  std::vector<std::string> fields;
  for (; !line.empty(); line.remove_prefix(line.empty() ? 0 : 1)) {
    fields.push_back(take_csv_field(line, separator, file, number));
  }
  return fields;
}

}  // namespace

bool is_words_tsv(std::string_view text) {
  const std::vector<std::string> headings = headings_of(text);
  return headings.size() > 1 && std::ranges::count(headings, kHeadings[kLevel]) > 0;
}

std::vector<WordsPage> read_words_tsv(std::string_view text, const std::string& file) {
  const std::vector<size_t> columns = find_columns(text, file);
  const size_t last = std::ranges::max(columns);
  const char separator = text[text.find_first_of(kSeparators)];
  const std::vector<std::string_view> lines = lines_of(text);
  const bool quoted = is_from_spreadsheet(lines, separator);
  std::vector<WordsPage> pages;
  for (size_t row = 1; row < lines.size(); ++row) {
    if (lines[row].find_first_not_of(" \t;,") == std::string_view::npos) continue;
    std::vector<std::string> fields;
    if (quoted) {
      fields = fields_of(lines[row], separator, file, row + 1);
    } else {
      for (const std::string_view field : split(lines[row], "\t")) fields.emplace_back(field);
    }
    if (fields.size() < last) {
      throw InputError("{}:{}: expected {} fields, found {}.\nWrite the file again.", file, row + 1, last + 1,
                       fields.size());
    }
    fields.resize(last + 1);
    const std::string word(trimmed(fields[columns[kText]]));
    const auto at = [&](TsvField field) {
      std::ranges::replace(fields[columns[field]], ',', '.');
      return read_coordinate(fields[columns[field]], file, static_cast<long>(row) + 1);
    };
    const auto number = static_cast<int>(at(kPageNumber));
    if (at(kLevel) == kPageLevel) pages.push_back({at(kWidth), at(kHeight), {}, word == "###PAGE###", number});
    if (at(kLevel) != kWordLevel || word.empty()) continue;
    // A script or a filter has kept only the words.
    if (pages.empty() || pages.back().number != number) pages.push_back({.number = number});
    pages.back().words.push_back({box_between(at(kLeft), at(kTop), at(kLeft) + at(kWidth), at(kTop) + at(kHeight)),
                                  pages.back().by_poppler ? in_reading_order(word) : word});
  }
  return pages;
}

}  // namespace detr
