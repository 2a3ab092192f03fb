#include "data/synth/texts.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <vector>

#include "base/text.h"
#include "base/unicode.h"

namespace detr::synth {
namespace {

constexpr std::string_view kVocabulary =
    "age total mean rate income patients group control net assets revenue cost of and in per other sample treatment "
    "baseline follow-up score level operating expenses interest tax cash shares protein gene method model region "
    "weight length duration frequency ratio change number type risk male female deferred current long-term adjusted "
    "estimated response exposure dose site value equity loss for with annual inventory quality yield temperature "
    "concentration depreciation characteristics liabilities distribution of the to the and a by or is not at on "
    "schools public private households population employment country state item price quantity delivery service room";
constexpr auto kUnits = std::to_array<std::string_view>({"(%)", "(n)", "(mm)", "(SD)", "(95% CI)", "(years)", "($)"});
constexpr auto kAnswers = std::to_array<std::string_view>({"Yes", "No", "NA", "+", "-", "High", "Low", "None"});
constexpr auto kMonths = std::to_array<std::string_view>({"Jan", "March", "May", "June", "Aug", "October", "Dec"});
constexpr auto kBullets = std::to_array<std::string_view>({"• ", "• ", "- ", ""});

std::string any_word(Random& random) {
  static const std::vector<std::string_view> known = split(kVocabulary, " ");
  if (random.chance(0.6)) return std::string(random.pick(known));
  std::string word;
  for (int syllables = random.integer(1, 4); syllables > 0; --syllables) {
    word += random.pick(std::string_view("ttnnssrrllhdcmmpbgfkwvyjq"));
    word += random.pick(std::string_view("eeeaaiioou"));
    if (random.chance(0.3)) word += random.pick(std::string_view("nnrslt"));
  }
  return word;
}

std::string grouped_digits(double value, std::string_view separator) {
  std::string digits = fmt::format("{:.0f}", value);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, separator);
  return digits;
}

std::string money_text(double value, int variant, Random& random) {
  std::string amount = grouped_digits(variant % 2 == 0 ? 100 * value : value, ",");
  if (variant % 2 == 1) amount += fmt::format(".{:02}", random.integer(0, 99));
  if (random.chance(0.1)) amount = "(" + amount + ")";
  switch (variant / 2) {
    case 0:
      return "$" + amount;
    case 1:
      return "$\t" + amount;
    case 2:
      return random.chance(0.25) ? "$\t" + amount : amount;
    case 3:
      return amount + " €";
    default:
      return amount;
  }
}

std::string date_text(int variant, Random& random) {
  const int year = random.integer(1985, 2030);
  const int month = random.integer(1, 12);
  const int day = random.integer(1, 28);
  if (variant % 4 == 0) return fmt::format("{}-{:02}-{:02}", year, month, day);
  if (variant % 4 == 1) return fmt::format("{}/{}/{}", month, day, year);
  return variant % 4 == 2 ? fmt::format("{} {} {}", day, random.pick(kMonths), year) : std::to_string(year);
}

std::string time_text(int variant, Random& random) {
  const int hour = random.integer(6, 21);
  const std::string time = fmt::format("{:02}:{:02}", hour, 5 * random.integer(0, 11));
  return variant < 3 ? fmt::format("{} - {:02}:00", time, hour + 1) : time;
}

std::string list_text(int variant, Random& random) {
  std::string text;
  for (int items = random.integer(1, 3); items > 0; --items) {
    text += fmt::format("{}{}\n", kBullets.at(variant % kBullets.size()), phrase(random, 1, 12));
  }
  return text;
}

}  // namespace

ValueFormat invent_format(Value value, Random& random) {
  return {value, std::exp(random.uniform(0.5, 6)), random.integer(1, 3), random.integer(0, 9)};
}

std::string phrase(Random& random, int fewest, int most) {
  std::string text = any_word(random);
  text[0] += 'A' - 'a';
  for (int count = random.integer(fewest, most); count > 1; --count) text += " " + any_word(random);
  return text;
}

