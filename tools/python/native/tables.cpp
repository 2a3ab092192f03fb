#include "detr/tables.h"

#include "tools/python/native/calls.h"

namespace detr::package {
namespace {

Json corners_of(const Box& box) { return {box.x, box.y, box.x + box.w, box.y + box.h}; }

// The members of each detr_cpp.Cell, with a range as its two ends.
Json fields_of(const Table& table) {
  Json cells = Json::array();
  for (const Cell& cell : table.cells()) {
    const Json value = cell.value ? std::visit([](const auto& one) { return Json(one); }, cell.value->content) : Json();
    cells.push_back({{cell.rows.first, cell.rows.end},
                     {cell.columns.first, cell.columns.end},
                     cell.text,
                     corners_of(cell.box),
                     cell.score,
                     cell.column_header,
                     cell.projected_row_header,
                     cell.confidence ? Json(*cell.confidence) : Json(),
                     cell.page,
                     value});
  }
  return cells;
}

Table table_of(const Json& given) {
  std::vector<Cell> cells;
  for (const Json& fields : given) {
    const auto [left, top, right, bottom] = fields.at(3).get<std::array<double, 4>>();
    Cell& cell = cells.emplace_back(Cell{.rows = {fields.at(0).at(0), fields.at(0).at(1)},
                                         .columns = {fields.at(1).at(0), fields.at(1).at(1)},
                                         .text = fields.at(2),
                                         .box = {left, top, right - left, bottom - top},
                                         .score = fields.at(4),
                                         .column_header = fields.at(5),
                                         .projected_row_header = fields.at(6),
                                         .page = fields.at(8)});
    if (!fields.at(7).is_null()) cell.confidence = fields[7].get<double>();
    if (fields.at(9).is_number()) cell.value = CellValue{fields[9].get<double>()};
    if (fields.at(9).is_string()) cell.value = CellValue{fields[9].get<std::string>()};
  }
  return {std::move(cells), "the table"};
}

// The members of a detr_cpp.Table.
Json members_of(const ExtractedTable& found) {
  Json unplaced = Json::array();
  for (const Word& word : found.unplaced) unplaced.push_back(Json::array({word.text, corners_of(word.box)}));
  return {{"cells", fields_of(found.table)},
          {"file", found.source},
          {"page", found.page},
          {"last_page", found.last_page},
          {"box", corners_of(found.box)},
          {"caption", found.caption},
          {"score", found.score},
          {"unplaced_words", unplaced},
          {"doubts", found.doubts}};
}

Json each_of(const std::vector<ExtractedTable>& tables) {
  Json all = Json::array();
  for (const ExtractedTable& found : tables) all.push_back(members_of(found));
  return all;
}

Json with_values(const Json& request, const Emit& /*emit*/) {
  std::vector<ExtractedTable> document;
  for (const Json& cells : request.at("tables")) document.push_back({table_of(cells)});
  read_values(document, request.at("locale"));
  return each_of(document);
}

Extraction extraction_of(const Json& request) {
  const auto model = [&](const char* key) {
    const Json& given = request.at(key);
    return given.is_number() ? ModelChoice(detector_of(given)) : ModelChoice(path_of(given).string());
  };
  const std::map<std::string, Ocr> choices = {{"auto", Ocr::kAuto}, {"always", Ocr::kAlways}, {"never", Ocr::kNever}};
  return {.model = model("model"),
          .finder = model("detector"),
          .options = {.threshold = request.at("threshold"),
                      .finder_threshold = request.at("detector_threshold"),
                      .ocr = choices.at(request.at("ocr")),
                      .language = request.at("language"),
                      .drop_leaders = request.at("drop_leaders"),
                      .keep_blank_rows = request.at("keep_blank_rows"),
                      .without = request.at("without"),
                      .pointing =
                          parse_pointing(request.at("areas"), request.at("columns"), path_of(request.at("template")))},
          .words = words_of(request.at("words")),
          .join = request.at("join"),
          .one_header = request.at("one_header"),
          .text = request.at("text"),
          .locale = request.at("locale"),
          .timeout = request.at("timeout")};
}

// Emits each page's tables, and what its reading had to say.
Json extract_all(const Json& request, const Emit& emit) {
  const Extraction extraction = extraction_of(request);
  std::vector<Message> messages;
  std::vector<InputPage> pages;
  for (const HeldMessages held(messages); const Json& given : request.at("sources")) {
    const Picture picture(given);
    if (picture.file().empty()) {
      pages.push_back({.image = picture.read(Colour::kBgr)});
    } else {
      std::ranges::move(list_inputs({picture.file()}, extraction.words), std::back_inserter(pages));
    }
  }
  {
    const HeldMessages held(messages);
    const PageChoice choice{request.at("pages"), request.at("password"), {}, extraction.timeout, thread_count()};
    pages = pages_of(std::move(pages), choice, extraction.words);
  }
  extraction.words.files_for(files_of(pages));
  extract(std::move(pages), extraction, torch_backend(request.at("device")), [&](const PageResult& result) {
    emit({{"tables", each_of(result.tables)}, {"messages", listed(result.messages)}, {"failed", result.failed}});
  });
  return listed(messages);
}

Json compare_tables(const Json& request, const Emit& /*emit*/) {
  const auto table = [&](const char* key) {
    const Json& given = request.at(key);
    return given.contains("file") ? read_table(path_of(given["file"])) : table_of(given.at("cells"));
  };
  const Table truth = table("truth");
  const Table predicted = table("predicted");
  const Grits scores = grits(truth, predicted);
  Json result = {{"top", scores.top}, {"con", scores.con}, {"exact", scores.exact()}};
  if (truth.has_boxes() && predicted.has_boxes()) result["loc"] = scores.loc;
  return result;
}

}  // namespace

void add_table_calls(Calls& calls) {
  calls.insert({{"extract", extract_all}, {"with_values", with_values}, {"grits", compare_tables}});
  calls["read_table"] = [](const Json& request, const Emit&) {
    return members_of(read_table_with_doubts(path_of(request.at("file"))));
  };
  const auto add_view = [&](const char* name, auto view) {
    calls[name] = [view](const Json& request, const Emit&) { return Json(view(table_of(request.at("cells")))); };
  };
  add_view("measure",
           [](const Table& table) { return std::array{table.rows(), table.columns(), table.header_rows()}; });
  add_view("to_html", to_html);
  add_view("to_csv", to_csv);
  add_view("to_markdown", to_markdown);
}

}  // namespace detr::package
