#include <climits>

#include "detr/tables.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

TEST(Table, RefusesASpanThatIsNegativeEmptyOrBackwards) {
  const Cell good{{0, 1}, {0, 1}};
  for (const Range bad : {Range{2, 2}, {3, 1}, {0, 0}, {-1, 0}, {-1, 2}, {-3, -2}, {INT_MIN, 1}, {INT_MAX, INT_MIN}}) {
    const std::string found = fmt::format("found {} up to {}", bad.first, bad.end);
    EXPECT_THAT([&] { Table({good, {bad, {1, 2}}}, "mine"); }, is_refused_with("mine: cell 1: expected rows")) << found;
    EXPECT_THAT([&] { Table({good, {{1, 2}, bad}}, "mine"); }, is_refused_with("mine: cell 1: expected columns"));
    EXPECT_THAT([&] { Table({{bad, bad}}, "mine"); }, is_refused_with(found));
  }
  EXPECT_THAT([] { Table({{{0, INT_MAX}, {0, INT_MAX}}}, "mine"); }, is_refused_with("at most 1000 rows"));
}

TEST(Table, RefusesASlotOrCellThatItLacks) {
  Table table({{{1, 2}, {2, 3}, "last"}}, "mine");
  EXPECT_EQ(table.at(1, 2).text, "last");
  for (const auto& slot : {std::pair{0, 3}, {1, -1}, {2, 0}, {-1, 0}}) {
    EXPECT_THAT([&] { std::ignore = table.at(slot.first, slot.second); }, is_refused_with("of 2 x 3"));
  }
  EXPECT_THAT([&] { table.set_text(6, ""); }, is_refused_with("cell 6"));
  EXPECT_THAT([&] { table.set_box(-1, {}); }, is_refused_with("cell -1"));
}

TEST(Table, JoinsItsHeaderRowsIntoOne) {
  std::vector<Cell> cells = {
      {{0, 2}, {0, 1}, "Region"}, {{0, 1}, {1, 3}, "2024"}, {{1, 2}, {1, 2}, "Q1"}, {{1, 2}, {2, 3}, ""}};
  for (Cell& cell : cells) cell.column_header = true;
  cells.push_back({{2, 4}, {0, 1}, "North"});
  const Table joined = with_one_header(Table(cells, "a table"));
  EXPECT_EQ(to_csv(joined), "Region,2024 / Q1,2024\nNorth,,\nNorth,,\n");
  EXPECT_EQ(joined.header_rows(), 1);
}

}  // namespace
}  // namespace detr::test