std::string heading(Random& random, int most_words) {
  if (random.chance(0.1)) return std::to_string(random.integer(1995, 2025));
  std::string text = phrase(random, 1, random.chance(0.3) ? most_words : std::min(most_words, 2));
  if (most_words < 2 || !random.chance(0.22)) return text;
  const char gap = random.chance(0.3) ? '\n' : ' ';
  return fmt::format("{}{}{}", text, gap, random.pick(kUnits));
}

std::string value_text(const ValueFormat& format, Random& random) {
  const double value = format.magnitude * std::exp(random.uniform(-2, 1));
  const double share = random.uniform(0, 100);
  switch (format.value) {
    case Value::kCount:
      return fmt::format("{:.0f}", value);
    case Value::kDecimal:
      return fmt::format("{:.{}f}{}", share < 15 ? -value : value, format.decimals, share > 96 ? "**" : "");
    case Value::kThousands:
      return grouped_digits(300 * value, format.variant < 3 ? " " : ",");
    case Value::kPercent:
      return fmt::format("{:.{}f}{}%", share, format.decimals - 1, format.variant < 2 ? " " : "");
    case Value::kProbability:
      return share < 25 ? "<0.001" : fmt::format("{:.3f}", (share - 25) / 75);
    case Value::kTime:
      return time_text(format.variant, random);
    case Value::kCode:
      return fmt::format("{:c}{:c}{:.0f}", 'A' + static_cast<int>(share / 4), random.integer('A', 'Z'), 10 * value);
    case Value::kAnswer:
      return format.variant < 2 ? "X" : std::string(random.pick(kAnswers));
    case Value::kMoney:
      return money_text(value, format.variant, random);
    case Value::kShare:
      return fmt::format("{:.0f} ({:.1f}{})", value, share, format.decimals == 1 ? "%" : "");
    case Value::kDate:
      return date_text(format.variant, random);
    case Value::kSpread:
      return fmt::format("{:.1f} ± {:.1f}", value, share / 10);
    case Value::kInterval:
      return fmt::format("{:.1f} ({:.1f}-{:.1f})", share, 0.7 * share, 1.4 * share);
    case Value::kLabel:
      return format.variant < 3 ? phrase(random, 1, 1) : phrase(random, 1, share < 12 ? format.variant + 2 : 3);
    case Value::kProse:
      return phrase(random, 1, share < 30 ? 8 + (3 * format.variant) : 10);
    case Value::kList:
      return list_text(format.variant, random);
  }
  return {};
}

std::pair<char32_t, char32_t> alphabet_of(Script script) {
  constexpr auto kAlphabets = std::to_array<std::pair<char32_t, char32_t>>({{U'a', U'z'},
                                                                            {U'A', U'Z'},
                                                                            {0x3B1, 0x3C9},
                                                                            {0x430, 0x44F},
                                                                            {0x5D0, 0x5EA},
                                                                            {0xFE8D, 0xFEF4},
                                                                            {0x4E00, 0x8FFF},
                                                                            {0xAC00, 0xD7A3}});
  return kAlphabets.at(static_cast<size_t>(script));
}

std::string in_script(std::string_view text, Script script) {
  if (script == Script::kLatin) return std::string(text);
  const auto [first, last] = alphabet_of(script);
  const bool syllabic = script >= Script::kHan;
  std::u32string written;
  char32_t syllable = 0;
  for (const char32_t code : code_points(text)) {
    const size_t letter = (code | 0x20U) - U'a';
    if (letter > U'z' - U'a') {
      written += code;
      syllable = 0;
      continue;
    }
    const size_t sign = syllabic ? (letter * 811) + (written.size() * 97) : letter;
    if (syllable == 0) written += static_cast<char32_t>(first + (sign % (last - first + 1)));
    if (syllabic) syllable = (syllable + 1) % 3;
  }
  return utf8_of(written);
}

}  // namespace detr::synth
