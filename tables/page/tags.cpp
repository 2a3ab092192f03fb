#include "tables/page/tags.h"

#include <map>

#include "tables/table.h"

namespace detr {
namespace {

using pdfium::Handle;

// A tree may have been made to loop.
constexpr int kDeepestTag = 32;
constexpr int kMostTags = 200'000;

class TagReader {
 public:
  explicit TagReader(std::span<const PdfObject> objects) {
    for (const PdfObject& object : objects) {
      if (object.type == pdfium::kText) contents_[pdf_->content_id(object.handle)] |= object.box;
    }
    contents_.erase(-1);
  }

  void find_tables(Handle tag, int depth, std::vector<std::vector<Cell>>& tables) {
    if (tag == nullptr || depth > kDeepestTag) return;
    if (type_of(tag) == u"Table") {
      if (std::vector<Cell> cells = cells_of(tag); !cells.empty()) tables.push_back(std::move(cells));
    }
    for (Handle child : children_of(tag)) find_tables(child, depth + 1, tables);
  }

 private:
  // One that has nothing on this page is null.
  std::vector<Handle> children_of(Handle tag) {
    std::vector<Handle> children;
    for (int i = 0; i < pdf_->count_tag_children(tag) && ++seen_ < kMostTags; ++i)
      children.push_back(pdf_->tag_child(tag, i));
    return children;
  }

  [[nodiscard]] std::u16string type_of(Handle tag) const {
    std::array<char16_t, 16> type{};
    pdf_->tag_type(tag, type.data(), sizeof(type));
    return type.data();
  }

  [[nodiscard]] int span_of(Handle cell, const char* name) const {
    for (int i = 0; cell != nullptr && i < pdf_->count_attributes(cell); ++i) {
      if (float span = 0; pdf_->attribute_number(pdf_->attribute_value(pdf_->attributes(cell, i), name), &span) != 0)
        return span >= 1 && span < kMostLines ? static_cast<int>(span) : 1;
    }
    return 1;
  }

  cv::Rect2d box_of_text(Handle tag, int depth) {
    cv::Rect2d box;
    for (int i = 0;
         const Handle child : tag != nullptr && depth < kDeepestTag ? children_of(tag) : std::vector<Handle>()) {
      const auto content = contents_.find(pdf_->child_content_id(tag, i++));
      box |= content != contents_.end() ? content->second : box_of_text(child, depth + 1);
    }
    return box;
  }

  std::vector<Handle> rows_of(Handle table) {
    std::vector<Handle> rows;
    for (Handle child : children_of(table)) {
      const std::u16string type = type_of(child);
      const bool is_group = type == u"THead" || type == u"TBody" || type == u"TFoot";
      for (Handle row : is_group ? children_of(child) : std::vector{child}) {
        if (type_of(row) == u"TR") rows.push_back(row);
      }
    }
    return rows;
  }

  std::vector<Cell> cells_of(Handle table) {
    std::vector<Cell> cells;
    std::vector<int> taken_until;  // of each column
    for (int row = 0; Handle tag : rows_of(table)) {
      int column = 0;
      for (Handle cell : children_of(tag)) {
        while (column < std::ssize(taken_until) && taken_until[column] > row) ++column;
        const Range rows{row, row + span_of(cell, "RowSpan")};
        const Range columns{column, column + span_of(cell, "ColSpan")};
        if (columns.end > (row == 0 ? kMostLines : std::ssize(taken_until))) return {};
        taken_until.resize(std::max<size_t>(taken_until.size(), columns.end));
        for (; column < columns.end; ++column) {
          if (std::exchange(taken_until[column], rows.end) > row) return {};
        }
        if (const cv::Rect2d box = box_of_text(cell, 0); !box.empty())
          cells.push_back({rows, columns, "", {box.x, box.y, box.width, box.height}});
      }
      if (std::ranges::count(taken_until, row++) > 0) return {};
    }
    return cells;
  }

  pdfium::Access pdf_;
  std::map<int, cv::Rect2d> contents_;  // by their marked-content ids
  int seen_ = 0;
};

}  // namespace

std::vector<std::vector<Cell>> read_table_tags(Handle page, std::span<const PdfObject> objects) {
  const pdfium::Access pdf;
  const pdfium::Owned tree = pdfium::owned(pdf->load_tags(page), &pdfium::Library::close_tags);
  std::vector<std::vector<Cell>> tables;
  if (!tree) return tables;
  TagReader reader(objects);
  for (int i = 0; i < pdf->count_roots(tree.get()); ++i) reader.find_tables(pdf->root(tree.get(), i), 0, tables);
  return tables;
}

}  // namespace detr
