// From answers to tables, with a model that knows the truth.
#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>

#include "tables/layout/decode.h"
#include "tables/layout/lessons.h"

namespace detr {
namespace {

struct KnownPage {
  std::vector<PagePhrase> phrases;
  std::vector<PhraseLabel> labels;

  void add(const Box& box, const PhraseLabel& label = {}) {
    const auto index = static_cast<int>(phrases.size());
    phrases.push_back(
        {.box = box, .first_word = index, .end_word = index + 1, .rank = index, .size = 10, .letters = 5});
    labels.push_back(label);
  }

  // With a header over two columns, a label beside two rows, wrapped cells and empty ones. Gives where it ends.
  double add_table(int table, double left, double top, Random& random) {
    const int rows = random.integer(5, 9);
    const int columns = random.integer(3, 5);
    add({left + 90, top, 55, 10}, {table, {Range{1, 3}, Range{0, 1}}, true});
    add({left, top + 75, 40, 10}, {table, {Range{0, 1}, Range{2, 4}}});
    for (int row = 1; row < rows; ++row) {
      for (int column = row == 2 || row == 3 ? 1 : 0; column < columns; ++column) {
        const int lines = row == 1 || column == 1 ? random.integer(1, 2) : random.integer(0, 2);
        for (int line = 0; line < lines; ++line) {
          add({left + (60 * column) + random.uniform(0, 20), top + (30 * row) + (12 * line), random.uniform(8, 35), 10},
              {table, {Range{column, column + 1}, Range{row, row + 1}}, row == 1});
        }
      }
    }
    return top + (30 * rows);
  }

  // `wrong` is the share of its answers on rows and columns that are mistaken, though with little confidence.
  [[nodiscard]] LayoutModel model(double wrong, Random& random) const {
    const auto logit = [](bool yes) { return yes ? 5.0F : -5.0F; };
    const auto ask = [=, this, &random](const NodePairs& pairs) {
      std::vector<float> logits;
      for (int64_t i = 0; i < pairs.size(); ++i) {
        const PhraseLabel& one = labels[pairs.first[i]];
        const PhraseLabel& another = labels[pairs.second[i]];
        for (const Axis axis : {kAcross, kDown})
          logits.push_back(logit(one.slots.at(axis).meets(another.slots.at(axis))) *
                           (random.chance(wrong) ? -0.1F : 1));
        logits.push_back(logit(one.table == another.table));
      }
      return logits;
    };
    return {[=, this](const PageGraph& /*graph*/) {
      GraphReading reading{{}, ask};
      for (const auto& [table, slots, header, is_sure] : labels) {
        reading.logits.insert(reading.logits.end(), {logit(slots[kAcross].size() > 1), logit(slots[kDown].size() > 1),
                                                     logit(table >= 0), logit(header)});
      }
      return reading;
    }};
  }
};

// Two tables side by side, one close under them, and text round them.
KnownPage crowded_page(Random& random) {
  KnownPage page;
  page.add({0, 0, 600, 10});
  const double left = page.add_table(0, 0, 15, random);
  const double right = page.add_table(1, 320, 15, random);
  page.add({0, page.add_table(2, 100, std::max(left, right), random), 500, 10});
  return page;
}

using Slots = std::map<int, std::array<Range, 2>>;

std::vector<Slots> slots_of(std::span<const PlacedTable> tables) {
  std::vector<Slots> all;
  for (const PlacedTable& table : tables) {
    Slots& own = all.emplace_back();
    for (const PlacedPhrase& placed : table.phrases) own[placed.phrase] = placed.slots;
  }
  return all;
}

TEST(Layout, RightAnswersGiveTheTrueTables) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random{seed};
    const KnownPage page = crowded_page(random);
    const std::vector<PlacedTable> tables = read_layout(page.model(0, random), page.phrases, 0.5);
    EXPECT_THAT(slots_of(tables), testing::UnorderedElementsAreArray(slots_of(placed_tables(page.labels)))) << seed;
    for (const PlacedTable& table : tables) EXPECT_GT(table.score, 0.9) << seed;
  }
}

TEST(Layout, AFewFaintMistakesAreOutvoted) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Random random{seed};
    const KnownPage page = crowded_page(random);
    EXPECT_THAT(slots_of(read_layout(page.model(0.02, random), page.phrases, 0.5)),
                testing::UnorderedElementsAreArray(slots_of(placed_tables(page.labels))))
        << seed;
  }
}

TEST(Layout, ALineThatNoPhraseHasToItselfIsNone) {
  const std::vector<PhraseLabel> labels = {
      {0, {Range{0, 2}, Range{3, 4}}}, {0, {Range{2, 3}, Range{3, 4}}}, {0, {Range{0, 4}, Range{7, 9}}}};
  const Slots expected = {
      {0, {Range{0, 1}, Range{0, 1}}}, {1, {Range{1, 2}, Range{0, 1}}}, {2, {Range{0, 2}, Range{1, 2}}}};
  EXPECT_THAT(slots_of(placed_tables(labels)), testing::ElementsAre(expected));
}

TEST(Layout, APhraseEndsAtARuleAndKnowsItsWalls) {
  cv::Mat bare(100, 200, CV_8UC3, cv::Scalar::all(255));
  cv::line(bare, {101, 20}, {101, 60}, cv::Scalar::all(0));
  cv::line(bare, {30, 60}, {170, 60}, cv::Scalar::all(0));
  cv::line(bare, {103, 45}, {133, 45}, cv::Scalar::all(0));  // an underline
  const std::vector<Word> words = {{{40, 35, 27, 10}, "Sales"}, {{70, 35, 30, 10}, "tax"}, {{103, 35, 30, 10}, "due"}};
  const std::vector<PagePhrase> phrases = phrases_of(words, bare, bare);
  ASSERT_EQ(phrases.size(), 2);
  EXPECT_EQ(phrases[0].end_word, 2);
  EXPECT_EQ(phrases[0].walls[kAcross][0].strength, 0);
  EXPECT_EQ(phrases[0].walls[kAcross][1].place, 101);
  const Wall& below = phrases[1].walls[kDown][1];
  EXPECT_THAT((std::array{below.place, below.from, below.to}), testing::ElementsAre(60, 30, 171));
}

}  // namespace
}  // namespace detr
