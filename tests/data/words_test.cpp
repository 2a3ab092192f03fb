#include "data/words/features.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

using testing::ElementsAre;

std::vector<int64_t> columns_of(const std::string& text) {
  return encode_words(std::array{PageWords{{{{0, 0, 1, 1}, text}}, {0, 0, 1, 1}}}, 4096).columns;
}

TEST(Words, ArePlacedInTheirFrameAndPadded) {
  const std::array pages = {PageWords{{}, {0, 0, 9, 9}},
                            PageWords{{{{0, 0, 5, 5}, "outside"}, {{15, 20, 40, 10}, ""}}, {10, 10, 20, 40}}};
  const WordBatch batch = encode_words(pages, 64);
  EXPECT_EQ(batch.max_words, 1);
  EXPECT_THAT(batch.corners, ElementsAre(0, 0, 0, 0, 0.25, 0.25, 1, 0.5));
  EXPECT_THAT(batch.rows, testing::AllOf(testing::SizeIs(batch.columns.size()), testing::Each(1)));
}

TEST(Words, NumbersOfOneFormAreAlike) {
  EXPECT_EQ(columns_of("(12.5)"), columns_of("(98.0)"));
  EXPECT_NE(columns_of("total"), columns_of("Total"));
}

TEST(Words, TooManyAreThinnedOutOverThePage) {
  PageWords page{{}, {0, 0, 1, 3 * kMostWords}};
  for (size_t i = 0; i < 3 * kMostWords; ++i) page.words.push_back({{0, static_cast<double>(i), 1, 1}, "a"});
  const WordBatch batch = encode_words({&page, 1}, 64);
  EXPECT_EQ(batch.max_words, kMostWords);
  EXPECT_GT(batch.corners.back(), 0.99);
}

TEST(Words, ABadFileIsNamedWithItsEntry) {
  const TemporaryFolder folder;
  write_file(folder / "a.json", R"({"words": [{"bbox": [1, 2, 4, 8], "text": 7}]})");
  EXPECT_EQ(read_words(folder / "a.json").at(0).box.h, 6);
  write_file(folder / "a.json", R"([{"bbox": [1, 2, 4, 8], "text": "a"}, {"bbox": [9, 2, 4, 8], "text": "b"}])");
  EXPECT_THAT([&] { read_words(folder / "a.json"); }, is_refused_with("a.json: words[1]"));
}

}  // namespace
}  // namespace detr::test
