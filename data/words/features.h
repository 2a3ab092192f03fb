// From words to the word encoder's input. Stored models depend on these features, so they cannot change.
#pragma once

#include <span>

#include "data/batch.h"
#include "data/words/words.h"

namespace detr {

// The word encoder compares each word with each row and column token, so more than this are thinned out evenly.
inline constexpr size_t kMostWords = 4096;

struct PageWords {
  std::vector<Word> words;
  Box frame;  // the part of the page that the model sees; words outside it are left out
};

// Each word's character triples, shape, and first and last characters, hashed into `features` columns.
WordBatch encode_words(std::span<const PageWords> pages, int features);

}  // namespace detr
