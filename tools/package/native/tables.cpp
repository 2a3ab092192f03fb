#include "detr/tables.h"

#include "detr/detr.h"
#include "tools/extract_inputs.h"
#include "tools/package/native/calls.h"

namespace detr::package {
namespace {

using Corners = std::array<double, 4>;

// The members of detr_cpp.Cell, with each range as its two ends.
using CellFields = std::tuple<std::array<int, 2>, std::array<int, 2>, std::string, Corners, double, bool, bool,
                              std::optional<double>, int>;

Corners corners_of(const Box& box) { return {box.x, box.y, box.x + box.w, box.y + box.h}; }

py::list fields_of(const Table& table) {
  py::list cells;
  for (const Cell& cell : table.cells()) {
    cells.append(py::make_tuple(std::array{cell.rows.first, cell.rows.end},
                                std::array{cell.columns.first, cell.columns.end}, text_of(cell.text),
                                corners_of(cell.box), cell.score, cell.column_header, cell.projected_row_header,
                                cell.confidence, cell.page));
  }
  return cells;
}

Table table_of(const std::vector<CellFields>& given) {
  std::vector<Cell> cells;
  cells.reserve(given.size());
  for (const auto& [rows, columns, text, box, score, header, projected, confidence, page] : given) {
    cells.push_back({{rows[0], rows[1]},
                     {columns[0], columns[1]},
                     text,
                     {box[0], box[1], box[2] - box[0], box[3] - box[1]},
                     score,
                     header,
                     projected,
                     confidence,
                     page});
  }
  return {std::move(cells), "the table"};
}

struct Request {
  std::string pages, password;
  GivenWords words;
  int words_page;
  double words_scale;
  bool join;
};

// An image, or a page of a document.
struct Source {
  Picture picture;
  std::shared_ptr<const Document> document;
  int page = 0;
};

std::vector<Source> sources_in(const std::vector<Picture>& pictures, const Request& request) try {
  const std::vector<Range> ranges = request.pages.empty() ? std::vector<Range>() : cli::parse_pages(request.pages);
  std::vector<Source> sources;
  for (const Picture& picture : pictures) {
    if (picture.file().empty()) {
      sources.push_back({picture});
      continue;
    }
    for (const cli::InputPage& page : cli::list_pages(cli::list_files({picture.file()}), ranges, request.password)) {
      if (page.fault) std::rethrow_exception(page.fault);
      sources.push_back({Picture(page.file), page.document, page.page});
    }
  }
  return sources;
} catch (const CLI::ValidationError& error) {
  throw Error(error.what());
}

// make(whether it is for documents) is called only for what there is.
std::vector<ExtractedTable> extract_all(const std::vector<Source>& sources, const Request& request,
                                        const std::function<TableExtractor(bool)>& make) {
  const auto* file = std::get_if<fs::path>(&request.words);
  const bool of_one_image = request.words.index() == 1 || (file != nullptr && fs::is_regular_file(*file));
  std::map<bool, TableExtractor> extractors;
  for (const Source& source : sources) {
    if (request.words.index() != 0 && (source.document || (of_one_image && sources.size() > 1))) {
      throw Error("words: these are for one image, or a folder of them is for several. A document has its own.");
    }
    if (!extractors.contains(source.page > 0)) extractors.emplace(source.page > 0, make(source.page > 0));
  }
  std::vector<std::vector<ExtractedTable>> found(sources.size());
  for_each_image(sources.size(), [&](size_t i) {
    const auto& [picture, document, page] = sources[i];
    if (document) {
      found[i] = extractors.at(true).extract_page(*document, page);
      return;
    }
    const cv::Mat image = picture.read(Colour::kBgr);
    found[i] = extractors.at(false).extract(
        image, words_for(request.words, picture, image, request.words_page, request.words_scale),
        picture.file().empty() ? "the image" : picture.file().string());
  });
  std::vector<ExtractedTable> tables;
  TableJoiner joiner;
  for (std::vector<ExtractedTable>& page : found) {
    std::ranges::move(request.join ? joiner.add(std::move(page)) : std::move(page), std::back_inserter(tables));
  }
  std::ranges::move(joiner.finish(), std::back_inserter(tables));
  return tables;
}

py::list extract(const std::vector<Picture::Given>& inputs, const Request& request,
                 const py::function& make_extractor) {
  const std::vector<Picture> pictures(inputs.begin(), inputs.end());
  std::vector<ExtractedTable> tables;
  run_interruptibly([&] {
    tables = extract_all(sources_in(pictures, request), request, [&](bool for_documents) {
      const py::gil_scoped_acquire acquired;
      return make_extractor(for_documents).cast<TableExtractor>();
    });
  });
  py::list all;
  for (const ExtractedTable& found : tables) {
    py::list unplaced;
    for (const Word& word : found.unplaced) unplaced.append(py::make_tuple(text_of(word.text), corners_of(word.box)));
    all.append(py::make_tuple(fields_of(found.table), text_of(found.source), found.page, found.last_page,
                              corners_of(found.box), text_of(found.caption), found.score, unplaced,
                              found.words_seem_wrong));
  }
  return all;
}

}  // namespace

void bind_tables(py::module_& module) {
  py::enum_<Ocr>(module, "Ocr").value("never", Ocr::kNever).value("auto", Ocr::kAuto).value("always", Ocr::kAlways);
  py::class_<ExtractOptions>(module, "ExtractOptions").def(py::init<double, double, Ocr, std::string, bool, bool>());
  py::class_<TableExtractor>(module, "TableExtractor")
      .def(py::init<const Detector&, const Detector*, const ExtractOptions&>(), Released());
  py::class_<Request>(module, "Request").def(py::init<std::string, std::string, GivenWords, int, double, bool>());
  py::class_<Table>(module, "Table")
      .def(py::init(&table_of))
      .def_static("read", read_table, Released())
      .def("cells", fields_of)
      .def("shape", [](const Table& table) { return std::pair(table.rows(), table.columns()); })
      .def("header_rows", &Table::header_rows)
      .def("has_boxes", &Table::has_boxes)
      .def("to_html", to_html)
      .def("to_csv", to_csv)
      .def("to_markdown", to_markdown);
  module.def("extract", extract);
  module.def(
      "grits",
      [](const Table& truth, const Table& predicted) {
        const Grits scores = grits(truth, predicted);
        return std::tuple(scores.top, scores.con, scores.loc);
      },
      Released());
}

}  // namespace detr::package
