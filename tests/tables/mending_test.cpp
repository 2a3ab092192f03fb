// A model's grid that is wrong in one way, and the page's evidence against it.
#include <gmock/gmock.h>

#include "tables/grid/grid.h"

namespace detr::test {
namespace {

// A table of 300 x 120 pixels, whose words are 10 high.
class Mended : public testing::Test {
 protected:
  void say(double x, double y, const std::string& text) {
    words_.push_back({{x, y, 5.0 * static_cast<double>(text.size()), 10}, text});
  }

  void rule(std::initializer_list<double> xs, std::initializer_list<double> ys) {
    for (const double x : xs) mending_.rules.push_back({x, 0, 0, 120});
    for (const double y : ys) mending_.rules.push_back({0, y, 300, 0});
  }

  // As the model has it.
  Table table(const std::vector<double>& xs, const std::vector<double>& ys, std::vector<Detection> parts = {}) {
    for (size_t i = 1; i < xs.size(); ++i) parts.push_back({{xs[i - 1], 0, xs[i] - xs[i - 1], 120}, 1, kColumn});
    for (size_t i = 1; i < ys.size(); ++i) parts.push_back({{0, ys[i - 1], 300, ys[i] - ys[i - 1]}, 1, kRow});
    return build_table(parts, 0.5, words_, "the table", mending_).table;
  }

  void say_in_three_rows() {
    for (const double y : {5, 45, 85}) {
      say(5, y, "a");
      say(155, y, "b");
    }
  }

  std::vector<Word> words_;
  Mending mending_{Corrections(kAsRead)};
};

TEST_F(Mended, ARuleDividesARow) {
  say_in_three_rows();
  EXPECT_EQ(table({0, 150, 300}, {0, 40, 120}).rows(), 2);
  rule({}, {80});
  EXPECT_EQ(table({0, 150, 300}, {0, 40, 120}).rows(), 3);
}

TEST_F(Mended, InAFullGridTextWrapsButFiguresDoNot) {
  say_in_three_rows();
  say(155, 100, "more");
  rule({150}, {40, 80});
  EXPECT_EQ(to_csv(table({0, 150, 300}, {0, 40, 80, 98, 120})), "a,b\na,b\na,b more\n");
  words_[5].text = "1";
  words_[6].text = "2";
  EXPECT_EQ(to_csv(table({0, 150, 300}, {0, 40, 80, 98, 120})), "a,b\na,b\na,1\n,2\n");
}

TEST_F(Mended, CellsAreMergedJustWhereARuleIsMissing) {
  say_in_three_rows();
  words_.erase(words_.begin() + 4);
  rule({150}, {40});
  mending_.rules.push_back({150, 80, 150, 0});
  const Table found = table({0, 150, 300}, {0, 40, 80, 120}, {{{0, 0, 300, 40}, 1, kSpanningCell}});
  EXPECT_EQ(found.at(0, 0).columns, (Range{0, 1}));
  EXPECT_EQ(found.at(1, 0).rows, (Range{1, 3}));
}

TEST_F(Mended, AnEdgeDoesNotPartAPhrase) {
  say_in_three_rows();
  say(132, 105, "(in");
  say(150, 105, "millions)");
  EXPECT_EQ(table({0, 150, 300}, {0, 40, 80, 100, 120}).at(3, 1).text, "(in millions)");
}

TEST_F(Mended, LinesOfFiguresAreRowsUnlessInBrackets) {
  for (const double y : {5, 45, 85}) {
    for (const double x : {5, 105, 205}) say(x, y, x < 100 ? "a" : "12");
  }
  EXPECT_EQ(table({0, 100, 200, 300}, {0, 40, 120}).rows(), 3);
  words_[7].text = words_[8].text = "(3)";
  EXPECT_EQ(table({0, 100, 200, 300}, {0, 40, 120}).rows(), 2);
}

TEST_F(Mended, AHyphenStaysOnlyInACompound) {
  double y = 0;
  for (const char* line : {"Per-", "cent", "long-", "term", "2010-", "2012", "pre-", "and", "Anglo-", "Saxon"}) {
    say(5, y += 11, line);
  }
  EXPECT_EQ(table({0, 300}, {0, 125}).at(0, 0).text, "Percent long-term 2010-2012 pre- and Anglo-Saxon");
}

TEST(Leaders, GoButPointsStay) {
  const auto dropped = [](const std::string& label, const std::string& figure) {
    Table table({{{0, 1}, {0, 1}, label}, {{0, 1}, {1, 2}, figure}}, "the table");
    drop_leaders(table);
    return table.at(0, 0).text + "|" + table.at(0, 1).text;
  };
  EXPECT_EQ(dropped("Total ......", "12"), "Total|12");
  EXPECT_EQ(dropped("Acme Inc. . . .", ". . .5"), "Acme Inc.|.5");
  EXPECT_EQ(dropped("Total.......", "..."), "Total|...");
  EXPECT_EQ(dropped("and so on...", ".."), "and so on...|..");
}

}  // namespace
}  // namespace detr::test
