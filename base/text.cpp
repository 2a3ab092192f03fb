#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/unicode.h"

namespace detr {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

// Keeps nothing but the first fault, so that a file of any size can be searched for it.
struct FaultFinder final : nlohmann::json_sax<nlohmann::json> {
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool key(string_t& /*value*/) override { return true; }
  bool end_object() override { return leave(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_array() override { return leave(); }

  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& error) override {
    offset = position;
    reason = error.what();
    return false;
  }

  bool count() { return ++lengths.back() <= longest; }
  bool enter() {
    if (!count()) return false;
    lengths.push_back(0);
    return lengths.size() - 1 <= deepest;
  }
  bool leave() {
    lengths.pop_back();
    return true;
  }

  size_t deepest = SIZE_MAX, longest = SIZE_MAX;
  std::vector<size_t> lengths = {0};  // of the lists and objects that are open
  size_t offset = 0;
  std::string reason;
};

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find_first_of(separators)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    skip_line_end(text);
  }
  return lines;
}

void skip_line_end(std::string_view& text) {
  // Python's csv module ends its rows with the first of these on Windows.
  for (const std::string_view end : {"\r\r\n", "\r\n", "\r", "\n"}) {
    if (text.starts_with(end)) {
      text.remove_prefix(end.size());
      return;
    }
  }
}

std::string name_key(std::string_view name) { return lower_case(single_spaced(name)); }

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  return text.size() <= kLongest ? std::string(text) : std::string(text.substr(0, kLongest)) + "...";
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
  return *std::ranges::min_element(candidates, {},
                                   [&](const std::string& other) { return edit_distance(word, other); });
}

uint64_t fnv1a(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

std::string html_escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"";
  constexpr std::array<std::string_view, 4> kEntities = {"&amp;", "&lt;", "&gt;", "&quot;"};
  std::string safe;
  for (const char letter : as_utf8(text)) {
    const size_t kind = kSpecial.find(letter);
    safe += kind == std::string_view::npos ? std::string_view(&letter, 1) : kEntities.at(kind);
  }
  return safe;
}

std::string json_syntax_fault(std::string_view text) {
  if (trimmed(text).empty()) return "1:1: not valid JSON: the file is empty";
  FaultFinder finder;
  if (nlohmann::json::sax_parse(text, &finder)) return {};
  const std::string_view before = text.substr(0, std::max<size_t>(finder.offset, 1) - 1);
  // The library's message starts with its own codes and place, and may quote a token of any length.
  const size_t dash = finder.reason.find(" - ");
  std::string reason = finder.reason.substr(dash == std::string::npos ? finder.reason.find(' ') + 1 : dash + 3);
  reason = reason.substr(0, reason.find("; last read"));
  return fmt::format("{}:{}: not valid JSON: {}, at \"{}\"", std::ranges::count(before, '\n') + 1,
                     before.size() - (before.rfind('\n') + 1) + 1, reason.substr(0, 200),
                     trimmed(text.substr(before.size(), 20)));
}

std::string json_size_fault(std::string_view text, size_t deepest, size_t longest) {
  FaultFinder finder;
  finder.deepest = deepest;
  finder.longest = longest;
  if (nlohmann::json::sax_parse(text, &finder) || !finder.reason.empty()) return {};
  if (finder.lengths.back() <= longest) return fmt::format("the JSON is nested more than {} deep", deepest);
  return fmt::format("a list or object, such as that of the classes, is past the limit of {} entries", longest);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace detr
