#include "detr/report/plot.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>

#include "base/text.h"

namespace detr {
namespace {

constexpr double kLeft = 90, kRight = 600, kTop = 50, kBottom = 390;

// Okabe and Ito's colours, which the colour-blind can tell apart.
constexpr std::array kColours = {"#e69f00", "#cc79a7", "#0072b2", "#009e73", "#d55e00", "#56b4e9"};

// A line with more is drawn without its dots.
constexpr size_t kMostDots = 40;

struct Axis {
  double least, most;  // on a logarithmic axis, to base 10
  double from, to;     // pixels
  bool linear;
  std::set<double> ticks;

  [[nodiscard]] double at(double value) const {
    return from + ((to - from) * ((linear ? value : std::log10(value)) - least) / (most - least));
  }
};

Axis linear_axis(double most, double from, double to) {
  Axis axis{0, std::max(most, 1.0), from, to, true};
  double step = std::pow(10, std::floor(std::log10(axis.most / 3)));
  if (axis.most / step > 8) step *= axis.most / step > 15 ? 5 : 2;
  for (int i = 0; i * step <= axis.most * (1 + 1e-9); ++i) axis.ticks.insert(i * step);
  return axis;
}

Axis axis_of_powers(const std::set<double>& values) {
  Axis axis{std::floor(std::log10(*values.begin())), std::floor(std::log10(*values.rbegin())) + 1, kBottom, kTop};
  for (auto power = static_cast<int>(axis.least); power <= axis.most; ++power) axis.ticks.insert(std::pow(10, power));
  return axis;
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, html_escaped(text));
}

std::string grid_line(double x0, double y0, double x1, double y1) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#ddd"/>)", x0, y0, x1, y1);
}

}  // namespace

std::string to_svg(const Plot& plot) {
  std::set<double> xs;
  std::set<double> ys;
  for (const auto& [name, points] : plot.lines) {
    for (const auto& [x, y] : points) {
      xs.insert(x);
      ys.insert(y);
    }
  }
  const Axis across =
      plot.linear_x ? linear_axis(*xs.rbegin(), kLeft, kRight)
                    : Axis{std::log10(*xs.begin()) - 0.05, std::log10(*xs.rbegin()) + 0.05, kLeft, kRight, false, xs};
  const Axis up = plot.shares ? linear_axis(1, kBottom, kTop) : axis_of_powers(ys);

  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="800" height="450" viewBox="0 0 800 450" font-family="sans-serif" )"
      R"(font-size="13"><rect width="100%" height="100%" fill="white"/>)";
  svg += text_at((kLeft + kRight) / 2, 22, "middle", plot.title) + text_at(10, kTop - 14, "start", plot.y_label) +
         text_at((kLeft + kRight) / 2, kBottom + 44, "middle", plot.x_label);
  for (const double x : across.ticks) {
    svg += grid_line(across.at(x), kTop, across.at(x), kBottom) +
           text_at(across.at(x), kBottom + 20, "middle", fmt::format("{:.9g}", x));
  }
  for (const double y : up.ticks) {
    svg += grid_line(kLeft, up.at(y), kRight, up.at(y)) +
           text_at(kLeft - 8, up.at(y) + 4, "end", fmt::format("{:.9g}", y));
  }
  size_t index = 0;
  for (const auto& [name, points] : plot.lines) {
    const char* colour = kColours[index % kColours.size()];
    std::string path;
    svg += fmt::format("\n<g fill=\"{}\">", colour);
    for (const auto& [x, y] : points) {
      path += fmt::format("{:.1f},{:.1f} ", across.at(x), up.at(y));
      if (points.size() > kMostDots) continue;
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", across.at(x), up.at(y));
    }
    svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>{}</g>)", path, colour,
                       text_at(kRight + 14, kTop + (20 * static_cast<double>(++index)), "start", name));
  }
  return svg + "</svg>\n";
}

}  // namespace detr
