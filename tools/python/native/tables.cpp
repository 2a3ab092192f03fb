#include "detr/tables.h"

#include "detr/detr.h"
#include "tools/package/native/calls.h"

namespace detr::package {
namespace {

using Corners = std::array<double, 4>;

// The members of detr_cpp.Cell, with each range as its two ends.
using CellFields = std::tuple<std::array<int, 2>, std::array<int, 2>, std::string, Corners, double, bool, bool,
                              std::optional<double>, int, std::optional<std::variant<double, std::string>>>;

Corners corners_of(const Box& box) { return {box.x, box.y, box.x + box.w, box.y + box.h}; }

py::list fields_of(const Table& table) {
  py::list cells;
  for (const Cell& cell : table.cells()) {
    cells.append(py::make_tuple(
        std::array{cell.rows.first, cell.rows.end}, std::array{cell.columns.first, cell.columns.end},
        text_of(cell.text), corners_of(cell.box), cell.score, cell.column_header, cell.projected_row_header,
        cell.confidence, cell.page, cell.value ? std::optional(cell.value->content) : std::nullopt));
  }
  return cells;
}

Table table_of(const std::vector<CellFields>& given) {
  std::vector<Cell> cells;
  cells.reserve(given.size());
  for (const auto& [rows, columns, text, box, score, header, projected, confidence, page, value] : given) {
    cells.push_back({{rows[0], rows[1]},
                     {columns[0], columns[1]},
                     text,
                     {box[0], box[1], box[2] - box[0], box[3] - box[1]},
                     score,
                     header,
                     projected,
                     confidence,
                     page});
    if (value) cells.back().value = CellValue{*value};
  }
  return {std::move(cells), "the table"};
}

py::list doubts_of(const ExtractedTable& found) {
  py::list doubts;
  for (const std::string& doubt : found.doubts) doubts.append(text_of(doubt));
  return doubts;
}

py::tuple cells_and_doubts(const ExtractedTable& found) {
  return py::make_tuple(fields_of(found.table), doubts_of(found));
}

py::list with_values(const std::vector<Table>& tables, const std::string& locale) {
  std::vector<ExtractedTable> document;
  document.reserve(tables.size());
  for (const Table& table : tables) document.push_back({table});
  {
    const py::gil_scoped_release released;
    read_values(document, locale);
  }
  py::list all;
  for (const ExtractedTable& found : document) all.append(cells_and_doubts(found));
  return all;
}

// The tables, and what each page's reading had to say. Throws if no page could be read.
py::tuple extract_all(const std::vector<Picture::Given>& inputs, const std::string& chosen_pages,
                      const std::string& password, const Extraction& extraction, const std::string& device) {
  const std::vector<Picture> pictures(inputs.begin(), inputs.end());
  std::vector<ExtractedTable> tables;
  std::vector<Message> messages;
  run_interruptibly([&] {
    std::vector<InputPage> pages;
    for (const HeldMessages held(messages); const Picture& picture : pictures) {
      if (picture.file().empty()) {
        pages.push_back({.image = picture.read(Colour::kBgr)});
      } else {
        std::ranges::move(list_pages({picture.file()}, {chosen_pages, password}, extraction.words),
                          std::back_inserter(pages));
      }
    }
    extraction.words.files_for(files_of(pages));
    bool all_failed = !pages.empty();
    extract(std::move(pages), extraction, torch_backend(device), [&](PageResult result) {
      std::ranges::move(result.tables, std::back_inserter(tables));
      std::ranges::move(result.messages, std::back_inserter(messages));
      all_failed &= result.failed;
    });
    if (all_failed) throw Error(std::ranges::find(messages, LogLevel::kError, &Message::level)->text);
  });
  py::list all;
  for (const ExtractedTable& found : tables) {
    py::list unplaced;
    for (const Word& word : found.unplaced) unplaced.append(py::make_tuple(text_of(word.text), corners_of(word.box)));
    all.append(py::make_tuple(fields_of(found.table), text_of(found.source), found.page, found.last_page,
                              corners_of(found.box), text_of(found.caption), found.score, unplaced, doubts_of(found)));
  }
  return py::make_tuple(all, listed(messages));
}

}  // namespace

void bind_tables(py::module_& module) {
  py::enum_<Ocr>(module, "Ocr").value("never", Ocr::kNever).value("auto", Ocr::kAuto).value("always", Ocr::kAlways);
  py::class_<ExtractOptions>(module, "ExtractOptions")
      .def(py::init<double, double, Ocr, std::string, bool, bool, std::vector<std::string>>())
      .def("point", [](ExtractOptions& options, const std::vector<std::string>& areas, const std::string& columns,
                       const std::optional<std::filesystem::path>& file) {
        options.pointing = parse_pointing(areas, columns, file.value_or(""));
      });
  py::class_<Extraction>(module, "Extraction")
      .def(py::init<ModelChoice, ModelChoice, ExtractOptions, GivenWords, bool, bool, bool, std::string>());
  py::class_<Table>(module, "Table")
      .def(py::init(&table_of))
      .def_static("read", read_table, Released())
      .def("shape", [](const Table& table) { return std::pair(table.rows(), table.columns()); })
      .def("header_rows", &Table::header_rows)
      .def("has_boxes", &Table::has_boxes)
      .def("to_html", to_html)
      .def("to_csv", to_csv)
      .def("to_markdown", to_markdown);
  py::class_<ExtractedTable>(module, "ReadTable")
      .def_static("read", read_table_with_doubts, Released())
      .def("cells_and_doubts", cells_and_doubts);
  module.def("extract", extract_all);
  module.def("with_values", with_values);
  module.def(
      "grits",
      [](const Table& truth, const Table& predicted) {
        const Grits scores = grits(truth, predicted);
        return std::tuple(scores.top, scores.con, scores.loc);
      },
      Released());
}

}  // namespace detr::package
