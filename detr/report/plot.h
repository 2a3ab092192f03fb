// Line plots as SVG, which needs no library: benchmarks also run where there is no OpenCV.
#pragma once

#include <map>
#include <string>

namespace detr {

// An axis is logarithmic unless the plot says otherwise, and then its values must be above 0.
struct Plot {
  std::string title, x_label, y_label;
  std::map<std::string, std::map<double, double>> lines;  // name, then y by x
  bool linear_x = false;                                  // from 0
  bool shares = false;                                    // y is linear, from 0 to 1
};

std::string to_svg(const Plot& plot);

}  // namespace detr
