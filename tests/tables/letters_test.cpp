#include "tables/page/letters.h"

#include <gmock/gmock.h>

namespace detr::test {
namespace {

// On one line, 5 wide and 10 high each. "|" is a gap that the PDF does not mark with a space.
std::vector<Word> words_set_from(std::u32string_view text) {
  std::vector<Letter> letters;
  for (size_t i = 0; i < text.size(); ++i) {
    const cv::Rect2d box(5.0 * static_cast<double>(i), 0, 5, 10);
    if (text[i] != '|') letters.push_back({text[i], box, box});
  }
  return words_of_letters(letters);
}

std::vector<std::string> texts_set_from(std::u32string_view text) {
  std::vector<std::string> texts;
  for (const Word& word : words_set_from(text)) texts.push_back(word.text);
  return texts;
}

TEST(Letters, MakeWordsAtSpacesAndGaps) {
  EXPECT_THAT(texts_set_from(U"net\u00A0pro\uFB01t|1.5 ..."), testing::ElementsAre("net", "profit", "1.5", "..."));
  EXPECT_THAT(texts_set_from(std::u32string{0xD835, 0xDC00, ' ', 0xDC00, 0xD835}),
              testing::ElementsAre("𝐀", "\uFFFD\uFFFD"));
}

TEST(Letters, OfALeaderJoinTheLabelButNotItsBox) {
  for (const std::u32string_view line : {U"Total......12", U"Total . . . . 12"}) {
    const std::vector<Word> words = words_set_from(line);
    ASSERT_EQ(words.size(), 2);
    EXPECT_THAT(words[0].text, testing::StartsWith("Total ."));
    EXPECT_EQ(words[0].box.w, 25);
    EXPECT_EQ(words[1].text, "12");
  }
}

TEST(Letters, OfHebrewAreReadFromTheRightHoweverTheyAreStored) {
  constexpr std::u32string_view kLeftToRight = U"12 (\u05D3\u05D2) \u05D1\u05D0";
  std::vector<Letter> letters;
  for (const char32_t code : kLeftToRight) {
    const cv::Rect2d box(5.0 * static_cast<double>(letters.size()), 0, 5, 10);
    letters.push_back({code, box, box});
  }
  for (int order = 0; order < 2; ++order) {
    const auto says = [](const char* text) { return testing::Field(&Word::text, text); };
    EXPECT_THAT(words_of_letters(letters),
                testing::ElementsAre(says("12"), says("(\u05D2\u05D3)"), says("\u05D0\u05D1")));
    std::ranges::reverse(letters);
  }
}

TEST(Letters, ThatTheirFontDoesNotNameAreNoText) {
  EXPECT_TRUE(are_readable(words_set_from(U"a b c")));
  EXPECT_FALSE(are_readable(words_set_from(U"\x01\x02 \uE001\uE002 c")));
}

}  // namespace
}  // namespace detr::test
