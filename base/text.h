#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detr {

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

// The parts between any of the separators. There is no empty part at the end.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Each ends in LF, CRLF or CR, which is left out.
std::vector<std::string_view> lines_of(std::string_view text);

// Takes one off the front, if it is there.
void skip_line_end(std::string_view& text);

// The form in which class names are compared: "Table  Row " is "table row".
std::string name_key(std::string_view name);

// The whole text, less surrounding space, as a finite number.
std::optional<double> parse_number(std::string_view text);

// The start of `text`, short enough for a message.
std::string excerpt(std::string_view text);

// The candidate that the fewest edits turn `word` into. There must be one.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

// A hash that is the same on every machine and in every release.
uint64_t fnv1a(std::string_view text);

// Safe as an element's text, and between double quotes.
std::string html_escaped(std::string_view text);

// Where and why `text` is not JSON, as "LINE:COLUMN: reason"; empty if it is.
std::string json_syntax_fault(std::string_view text);

// Why JSON is too deep, or one of its lists or objects too long, to be kept as a tree; empty if it is not.
std::string json_size_fault(std::string_view text, size_t deepest, size_t longest);

// `text` in quotes, as JSON writes it. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

}  // namespace detr
