// Where a known table's cells lie among an image's words.
#pragma once

#include <optional>

#include "tables/tables.h"

namespace detr {

// kLoose compares only letters and digits, for OCR and for a file that writes its numbers in another way.
enum class Spelling : uint8_t { kExact, kLoose };

// What is compared of a text. It never has spaces.
std::u32string key_of(std::string_view text, Spelling spelling);

// For each cell the box of its text. Nothing for one that is empty, or whose text is nowhere that the others allow.
std::vector<std::optional<Box>> locate_cells(const Table& table, const std::vector<Word>& words, Spelling spelling);

// How often each cell's text is among the words.
std::vector<size_t> count_places(const Table& table, const std::vector<Word>& words, Spelling spelling);

}  // namespace detr
