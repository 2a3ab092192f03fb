#include "tables/extract/page_bytes.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace detr {

// cereal finds these by their name and namespace. The bindings stop compiling when a struct gains a member.
#define DETR_MEMBERS(Type, ...)                  \
  template <typename Archive>                    \
  void serialize(Archive& archive, Type& item) { \
    auto& [__VA_ARGS__] = item;                  \
    archive(__VA_ARGS__);                        \
  }

// NOLINTBEGIN(misc-use-internal-linkage,bugprone-macro-parentheses)
DETR_MEMBERS(Box, x, y, w, h)
DETR_MEMBERS(Range, first, end)
DETR_MEMBERS(Word, box, text, order, confidence)
DETR_MEMBERS(CellValue, content, format)
DETR_MEMBERS(Cell, rows, columns, text, box, score, column_header, projected_row_header, confidence, page, value)
DETR_MEMBERS(ExtractedTable, table, unplaced, words_seem_wrong, box, turned, source, page, last_page, caption, score,
             doubts, words)
DETR_MEMBERS(Message, level, text)
DETR_MEMBERS(PageResult, index, tables, messages, failed, ends_file)
DETR_MEMBERS(ReadPage, result, words)
#undef DETR_MEMBERS

template <typename Archive>
void save(Archive& archive, const Table& table) {
  archive(table.cells());
}

template <typename Archive>
void load(Archive& archive, Table& table) {
  std::vector<Cell> cells;
  archive(cells);
  table = Table(std::move(cells), "a worker's table");
}
// NOLINTEND(misc-use-internal-linkage,bugprone-macro-parentheses)

std::string page_to_bytes(const ReadPage& page) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(page);
  return std::move(stream).str();
}

ReadPage page_from_bytes(const std::string& bytes) {
  std::istringstream stream(bytes);
  ReadPage page;
  cereal::BinaryInputArchive{stream}(page);
  return page;
}

}  // namespace detr
