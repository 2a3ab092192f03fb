#include "tools/bench/plot.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>

namespace detr::bench {
namespace {

constexpr double kLeft = 90, kRight = 600, kTop = 50, kBottom = 390;

// Okabe and Ito's colours, which the colour-blind can tell apart.
constexpr std::array kColours = {"#e69f00", "#cc79a7", "#0072b2", "#009e73", "#d55e00", "#56b4e9"};

struct Axis {
  double least, most;  // logarithms to base 10
  double from, to;     // pixels

  [[nodiscard]] double at(double value) const {
    return from + ((to - from) * (std::log10(value) - least) / (most - least));
  }
};

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, text);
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
  const Axis across{std::log10(*xs.begin()) - 0.05, std::log10(*xs.rbegin()) + 0.05, kLeft, kRight};
  const Axis up{std::floor(std::log10(*ys.begin())), std::floor(std::log10(*ys.rbegin())) + 1, kBottom, kTop};

  std::string svg = R"(<svg xmlns="http://www.w3.org/2000/svg" width="780" height="450" font-family="sans-serif" )"
                    R"(font-size="13"><rect width="100%" height="100%" fill="white"/>)";
  svg += text_at((kLeft + kRight) / 2, 22, "middle", plot.title) + text_at(10, kTop - 14, "start", plot.y_label) +
         text_at((kLeft + kRight) / 2, kBottom + 44, "middle", plot.x_label);
  for (const double x : xs) {
    svg += grid_line(across.at(x), kTop, across.at(x), kBottom) +
           text_at(across.at(x), kBottom + 20, "middle", fmt::format("{}", x));
  }
  for (auto power = static_cast<int>(up.least); power <= up.most; ++power) {
    const double y = std::pow(10, power);
    svg += grid_line(kLeft, up.at(y), kRight, up.at(y)) + text_at(kLeft - 8, up.at(y) + 4, "end", fmt::format("{}", y));
  }
  size_t index = 0;
  for (const auto& [name, points] : plot.lines) {
    const char* colour = kColours[index % kColours.size()];
    std::string path;
    svg += fmt::format("\n<g fill=\"{}\">", colour);
    for (const auto& [x, y] : points) {
      path += fmt::format("{:.1f},{:.1f} ", across.at(x), up.at(y));
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", across.at(x), up.at(y));
    }
    svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>{}</g>)", path, colour,
                       text_at(kRight + 14, kTop + (20 * static_cast<double>(++index)), "start", name));
  }
  return svg + "</svg>\n";
}

}  // namespace detr::bench
