#include "data/images/image.h"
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

TEST(Memory, WordsAreReadAndScaledAsFromAFile) {
  const std::string hocr =
      R"(<div class="ocr_page" title="bbox 0 0 100 50"><span class="ocrx_word" title="bbox 10 5 30 15">a</span></div>)";
  for (const std::string& text : {hocr, std::string("\xEF\xBB\xBF"
                                                    R"([{"bbox": [20, 10, 60, 30], "text": "a"}])")}) {
    const std::vector<Word> words = parse_words(text, 200, 100);
    ASSERT_EQ(words.size(), 1);
    EXPECT_THAT(words[0].box, testing::FieldsAre(20, 10, 40, 20));
    EXPECT_EQ(words[0].text, "a");
  }
  EXPECT_THAT([] { parse_words("words", 9, 9); }, is_refused_with("the words in memory"));
}

TEST(Memory, AnEncodedImageAndABgraOneLieOnWhite) {
  cv::Mat image(1, 2, CV_8UC4, cv::Scalar(10, 20, 30, 255));
  image.at<cv::Vec4b>(0, 1)[3] = 0;
  const std::string bytes = encode_png(image, "a");
  for (const cv::Mat& found : {decode_image(bytes), in_colour(image, Colour::kBgr, "a")}) {
    EXPECT_EQ(found.at<cv::Vec3b>(0, 0), cv::Vec3b(10, 20, 30));
    EXPECT_EQ(found.at<cv::Vec3b>(0, 1), cv::Vec3b(255, 255, 255));
  }
  EXPECT_THAT([&] { decode_image(bytes.substr(0, 40)); }, is_refused_with("the image in memory: cannot decode"));
}

}  // namespace
}  // namespace detr::test
