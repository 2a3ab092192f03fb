#include "detr/train/fitted_size.h"

#include <cmath>

#include "base/quantile.h"

namespace detr {
namespace {

// The side that a small object should have, in steps: three in four are larger.
constexpr double kSmallObjectSteps = 2;

// Of the usual side. A step costs more than the square of this.
constexpr double kMostGrowth = 1.4;

constexpr double kMostOblong = 2.5;

}  // namespace

FittedSize size_for(const Dataset& train, double usual_side, int step) {
  std::vector<double> shapes;
  std::vector<double> pictures;
  std::vector<double> objects;
  for (const Sample& sample : train.samples) {
    shapes.push_back(1.0 * sample.width / sample.height);
    pictures.push_back(std::sqrt(1.0 * sample.width * sample.height));
    for (const Object& object : sample.objects)
      objects.push_back(std::sqrt(object.box.w * object.box.h) / pictures.back());
  }
  const double picture = quantile(pictures, 0.5);
  const double wanted = std::min(kSmallObjectSteps * step / quantile(objects, 0.25), kMostGrowth * picture);
  const auto whole = [&](double side) { return step * static_cast<int>(std::lround(side / step)); };
  if (wanted > 2 * kMostGrowth * usual_side)
    return {whole(usual_side), whole(usual_side), static_cast<int>(std::lround(picture * usual_side / wanted))};
  const double side = std::clamp(wanted, usual_side, kMostGrowth * usual_side);
  // Where some pictures are upright and others not, a square suits both.
  const double shape =
      std::clamp(std::clamp(1.0, quantile(shapes, 0.15), quantile(shapes, 0.85)), 1 / kMostOblong, kMostOblong);
  return {whole(side / std::sqrt(shape)), whole(side * std::sqrt(shape)), 0};
}

}  // namespace detr
