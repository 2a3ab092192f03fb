#include "data/synth/pictures.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "data/dataset.h"
#include "data/synth/render.h"
#include "data/synth/wear.h"

namespace detr::synth {
namespace {

// Hebrew and Arabic tables begin at the right.
void write_in(Script script, Content& content, Style& style) {
  const bool mirrored = script == Script::kHebrew || script == Script::kArabic;
  for (Cell& cell : content.cells) {
    cell.text = in_script(cell.text, script);
    if (!mirrored) continue;
    cell.column = content.columns - cell.column_end();
    cell.align = static_cast<Align>(2 - static_cast<int>(cell.align));
    cell.indent = 0;
    style.leaders = false;
  }
  std::ranges::sort(content.cells, {}, [](const Cell& cell) { return std::pair(cell.row, cell.column); });
  content.caption = in_script(content.caption, script);
  content.footnote = in_script(content.footnote, script);
}

// A script is chosen first, since few families have some of them.
const Family& choose_family(const Stock& stock, Content& content, Style& style, Random& random) {
  const auto script = static_cast<Script>(random.integer(1, static_cast<int>(Script::kHangul)));
  std::vector<const Family*> able;
  for (const Family& family : stock.families) {
    if (std::ranges::count(family.scripts, script) > 0) able.push_back(&family);
  }
  if (style.kind <= Kind::kAccounts || able.empty() || !random.chance(0.14)) return random.pick(stock.families);
  write_in(script, content, style);
  return *random.pick(able);
}

cv::Rect view_of(cv::Rect2d table, const Typeset& set, Random& random) {
  // A person crops round the rules, which may run far past the text.
  if (random.chance(0.7)) table |= cv::Rect2d(0, 0, set.xs.back(), set.ys.back());
  const int margin = random.chance(0.2) ? random.integer(2, 10) : random.integer(15, 40);
  return {cv::Point(cvFloor(table.x) - margin, cvFloor(table.y) - margin),
          cv::Point(cvCeil(table.br().x) + margin, cvCeil(table.br().y) + margin)};
}

Picture picture_of(const Content& content, const Style& style, Typeset& set, const cv::Rect& view, Random& random) {
  Picture picture{render(content, style, set, view, random)};
  const cv::Rect2d seen = view;
  for (const Word& word : set.words) {
    if (seen.contains((word.box.tl() + word.box.br()) / 2))
      picture.words.emplace_back(word.text, (word.box & seen) - seen.tl());
  }
  return picture;
}

}  // namespace

Picture picture_of_table(const Stock& stock, Random& random) {
  Style style = invent_style(random.pick(stock.kinds), random);
  Content content = invent_content(style, random);
  const Family& family = choose_family(stock, content, style, random);
  Typeset set = typeset(content, style, family, random);
  const std::vector<Label> labels = label_table(content, set);

  const cv::Rect view = view_of(labels[0].box, set, random);
  Picture picture = picture_of(content, style, set, view, random);
  if (style.kind > Kind::kAccounts && random.chance(0.2)) wear(picture.pixels, random);
  for (const Label& label : labels) {
    picture.objects.emplace_back(kTableClasses.at(label.kind), label.box - cv::Point2d(view.tl()));
  }
  return picture;
}

Picture picture_of_whole_table(const Stock& stock, double width, Random& random) {
  Style style = invent_style(random.pick(stock.kinds), random);
  if (random.chance(0.7)) style.page_width = width / style.size;
  Content content = invent_content(style, random);
  while (content.columns < 2) content = invent_content(style, random);  // on a page, that is a list
  const Family& family = choose_family(stock, content, style, random);
  Typeset set = typeset(content, style, family, random);

  cv::Rect2d table = label_table(content, set)[0].box;
  if (style.row_rules >= RowRules::kMajor || style.framed) table |= cv::Rect2d(0, 0, set.xs.back(), set.ys.back());
  cv::Rect2d all(0, 0, set.xs.back(), set.ys.back());
  for (const Word& word : set.words) all |= word.box;
  const cv::Rect view = cv::Rect(all) - cv::Point(2, 2) + cv::Size(5, 5);
  Picture picture = picture_of(content, style, set, view, random);
  picture.objects.emplace_back(kTableClasses[kTable], table - cv::Point2d(view.tl()));
  return picture;
}

}  // namespace detr::synth
