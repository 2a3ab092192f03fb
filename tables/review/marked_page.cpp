#include "tables/review/marked_page.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"

namespace detr {
namespace {

constexpr int kMarkedPageVersion = 1;

Json stored_box(const Box& box) { return {box.x, box.y, box.w, box.h}; }
Box restored_box(const Json& list) { return {list.at(0), list.at(1), list.at(2), list.at(3)}; }

Json stored_table(const MarkedTable& table) {
  const Stencil& stencil = table.stencil;
  Json spans = Json::array();
  for (const Cell& span : stencil.spans)
    spans.push_back({span.rows.first, span.rows.end, span.columns.first, span.columns.end, span.projected_row_header});
  return {{"angle", stencil.angle},
          {"columns", stencil.edges[kAcross]},
          {"rows", stencil.edges[kDown]},
          {"header_rows", stencil.header_rows},
          {"spans", spans},
          {"score", table.score},
          {"caption", table.caption},
          {"doubts", table.doubts}};
}

MarkedTable restored_table(const Json& entry, const std::string& source) {
  Stencil stencil{.angle = entry.at("angle"), .header_rows = entry.at("header_rows")};
  entry.at("columns").get_to(stencil.edges[kAcross]);
  entry.at("rows").get_to(stencil.edges[kDown]);
  for (const Json& span : entry.at("spans"))
    stencil.spans.push_back(
        {.rows = {span.at(0), span.at(1)}, .columns = {span.at(2), span.at(3)}, .projected_row_header = span.at(4)});
  for (const Axis axis : {kAcross, kDown}) {
    const auto overruns = [&](const Cell& span) { return range_of(span, axis).end > stencil.lines(axis); };
    if (stencil.lines(axis) < 1 || !std::ranges::is_sorted(stencil.edges[axis]) ||
        std::ranges::any_of(stencil.spans, overruns)) {
      throw InputError("{}: expected rising edges, and spans within them.\nRestore the file, or remove it.", source);
    }
  }
  return {stencil, entry.at("score"), entry.at("caption"), entry.at("doubts")};
}

MarkedPage restored_page(const Json& stored, const std::string& source) {
  if (stored.at("format_version") > kMarkedPageVersion)
    throw InputError("{}: these corrections are of a later release.\nUse that release, or a newer one.", source);
  MarkedPage page{.size = {stored.at("width").get<double>(), stored.at("height").get<double>()},
                  .has_own_words = stored.at("has_own_words"),
                  .reviewed = stored.at("reviewed")};
  for (const Json& entry : stored.at("tables")) page.tables.push_back(restored_table(entry, source));
  for (const Json& box : stored.at("settled")) page.settled.push_back(restored_box(box));
  for (const Json& entry : stored.at("words")) {
    Word& word = page.words.emplace_back(Word{restored_box(entry.at(0)), entry.at(1)});
    if (!entry.at(2).is_null()) word.confidence = entry.at(2).get<double>();
    if (!entry.at(3).is_null()) word.order = entry.at(3).get<std::array<double, 3>>();
  }
  return page;
}

}  // namespace

void MarkedPage::take_words(const std::vector<Word>& read, const Box& area) {
  const auto is_open = [&](const Word& word) {
    const auto holds_it = [&](const Box& box) { return holds_centre(box, word.box); };
    return holds_it(area) && std::ranges::none_of(settled, holds_it);
  };
  if (!read.empty()) std::erase_if(words, is_open);
  std::ranges::copy_if(read, std::back_inserter(words), is_open);
  settled.push_back(area);
}

int MarkedPage::add(const ExtractedTable& found) {
  take_words(found.words, found.box);
  MarkedTable table{stencil_of(found), found.score, found.caption, found.doubts};
  const double clearance = usual_height(table.stencil.covered(words)) / 5;  // keeps the frame off the text
  for (std::vector<double>& edges : table.stencil.edges) {
    edges.front() -= clearance;
    edges.back() += clearance;
  }
  const auto is_lower = [&](const MarkedTable& other) {
    return other.stencil.on_page(other.stencil.box()).y > along(kDown, found.box).centre();
  };
  const auto place = tables.insert(std::ranges::find_if(tables, is_lower), std::move(table));
  return static_cast<int>(place - tables.begin());
}

std::vector<ExtractedTable> MarkedPage::extracted(const std::string& source, int page) const {
  std::vector<ExtractedTable> all;
  for (const auto& [stencil, score, caption, doubts] : tables) {
    ExtractedTable& found = all.emplace_back(ExtractedTable{.table = stencil.filled(stencil.covered(words), source),
                                                            .turned = stencil.is_sideways(),
                                                            .source = source,
                                                            .page = page,
                                                            .last_page = page,
                                                            .caption = caption,
                                                            .score = reviewed ? 1 : score,
                                                            .doubts = doubts});
    found.box = found.table.box();
  }
  return all;
}

std::string stored_text(const MarkedPage& page) {
  Json tables = Json::array();
  Json settled = Json::array();
  Json words = Json::array();
  std::ranges::transform(page.tables, std::back_inserter(tables), stored_table);
  std::ranges::transform(page.settled, std::back_inserter(settled), stored_box);
  for (const auto& [box, text, order, confidence] : page.words)
    words.push_back({stored_box(box), text, confidence ? Json(*confidence) : Json(), order ? Json(*order) : Json()});
  return json_text({{"format_version", kMarkedPageVersion},
                    {"reviewed", page.reviewed},
                    {"width", page.size.width},
                    {"height", page.size.height},
                    {"has_own_words", page.has_own_words},
                    {"tables", std::move(tables)},
                    {"settled", std::move(settled)},
                    {"words", std::move(words)}});
}

MarkedPage read_marked_page(const fs::path& file) {
  try {
    return restored_page(Json::parse(read_text(file, kLargestSmallFile)), file.string());
  } catch (const Json::exception& error) {
    throw InputError("{}: cannot read these corrections: {}.\nRestore the file, or remove it.", file.string(),
                     error.what());
  }
}

}  // namespace detr
