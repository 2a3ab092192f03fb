// The matrices of Winograd's F(4, 3), which Toom and Cook's method derives from the points that polynomials are
// evaluated at. See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2015).
#pragma once

#include <array>
#include <cstddef>

namespace detr::convolution_kernel {

template <size_t kRows, size_t kColumns>
using Matrix = std::array<std::array<float, kColumns>, kRows>;

// And infinity. These round several times less than the paper's 1 and 2.
inline constexpr std::array kPoints = {0.0F, 0.625F, -0.625F, 1.5F, -1.5F};

// Row p has the coefficients of the polynomial whose roots are all the other points.
inline constexpr Matrix<6, 6> kInputTransform = [] {
  Matrix<6, 6> matrix{};
  for (size_t p = 0; p < 6; ++p) {
    matrix[p][0] = 1;
    for (size_t q = 0; q < kPoints.size(); ++q) {
      for (size_t i = 6; q != p && i-- > 0;)
        matrix[p][i] = (i > 0 ? matrix[p][i - 1] : 0) - (kPoints[q] * matrix[p][i]);
    }
  }
  return matrix;
}();

template <size_t kCount>
constexpr Matrix<6, kCount> powers_of_points(bool divided_by_distances) {
  Matrix<6, kCount> matrix{};
  for (size_t p = 0; p < kPoints.size(); ++p) {
    double value = 1;
    for (size_t q = 0; q < kPoints.size(); ++q) value /= divided_by_distances && q != p ? kPoints[p] - kPoints[q] : 1;
    for (size_t i = 0; i < kCount; ++i, value *= kPoints[p]) matrix[p][i] = static_cast<float>(value);
  }
  matrix.back().back() = 1;
  return matrix;
}

template <size_t kRows, size_t kColumns>
constexpr Matrix<kColumns, kRows> adjoint(const Matrix<kRows, kColumns>& matrix) {
  Matrix<kColumns, kRows> result{};
  for (size_t i = 0; i < kRows; ++i) {
    for (size_t j = 0; j < kColumns; ++j) result[j][i] = matrix[i][j];
  }
  return result;
}

inline constexpr auto kInputAdjoint = adjoint(kInputTransform);
inline constexpr auto kFilterTransform = powers_of_points<3>(true);
inline constexpr auto kFilterAdjoint = adjoint(kFilterTransform);
inline constexpr auto kOutputAdjoint = powers_of_points<4>(false);
inline constexpr auto kOutputTransform = adjoint(kOutputAdjoint);

// For an axis that is left as it is.
inline constexpr Matrix<1, 1> kOnePixel = {{{1}}};
inline constexpr Matrix<3, 3> kThreeTaps = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

}  // namespace detr::convolution_kernel
