#include "data/synth/page_parts.h"

#include <fmt/format.h>

#include <opencv2/imgproc.hpp>
#include <sstream>

namespace detr::synth {
namespace {

cv::Scalar any_grey(Random& random, int darkest, int lightest) {
  return cv::Scalar::all(random.integer(darkest, lightest));
}

// Calls draw(top) for each line that fits, and returns where they end.
template <typename Draw>
int each_line(cv::Rect area, double leading, const Draw& draw) {
  const int lines = std::max(cvFloor(area.height / leading), 0);
  for (int line = 0; line < lines; ++line) draw(area.y + (line * leading));
  return cvCeil(area.y + (lines * leading));
}

void write_justified(Pen& pen, const std::string& text, cv::Point2d corner, double right) {
  std::istringstream stream(text);
  std::vector<std::string> words;
  double spare = right - corner.x + pen.width(" ");
  for (std::string word; stream >> word && pen.width(word + " ") < spare;) {
    words.push_back(word);
    spare -= pen.width(word + " ");
  }
  const double gap = pen.width(" ") + (spare / std::max(static_cast<double>(words.size()) - 1, 1.0));
  for (const std::string& word : words) corner.x = pen.write(word, corner, right + 1) + gap;
}

int draw_list(Pen& pen, cv::Rect area, double leading, Random& random) {
  const int kind = random.integer(0, 3);
  const double indent = pen.size() * random.uniform(1.5, 3.5);
  const int most_words = random.chance(0.5) ? 7 : 30;
  int number = 0;
  bool runs_on = false;
  return each_line(area, leading * random.uniform(1, 1.3), [&](double top) {
    const std::array marks = {std::string("•"), fmt::format("{}.", number + 1), fmt::format("[{}]", number + 1),
                              fmt::format("({:c})", 'a' + (number % 26))};
    if (!runs_on) pen.write(marks.at(kind), {1.0 * area.x, top}, area.br().x);
    number += runs_on ? 0 : 1;
    const double end = pen.write(phrase(random, 2, most_words), {area.x + indent, top}, area.br().x);
    runs_on = end > area.x + (0.85 * area.width);
  });
}

int draw_contents(Pen& pen, cv::Rect area, double leading, Random& random) {
  const std::string dots = random.pick(std::array{".", ".", ". ", ""});
  const bool numbered = random.chance(0.6);
  int page = 1;
  int chapter = 0;
  int section = 0;
  return each_line(area, leading * random.uniform(1, 1.6), [&](double top) {
    section = chapter == 0 || random.chance(0.3) ? 0 : section + 1;
    chapter += section == 0 ? 1 : 0;
    double x = area.x + (section > 0 ? 1.5 * pen.size() : 0);
    if (numbered)
      pen.write(section > 0 ? fmt::format("{}.{}", chapter, section) : std::to_string(chapter), {x, top}, area.br().x);
    x = pen.write(phrase(random, 1, 7), {x + (numbered ? 2.5 * pen.size() : 0), top}, area.br().x - (3 * pen.size()),
                  section == 0 ? Weight::kBold : Weight::kRegular);
    const std::string number = std::to_string(page += random.integer(0, 6));
    const double right = area.br().x - pen.width(number);
    std::string leader;
    while (!dots.empty() && x + pen.width(leader + dots + "  ") < right) leader += dots;
    pen.write(leader, {right - pen.width(leader + " "), top}, right);
    pen.write(number, {right, top}, area.br().x + 1);
  });
}

int draw_form(Pen& pen, cv::Rect area, double leading, Random& random) {
  const bool boxed = random.chance(0.3);
  return each_line(area, leading * random.uniform(1.5, 2.3), [&](double top) {
    const int fields = random.integer(1, 3);
    const bool ticks = random.chance(0.25);
    const int base = cvRound(top + pen.size());
    for (int i = 0; i < fields; ++i) {
      const int left = area.x + (i * area.width / fields);
      const int right = left + (area.width / fields) - 8;
      const int end = cvCeil(pen.write(phrase(random, 1, 3) + ":", {1.0 * left, top}, right)) + 5;
      const cv::Point far(ticks ? end + cvRound(pen.size()) : right, boxed || ticks ? cvRound(top) : base);
      cv::rectangle(pen.pixels(), {end, base}, far, cv::Scalar::all(40));
    }
  });
}

int draw_code(Pen& pen, cv::Rect area, double leading, Random& random) {
  if (random.chance(0.3)) pen.pixels()(area) = any_grey(random, 225, 245);
  if (random.chance(0.3)) cv::rectangle(pen.pixels(), area, cv::Scalar::all(0));
  if (random.chance(0.3)) {
    for (const int y : {area.y, area.y + cvRound(leading), area.br().y}) {
      cv::line(pen.pixels(), {area.x, y}, {area.br().x, y}, cv::Scalar::all(0));
    }
  }
  const bool numbered = random.chance(0.5);
  int depth = 0;
  int number = 0;
  each_line(area, leading, [&](double top) {
    if (numbered) pen.write(fmt::format("{}:", ++number), {area.x + 3.0, top}, area.br().x);
    depth = std::clamp(depth + random.integer(-1, 1), 0, 4);
    std::string line = phrase(random, 1, 2);
    line += random.pick(std::array{" = f(x, y);", " {", "(i + 1) }", " := 0", ".get() // ", ";"});
    pen.write(line, {area.x + (pen.size() * (2.5 + (1.5 * depth))), top}, area.br().x);
  });
  return area.br().y;
}

int draw_formulas(Pen& pen, cv::Rect area, double leading, Random& random) {
  area.height = std::min(area.height, cvRound(leading * random.uniform(2, 9)));
  const double left = area.x + (area.width * random.uniform(0.1, 0.35));
  return each_line(area, 1.7 * leading, [&](double top) {
    std::string formula = fmt::format("{:c}(x) =", random.integer('A', 'Z'));
    for (int terms = random.integer(1, 5); terms > 0; --terms) {
      formula += fmt::format(" {}{:c} +", terms + 1, random.integer('a', 'z'));
    }
    pen.write(formula + " 1", {left, top}, area.br().x - (3 * pen.size()), Weight::kItalic);
    pen.write(fmt::format("({})", random.integer(1, 40)), {area.br().x - (2.5 * pen.size()), top}, area.br().x);
  });
}

void draw_series(cv::Mat& page, cv::Rect plot, int groups, Random& random) {
  const int kind = random.integer(0, 3);
  const int series = random.integer(1, 3);
  for (int s = 0; s < series; ++s) {
    const cv::Scalar colour = any_grey(random, 0, 200);
    cv::Point before;
    for (int i = 0; i < groups; ++i) {
      const double value = random.uniform(0.05, 0.95);
      const cv::Point top(plot.x + cvRound(plot.width * (i + 0.15 + (0.7 * s / series)) / groups),
                          plot.br().y - cvRound(value * plot.height));
      const int y = plot.y + cvRound(plot.height * (i + 0.15 + (0.7 * s / series)) / groups);
      if (kind == 0)
        cv::rectangle(page, top, {top.x + cvRound(0.7 * plot.width / groups / series), plot.br().y}, colour,
                      cv::FILLED);
      if (kind == 1)
        cv::rectangle(page,
                      cv::Rect(plot.x, y, cvRound(value * plot.width), cvCeil(0.7 * plot.height / groups / series)),
                      colour, cv::FILLED);
      if (kind == 2 && i > 0) cv::line(page, before, top, colour, 1 + s, cv::LINE_AA);
      if (kind >= 2) cv::circle(page, top, 3, colour, cv::FILLED, cv::LINE_AA);
      before = top;
    }
  }
}

int draw_chart(Pen& pen, cv::Rect area, double leading, Random& random) {
  const int left = cvRound(pen.size() * (random.chance(0.3) ? 9 : 3.5));
  const int right = cvRound(pen.size() * (random.chance(0.4) ? 8 : 1));
  const cv::Rect plot(area.x + left, area.y + 8, area.width - left - right, area.height - cvRound(4 * leading));
  if (plot.width < 40 || plot.height < 40) return area.y;
  if (random.chance(0.4)) cv::rectangle(pen.pixels(), area - cv::Size(0, cvRound(1.5 * leading)), cv::Scalar::all(60));
  if (random.chance(0.2)) pen.pixels()(plot) = any_grey(random, 190, 240);
  const int ticks = random.integer(3, std::max(cvFloor(plot.height / leading / 1.3), 3));
  const int groups = random.integer(3, std::max(cvFloor(plot.width / pen.size() / 3), 3));
  const cv::Scalar lines = any_grey(random, 40, 210);
  const int ruled = random.integer(0, 2);
  for (int i = 0; i <= ticks; ++i) {
    const int y = plot.br().y - (i * plot.height / ticks);
    cv::line(pen.pixels(), {plot.x - 3, y}, {ruled > 0 || i == 0 ? plot.br().x : plot.x, y}, lines);
    const std::string label = left > 5 * pen.size() ? phrase(random, 1, 1) : std::to_string(10 * i);
    pen.write(label, {std::max(plot.x - pen.width(label) - 6, 1.0 * area.x), y - (pen.size() / 2)}, plot.x);
  }
  for (int i = 0; i < groups; ++i) {
    const int x = plot.x + (i * plot.width / groups);
    cv::line(pen.pixels(), {x, plot.br().y + 3}, {x, ruled > 1 || i == 0 ? plot.y : plot.br().y}, lines);
    pen.write(std::to_string(1990 + i), {x + 2.0, plot.br().y + 5.0}, area.br().x);
  }
  draw_series(pen.pixels(), plot, groups, random);
  for (int i = 0; i < 3 && right > 2 * pen.size(); ++i) {
    const cv::Point corner(plot.br().x + 8, plot.y + cvRound(i * leading));
    cv::rectangle(pen.pixels(), cv::Rect(corner, cv::Size(8, 8)), any_grey(random, 0, 200), cv::FILLED);
    pen.write(phrase(random, 1, 1), corner + cv::Point(12, -2), area.br().x);
  }
  pen.write("Figure 2. " + phrase(random, 3, 14), {1.0 * area.x, area.br().y - leading}, area.br().x);
  return area.br().y;
}

int draw_diagram(Pen& pen, cv::Rect area, double leading, Random& random) {
  const int rows = std::clamp(cvFloor(area.height / leading / 4), 1, 5);
  const int columns = random.integer(2, 4);
  const cv::Size pitch(area.width / columns, area.height / rows);
  const cv::Scalar fill = any_grey(random, 200, 300);
  for (int i = 0; i < rows * columns; ++i) {
    if (random.chance(0.3)) continue;
    const cv::Rect box(area.x + (i % columns * pitch.width), area.y + (i / columns * pitch.height), pitch.width * 3 / 4,
                       pitch.height * 3 / 5);
    const cv::Point foot(box.x + (box.width / 2), box.br().y);
    cv::rectangle(pen.pixels(), box, fill, cv::FILLED);
    cv::rectangle(pen.pixels(), box, cv::Scalar::all(0));
    cv::arrowedLine(pen.pixels(), foot, foot + cv::Point(0, pitch.height * 2 / 5), cv::Scalar::all(0), 1, cv::LINE_AA,
                    0, 0.3);
    each_line(box, leading, [&](double top) { pen.write(phrase(random, 1, 3), {box.x + 5.0, top + 3}, box.br().x); });
  }
  return area.br().y;
}

int draw_photographs(Pen& pen, cv::Rect area, double /*leading*/, Random& random) {
  const int count = random.integer(1, 3);
  for (int i = 0; i < count; ++i) {
    const int side = random.integer(3, 30);
    cv::Mat blotches(side, side, CV_8UC3);
    cv::RNG(random.integer(1, 1 << 30)).fill(blotches, cv::RNG::UNIFORM, 0, 256);
    const cv::Mat frame =
        pen.pixels()({area.x + (i * area.width / count), area.y, (area.width / count) - 6, area.height});
    cv::resize(blotches, frame, frame.size());
  }
  return area.br().y;
}

int draw_panel(Pen& pen, cv::Rect area, double leading, Random& random) {
  if (random.chance(0.5)) pen.pixels()(area) = any_grey(random, 200, 245);
  if (random.chance(0.7)) cv::rectangle(pen.pixels(), area, cv::Scalar::all(0));
  (random.chance(0.6) ? draw_prose : draw_list)(pen, area + cv::Point(8, 8) - cv::Size(16, 12), leading, random);
  return area.br().y;
}

}  // namespace

Pen::Pen(Picture& picture, const Family& family, double size) : picture_(picture), size_(size) {
  for (const fs::path& file : family.files) fonts_.emplace_back(file, size, 1);
}

double Pen::width(std::string_view text, Weight weight) { return fonts_[static_cast<int>(weight)].width(text); }

double Pen::write(std::string_view text, cv::Point2d corner, double right, Weight weight) {
  std::istringstream words{std::string(text)};
  double end = corner.x;
  for (std::string word; words >> word && corner.x + width(word, weight) <= right;
       corner.x = end + width(" ", weight)) {
    end = corner.x + width(word, weight);
    fonts_[static_cast<int>(weight)].draw(picture_.pixels, word, {corner.x, corner.y + (0.9 * size_)},
                                          cv::Vec3b::all(20));
    picture_.words.emplace_back(word, cv::Rect2d(corner.x, corner.y, end - corner.x, 1.1 * size_));
  }
  return end;
}

int draw_prose(Pen& pen, cv::Rect area, double leading, Random& random) {
  const bool justified = random.chance(0.5);
  const bool spaced = random.chance(0.5);
  const int words = cvCeil(area.width / pen.size() / 2);
  int since_start = random.chance(0.5) ? -1 : 0;
  return each_line(area, leading, [&](double top) {
    const cv::Point2d corner(area.x + (since_start == 0 && !spaced ? 1.5 * pen.size() : 0), top);
    if (since_start++ < 0) {
      if (random.chance(0.4)) pen.write(phrase(random, 1, 6), corner, area.br().x, Weight::kBold);
    } else if (random.chance(0.18)) {
      pen.write(phrase(random, 1, words / 2) + ".", corner, area.br().x);
      since_start = spaced ? -1 : 0;
    } else if (justified) {
      write_justified(pen, phrase(random, words, words), corner, area.br().x);
    } else {
      pen.write(phrase(random, words, words), corner, area.br().x);
    }
  });
}

int draw_other_part(Pen& pen, cv::Rect area, double leading, Random& random) {
  constexpr std::array kParts = {draw_list,  draw_list,  draw_contents, draw_form,    draw_code,        draw_formulas,
                                 draw_chart, draw_chart, draw_chart,    draw_diagram, draw_photographs, draw_panel};
  return random.pick(kParts)(pen, area, leading, random);
}

}  // namespace detr::synth
