#include <gtest/gtest.h>

#include "tables/tables.h"

namespace detr::test {
namespace {

TEST(Join, KeepsEveryRowOfAVeryLongTable) {
  constexpr int kPages = 2500;
  constexpr int kRowsAPage = 40;
  TableJoiner joiner;
  for (int page = 1; page <= kPages; ++page) {
    std::vector<Cell> cells;
    for (int row = 0; row <= kRowsAPage; ++row) {
      cells.push_back({{row, row + 1}, {0, 1}, row == 0 ? "Number" : std::to_string(((page - 1) * kRowsAPage) + row)});
    }
    ASSERT_TRUE(joiner.add({{.table = Table(cells, "a page"), .page = page}}).empty());
  }
  const Table table = joiner.finish().at(0).table;
  ASSERT_EQ(table.rows(), (kPages * kRowsAPage) + 1);
  for (int row = 1; row < table.rows(); ++row) ASSERT_EQ(table.at(row, 0).text, std::to_string(row));
}

TEST(Join, KeepsEachPartsDoubts) {
  const Table part({{{0, 1}, {0, 1}, "Number"}, {{1, 2}, {0, 1}, "1"}}, "a page");
  TableJoiner joiner;
  joiner.add({{.table = part, .page = 1, .doubts = {"First."}}});
  joiner.add({{.table = part, .page = 2, .doubts = {"Second."}}});
  EXPECT_EQ(joiner.finish().at(0).doubts, (std::vector<std::string>{"First.", "In the part on page 2: Second."}));
}

}  // namespace
}  // namespace detr::test
