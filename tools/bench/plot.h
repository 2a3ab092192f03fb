// Line plots as SVG, which needs no library: benchmarks also run where there is no OpenCV.
#pragma once

#include <map>
#include <string>

namespace detr::bench {

// Both axes are logarithmic, so every value must be above 0. Texts are written as they are.
struct Plot {
  std::string title, x_label, y_label;
  std::map<std::string, std::map<double, double>> lines;  // name, then y by x
};

std::string to_svg(const Plot& plot);

}  // namespace detr::bench
