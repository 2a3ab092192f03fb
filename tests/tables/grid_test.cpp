#include "tables/grid/grid.h"

#include "base/random.h"
#include "tables/formats/formats.h"
#include "tables/geometry.h"
#include "tables/score/grits.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

// Rows 10 high and columns 50 wide.
std::vector<Detection> grid_of(int rows, int columns) {
  std::vector<Detection> parts = {{{0, 0, 50.0 * columns, 10.0 * rows}, 0.9, kWholeTable}};
  for (int i = 0; i < rows; ++i) parts.push_back({{0, 10.0 * i, 50.0 * columns, 10}, 0.9, kRow});
  for (int i = 0; i < columns; ++i) parts.push_back({{50.0 * i, 0, 50, 10.0 * rows}, 0.9, kColumn});
  return parts;
}

// "a0", "b0", ..., "a1", ...
std::vector<Word> words_of(int rows, int columns) {
  std::vector<Word> words;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      words.push_back({{(50.0 * column) + 5, (10.0 * row) + 1, 15, 8}, fmt::format("{:c}{}", 'a' + column, row)});
    }
  }
  return words;
}

FilledTable build(const std::vector<Detection>& parts, const std::vector<Word>& words) {
  return build_table(parts, 0.5, words, "test");
}

TEST(Grid, ARowFoundTwiceOrNotAtAllStillGivesOneRow) {
  std::vector<Detection> parts = grid_of(4, 2);
  parts[2] = {{0, 2, 100, 10}, 0.6, kRow};
  parts[3].score = 0.2;
  EXPECT_EQ(to_csv(build(parts, words_of(4, 2)).table), "a0,b0\na1,b1\na2,b2\na3,b3\n");
}

TEST(Grid, AWordInAGapIsPlacedAndOneOutsideIsReported) {
  std::vector<Detection> parts = grid_of(1, 2);
  parts[2].box.w = 42;
  std::vector<Word> words = words_of(1, 2);
  words.push_back({{39, 1, 8, 8}, "gap"});
  words.push_back({{5, -20, 30, 8}, "caption"});
  const FilledTable found = build(parts, words);
  EXPECT_EQ(to_csv(found.table), "a0 gap,b0\n");
  EXPECT_THAT(found.unplaced, testing::ElementsAre(testing::Field(&Word::text, "caption")));
  EXPECT_FALSE(found.words_seem_wrong);
}

TEST(Grid, AWrappedRowOutweighsOneOfItsLines) {
  std::vector<Detection> parts = grid_of(2, 1);
  parts[1].score = 0.7;
  parts[2].score = 0.15;
  parts.push_back({{0, 0, 50, 20}, 0.6, kRow});
  EXPECT_EQ(to_csv(build(parts, words_of(2, 1)).table), "a0 a1\n");
}

TEST(Grid, ALeadersDotsBetweenColumnsMakeNone) {
  std::vector<Detection> parts = grid_of(1, 2);
  parts[2].box.w = 25;
  std::vector<Word> words = words_of(1, 2);
  for (const double x : {27, 31, 35}) words.push_back({{x, 1, 1, 8}, "."});
  EXPECT_EQ(to_csv(build(parts, words).table), "a0 . . .,b0\n");
}

TEST(Grid, WordsInPdfPointsAreNoticed) {
  std::vector<Word> words = words_of(12, 4);
  for (Word& word : words) word.box = {0.48 * word.box.x, 0.48 * word.box.y, 0.48 * word.box.w, 0.48 * word.box.h};
  EXPECT_TRUE(build(grid_of(12, 4), words).words_seem_wrong);
}

TEST(Grid, WordsAreReadByLineUnlessTheirFileGivesAnOrder) {
  std::vector<Word> words = {
      {{25, 5.5, 9, 4}, "four"}, {{25, 0.5, 9, 4}, "two"}, {{2, 6, 9, 3}, "three"}, {{2, 2, 9, 2}, "one"}};
  EXPECT_EQ(build(grid_of(1, 1), words).table.at(0, 0).text, "one two three four");
  for (int i = 0; i < 4; ++i) words[i].order = {{0, 0, -1.0 * i}};
  EXPECT_EQ(build(grid_of(1, 1), words).table.at(0, 0).text, "one three two four");
}

