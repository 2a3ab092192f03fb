#include "tables/review/edits.h"

#include <map>

#include "base/unicode.h"
#include "tables/text/cell_text.h"

namespace detr {
namespace {

constexpr double kFarthestEdit = 1e6;
constexpr double kThinnestSlot = 0.5;

double place_in(const Settings& edit, const std::string& key) {
  return edit.number(key, -kFarthestEdit, kFarthestEdit);
}

Axis axis_in(const Settings& edit) { return edit.choice("axis", {"columns", "rows"}) == "rows" ? kDown : kAcross; }

Cell slots_in(const Settings& edit, const Stencil& stencil) {
  const auto range = [&](const std::string& key, Axis axis) {
    const Settings ends = edit.section(key);
    const int first = ends.integer("first", 0, stencil.lines(axis) - 1);
    return Range{first, ends.integer("end", first + 1, stencil.lines(axis))};
  };
  return {range("rows", kDown), range("columns", kAcross)};
}

void add_line_at(Stencil& stencil, Axis axis, double place) {
  if (std::ranges::any_of(stencil.edges[axis], [&](double edge) { return std::abs(edge - place) < kThinnestSlot; }))
    throw Error("There is a line there already.");
  stencil.add_edge(axis, place);
}

void add_line(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  add_line_at(stencil, axis_in(edit), place_in(edit, "at"));
}

// At the widest gap between the words of the chosen slots, or else in the middle.
void divide_line(MarkedPage& page, Stencil& stencil, const Settings& edit) {
  const Axis axis = axis_in(edit);
  const Cell chosen = slots_in(edit, stencil);
  const Box box = stencil.box_of_slots(chosen.rows, chosen.columns);
  std::vector<Word> words = stencil.levelled(page.words);
  std::erase_if(words, [&](const Word& word) { return !holds_centre(box, word.box); });
  const std::vector<Interval> bands = bands_of(words, axis, axis == kDown ? -0.4 * usual_height(words) : 0);
  const Lines lines = stencil.grid()[axis];
  std::optional<Interval> widest;
  for (size_t i = 1; i < bands.size(); ++i) {
    const Interval gap{bands[i - 1].to, bands[i].from};
    if (lines.line_at(bands[i - 1]) == lines.line_at(bands[i]) && (!widest || gap.length() > widest->length()))
      widest = gap;
  }
  add_line_at(stencil, axis, widest.value_or(lines.lines[range_of(chosen, axis).first].extent).centre());
}

// It stops at its neighbours.
void move_line(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  const Axis axis = axis_in(edit);
  std::vector<double>& edges = stencil.edges[axis];
  const int line = edit.integer("line", 0, stencil.lines(axis));
  const double least = line == 0 ? -kFarthestEdit : std::min(edges[line - 1] + kThinnestSlot, edges[line]);
  const double most =
      line == stencil.lines(axis) ? kFarthestEdit : std::max(edges[line + 1] - kThinnestSlot, edges[line]);
  edges[line] = std::min(std::max(edges[line] + place_in(edit, "by"), least), most);
}

void remove_line(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  const Axis axis = axis_in(edit);
  if (stencil.lines(axis) == 1) throw Error("A table needs a row and a column. Delete the table instead.");
  stencil.remove_edge(axis, edit.integer("line", 0, stencil.lines(axis)));
}

void move_table(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  for (double& edge : stencil.edges[kAcross]) edge += place_in(edit, "across");
  for (double& edge : stencil.edges[kDown]) edge += place_in(edit, "down");
}

void merge_cells(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  Cell cell = slots_in(edit, stencil);
  if (cell.rows.size() * cell.columns.size() == 1) throw Error("Select several cells to merge them.");
  cell.projected_row_header = cell.rows.size() == 1 && cell.columns.size() == stencil.lines(kAcross);
  stencil.merge(cell);
}

void split_cells(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  const Cell chosen = slots_in(edit, stencil);
  if (std::erase_if(stencil.spans, [&](const Cell& span) { return share_a_slot(span, chosen); }) == 0)
    throw Error("No merged cell is selected. To part a cell, add a line through it.");
}

void mark_header(MarkedPage& /*page*/, Stencil& stencil, const Settings& edit) {
  stencil.set_header(edit.integer("rows", 0, stencil.lines(kDown)));
}

// The text becomes one word where the cell's were, and so goes with them when lines change.
void type_text(MarkedPage& page, Stencil& stencil, const Settings& edit) {
  const Cell slot = slots_in(edit, stencil);
  const Cell cell = stencil.filled({}, edit.source()).at(slot.rows.first, slot.columns.first);
  const Box room = stencil.box_of_slots(cell.rows, cell.columns);
  std::optional<Box> written;
  std::erase_if(page.words, [&](const Word& word) {
    const Box box = stencil.levelled(word.box);
    if (holds_centre(room, box)) written = hull_of(written.value_or(box), box);
    return holds_centre(room, box);
  });
  const Box middle{room.x + (room.w / 4), room.y + (room.h / 4), room.w / 2, room.h / 2};
  const std::string text = single_spaced(edit.text("text"));
  if (!text.empty()) page.words.push_back({stencil.on_page(written.value_or(middle)), text});
  page.settled.push_back(cell.box);
}

void delete_table(MarkedPage& page, int table) {
  const Stencil& stencil = page.tables[table].stencil;
  std::erase_if(page.settled, [&](const Box& box) { return holds_centre(stencil.box(), stencil.levelled(box)); });
  page.tables.erase(page.tables.begin() + table);
}

// It takes the place of those that it covers.
int draw_table(MarkedPage& page, const Settings& edit, const ReadArea& read_area) {
  const Box area{place_in(edit, "x"), place_in(edit, "y"), edit.number("width", 1, kFarthestEdit),
                 edit.number("height", 1, kFarthestEdit)};
  for (int i = static_cast<int>(page.tables.size()) - 1; i >= 0; --i) {
    const Stencil& stencil = page.tables[i].stencil;
    if (share_in(stencil.on_page(stencil.box()), area) > 0.5) delete_table(page, i);
  }
  return page.add(read_area(area));
}

// Of a scan, only the tables have been read. It reads ahead, so that the next small step is quick, and further still,
// so that it keeps no word that was cut.
void read_new_ground(MarkedPage& page, const Stencil& before, const Stencil& after, const ReadArea& read_area) {
  const Box area = part_on_page(after.on_page(after.box()), page.size);
  if (std::min(area.w, area.h) < 1) throw Error("The table would leave the page.");
  const std::vector<Word> words = before.covered(page.words);
  const bool by_ocr = !page.has_own_words || least_confidence(words).has_value();
  const auto has_it = [&](const Box& box) { return share_in(area, box) > 0.999; };
  if (!by_ocr || share_in(after.box(), before.box()) > 0.999 || std::ranges::any_of(page.settled, has_it)) return;
  const auto with_margin = [&](double share_of_page) {
    const double margin = share_of_page * std::max(page.size.width, page.size.height);
    return Box{area.x - margin, area.y - margin, area.w + (2 * margin), area.h + (2 * margin)};
  };
  page.take_words(read_area(with_margin(0.06)).words, with_margin(0.02));
}

}  // namespace

int apply_edit(MarkedPage& page, const Settings& edit, const ReadArea& read_area) {
  static const std::map<std::string, void (*)(MarkedPage&, Stencil&, const Settings&)> kEdits = {
      {"add-line", add_line},       {"divide", divide_line}, {"move-line", move_line},
      {"remove-line", remove_line}, {"move", move_table},    {"merge", merge_cells},
      {"split", split_cells},       {"header", mark_header}, {"type", type_text}};
  const std::string kind = edit.text("do");
  if (kind == "draw") return draw_table(page, edit, read_area);
  if (page.tables.empty()) throw Error("The page has no table. Draw one first.");
  const int index = edit.integer("table", 0, static_cast<int>(page.tables.size()) - 1);
  if (kind == "delete") {
    delete_table(page, index);
    return 0;
  }
  if (!kEdits.contains(kind)) edit.refuse("do", "a kind of correction");
  MarkedTable& table = page.tables[index];
  const Stencil before = table.stencil;
  kEdits.at(kind)(page, table.stencil, edit);
  check_grid_size(table.stencil.lines(kDown), table.stencil.lines(kAcross), edit.source());
  read_new_ground(page, before, table.stencil, read_area);
  table.doubts.clear();
  return index;
}

}  // namespace detr
