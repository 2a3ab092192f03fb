// The words of a page, from its PDF or from OCR.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "data/dataset.h"

namespace detr {

// PubTables-1M's JSON: a list of {"bbox": [x0, y0, x1, y1], "text": ...}, bare or under "words".
std::vector<Word> read_words(const fs::path& file);
void write_words(const fs::path& file, const std::vector<Word>& words);

// Ends the workbooks that write_tables writes. A spreadsheet that saves one leaves it out.
inline constexpr std::string_view kWorkbookMark = "detr-cpp tables 1";

// STEM_words.json in `folder`; by default in words/ beside the image's folder or within it, or beside the image.
// If there is none, where it was first looked for.
fs::path words_file_of(const fs::path& image, const fs::path& folder = {});

}  // namespace detr