TEST(Grid, OverlappingSpansGiveWayToTheBetterAndStopAtTheHeader) {
  std::vector<Detection> parts = grid_of(4, 3);
  parts.insert(parts.end(), {{{0, 0, 150, 10}, 0.9, kColumnHeader},
                             {{0, 10, 150, 10}, 0.6, kSpanningCell},
                             {{100, 0, 50, 30}, 0.8, kSpanningCell},
                             {{0, 30, 150, 10}, 0.7, kProjectedRowHeader}});
  const Table table = build(parts, words_of(4, 3)).table;
  EXPECT_EQ(to_html(table),
            "<table>\n<thead>\n<tr><th>a0</th><th>b0</th><th>c0</th></tr>\n</thead>\n<tbody>\n"
            "<tr><td colspan=\"2\">a1 b1</td><td rowspan=\"2\">c1 c2</td></tr>\n<tr><td>a2</td><td>b2</td></tr>\n"
            "<tr><td colspan=\"3\">a3 b3 c3</td></tr>\n</tbody>\n</table>\n");
  EXPECT_TRUE(table.at(3, 1).projected_row_header);
}

TEST(Grid, TheMiddleOfSixtyRowsIsAsGoodAsTheTop) {
  const Table table = build(grid_of(60, 2), words_of(60, 2)).table;
  ASSERT_EQ(table.rows(), 60);
  for (int row = 0; row < 60; ++row) EXPECT_EQ(table.at(row, 1).text, fmt::format("b{}", row));
}

TEST(Grid, PastTheLimitIsRefused) {
  EXPECT_THAT([] { build(grid_of(900, 30), {}); }, is_refused_with("20000"));
}

TEST(Grid, RandomBoxesGiveAValidGridThatKeepsEveryWordAndReadsBack) {
  Random random{0};
  const auto any_box = [&](double most) {
    const auto side = [&] { return random.chance(0.05) ? 0 : random.uniform(0, most); };
    return Box{random.uniform(-20, 200), random.uniform(-20, 100), side(), side() / 2};
  };
  int with_spans = 0;
  for (int round = 0; round < 600; ++round) {
    std::vector<Detection> parts = grid_of(random.integer(0, 9), random.integer(0, 5));
    for (int i = random.integer(0, 40); i > 0; --i)
      parts.push_back({any_box(150), random.uniform(0, 1), random.integer(0, 5)});
    std::vector<Word> words(round % 3 == 0 ? 0 : random.integer(1, 60));
    for (Word& word : words) word = {any_box(25), "w"};
    const FilledTable found = build(parts, words);
    const Table& table = found.table;

    std::vector<int> covered(static_cast<size_t>(table.rows()) * table.columns());
    size_t placed = 0;
    for (const Cell& cell : table.cells()) {
      for (int i = 0; i < cell.rows.size() * cell.columns.size(); ++i) {
        ++covered.at(((cell.rows.first + (i / cell.columns.size())) * table.columns()) + cell.columns.first +
                     (i % cell.columns.size()));
      }
      placed += std::ranges::count(cell.text, 'w');
      ASSERT_TRUE(cell.box.w >= 0 && cell.box.h >= 0 && std::isfinite(area_of(cell.box))) << round;
    }
    ASSERT_THAT(covered, testing::Each(1)) << round;
    ASSERT_EQ(placed + found.unplaced.size(), words.size()) << round;
    const Grits back = grits(table, from_html(to_html(table), "html"));
    ASSERT_TRUE(back.top == 1 && back.exact()) << round;
    const Table spread = from_csv(to_csv(table), "csv");
    ASSERT_TRUE(grits(without_empty_edges(table.cells(), "the table"), spread).exact()) << round;
    with_spans += table.has_spans() ? 1 : 0;
  }
  EXPECT_GT(with_spans, 50);
}

}  // namespace
}  // namespace detr::test
