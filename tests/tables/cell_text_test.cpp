#include <gmock/gmock.h>

#include "data/words/scripts.h"
#include "tables/grid/grid.h"
#include "tables/text/captions.h"
#include "tables/text/cell_text.h"

namespace detr::test {
namespace {

// One column, with as many rows of 100 pixels.
Table column_of(const std::vector<Word>& words, int rows, TableKind kind = kGivenWords) {
  std::vector<Detection> parts = {{{0, 0, 1000, 100.0 * rows}, 1, kColumn, 0}};
  for (int row = 0; row < rows; ++row) parts.push_back({{0, 100.0 * row, 1000, 100}, 1, kRow, 0});
  return build_table(parts, 0.5, words, "the table", {Corrections(kind)}).table;
}

std::string read_across(const std::vector<std::string>& left_to_right) {
  std::vector<Word> words;
  words.reserve(left_to_right.size());
  for (const std::string& text : left_to_right)
    words.push_back({{33.0 * static_cast<double>(words.size()), 0, 30, 10}, text});
  return column_of(words, 1).at(0, 0).text;
}

TEST(CellText, HasSpacesOnlyWhereItsScriptHas) {
  EXPECT_EQ(read_across({"东", "京", "Big", "Sight", "の", "駅"}), "东京 Big Sight の駅");
  EXPECT_EQ(read_across({"서울", "역"}), "서울 역");
}

TEST(CellText, RunsFromTheRightInHebrewButForItsLatinWords) {
  EXPECT_EQ(read_across({"12", "גג", "Big", "Sight", "בב", "אא"}), "אא בב Big Sight גג 12");
  EXPECT_EQ(read_across({"the", "old", "בב", "אא", "inn"}), "the old אא בב inn");
  EXPECT_EQ(in_reading_order("12.5-בא"), "אב-12.5");
  EXPECT_EQ(in_reading_order("12%בא"), "אב12%");
}

TEST(CellText, RejoinsABrokenWordInAnyScriptWithCase) {
  for (const auto& [tail, whole] : {std::pair("лица", "таблица"), {"Лица", "таб-Лица"}}) {
    const std::vector<Word> words = {{{0, 0, 30, 10}, "таб-"}, {{0, 12, 30, 10}, tail}};
    EXPECT_EQ(text_of(words, words), whole);
  }
}

TEST(Captions, AreFoundInAnyCase) {
  for (const std::string label : {"Таблица", "ТАБЛИЦА", "таблица", "TABUĽKA", "ΠΙΝΑΚΑΣ"}) {
    const std::vector<Word> words = {{{0, 80, 60, 10}, label}, {{64, 80, 10, 10}, "1"}};
    EXPECT_EQ(find_caption({0, 100, 200, 100}, words), label + " 1");
  }
}

TEST(CellText, OnItsSideIsReadInTheOrderOfItsWords) {
  const Word low{{0, 50, 10, 30}, "low"};
  const Word high{{0, 17, 10, 30}, "high"};
  const Word right{{12, 17, 10, 30}, "right"};
  EXPECT_EQ(column_of({low, high, right}, 1).at(0, 0).text, "low high right");
  EXPECT_EQ(column_of({right, high, low}, 1).at(0, 0).text, "right high low");
}

TEST(Gutters, PartColumnsButNotASignFromItsNumber) {
  const auto columns = [](const std::string& left, double gap, TableKind kind) {
    std::vector<Word> words;
    for (const double y : {0, 100, 200})
      words.insert(words.end(), {{{0, y, 30, 10}, left}, {{30 + gap, y, 30, 10}, "12"}});
    return column_of(words, 3, kind).columns();
  };
  EXPECT_EQ(columns("34", 20, kGivenWords), 2);
  EXPECT_EQ(columns("34", 4, kGivenWords), 1);
  EXPECT_EQ(columns("€", 20, kGivenWords), 1);
  EXPECT_EQ(columns("34", 20, kLabelled), 1);
}

TEST(Gutters, TakeAnEdgeThatCutsTheFigures) {
  std::vector<Detection> parts = {{{0, 0, 112, 90}, 1, kColumn, 0}, {{112, 0, 88, 90}, 1, kColumn, 0}};
  std::vector<Word> words;
  for (const double y : {0, 30, 60}) {
    const double width = y == 0 ? 40 : 30;
    parts.push_back({{0, y, 200, 30}, 1, kRow, 0});
    words.insert(words.end(), {{{0, y + 10, 40, 10}, "Oslo"}, {{130 - width, y + 10, width, 10}, "12"}});
  }
  const auto first_cell = [&](const std::vector<std::string>& without) {
    return build_table(parts, 0.5, words, "the table", {Corrections(kGivenWords, without)}).table.at(0, 0).text;
  };
  EXPECT_EQ(first_cell({}), "Oslo");
  EXPECT_EQ(first_cell({"move-edges-off-words"}), "Oslo 12");
}

TEST(Csv, GuardsFormulasAndNoAmounts) {
  const auto field = [](const std::string& text) { return to_csv(Table({{{0, 1}, {0, 1}, text}}, "the table")); };
  for (const char* amount : {"-$1,200.00", "-€45", "-1 200,50 €", "+£3.5", "-1'200"}) {
    EXPECT_THAT(field(amount), testing::Not(testing::ContainsRegex("'[-+]"))) << amount;
  }
  for (const char* formula : {"-$A$1", "-1+2", "=$1", "-$", "+1 +1"}) EXPECT_EQ(field(formula)[0], '\'') << formula;
}

}  // namespace
}  // namespace detr::test
