// Made-up words and figures for a table's cells.
#pragma once

#include <string>

#include "base/random.h"

namespace detr::synth {

// Figures come first, and then text from the narrowest to the widest.
enum class Value : uint8_t {
  kCount,
  kDecimal,
  kThousands,
  kPercent,
  kProbability,
  kTime,
  kCode,
  kAnswer,
  kMoney,
  kShare,
  kDate,
  kSpread,
  kInterval,
  kLabel,
  kProse,
  kList,
};

// What the cells of one column have in common.
struct ValueFormat {
  Value value;
  double magnitude;
  int decimals;
  int variant;  // chooses among the ways to write such a value
};

ValueFormat invent_format(Value value, Random& random);

// A line feed begins a paragraph. What comes before a tab is set at the cell's left edge, as a currency sign can be.
std::string value_text(const ValueFormat& format, Random& random);

std::string phrase(Random& random, int fewest, int most);
std::string heading(Random& random, int most_words);

enum class Script : uint8_t { kLatin, kCapitals, kGreek, kCyrillic, kHebrew, kArabic, kHan, kHangul };

// The first and the last letter that `in_script` uses.
std::pair<char32_t, char32_t> alphabet_of(Script script);

// Letter for letter, or a sign for a syllable. It has the look of that script, and no meaning.
std::string in_script(std::string_view text, Script script);

}  // namespace detr::synth
