// The MLP on the CPU's vector units. A block of rows goes through all layers while it is in cache, and every
// product is made of one register tile.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/fused_mlp/launch.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fused_mlp/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::mlp_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// 6 rows by 2 vectors fill AVX2's 16 registers: 12 sums, 2 weights and an input.
constexpr int kTileRows = 6;
constexpr int64_t kPanel = 2 * kLanes;
constexpr int64_t kBlockRows = 96;

// Rows of a power-of-two length would share a few cache sets.
int64_t stride_for(int64_t width) { return round_up(width, kPanel) | kMaxLanes; }

struct Left {
  const float* values;
  int64_t row_stride, depth_stride;
};

// Columns come in panels, each of which can be read whole.
struct Right {
  const float* values;
  int64_t depth_stride, panel_stride;
};

struct Rows {
  float* values;
  int64_t stride;

  [[nodiscard]] float* at(int64_t row) const { return values + (row * stride); }
};

template <int kRows, int kVectors, typename Finish>
HWY_INLINE void tile(const Left& left, const float* right, int64_t right_stride, int64_t depth, int64_t row,
                     int64_t column, const Finish& finish) {
  Vector sum[kRows][kVectors];
  for (int r = 0; r < kRows; ++r) {
    for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::Zero(d);
  }
  const float* from = left.values + (row * left.row_stride);
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, from += left.depth_stride, right += right_stride) {
    Vector weight[kVectors];
    for (int v = 0; v < kVectors; ++v) weight[v] = hn::LoadU(d, right + (v * kLanes));
    for (int r = 0; r < kRows; ++r) {
      const Vector x = hn::Set(d, from[r * left.row_stride]);
      for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::MulAdd(x, weight[v], sum[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v) finish(sum[r][v], row + r, column + (v * kLanes));
  }
}

// Calls finish(sums, row, column) for each vector of left * right. The last of a row may reach past `columns`.
template <typename Finish>
HWY_NOINLINE void multiply(const Left left, const Right right, int64_t rows, int64_t depth, int64_t columns,
                           const Finish finish) {
  const auto panel = [&]<int kVectors>(int64_t column) HWY_ATTR {
    const float* weights = right.values + (column / kPanel * right.panel_stride);
    int64_t row = 0;
    for (; row + kTileRows <= rows; row += kTileRows) {
      tile<kTileRows, kVectors>(left, weights, right.depth_stride, depth, row, column, finish);
    }
    for (; row + 2 <= rows; row += 2) tile<2, kVectors>(left, weights, right.depth_stride, depth, row, column, finish);
    if (row < rows) tile<1, kVectors>(left, weights, right.depth_stride, depth, row, column, finish);
  };
  int64_t column = 0;
  for (; column + kLanes < columns; column += kPanel) panel.template operator()<2>(column);
  if (column < columns) panel.template operator()<1>(column);
}

// Element (k, column) is at k * depth_stride + column * column_stride. Padding is 0.
Right pack(const float* matrix, int64_t depth, int64_t columns, int64_t depth_stride, int64_t column_stride,
           Scratch<float>& buffer) {
  float* packed = buffer.reserve(round_up(columns, kPanel) * depth);
  for (int64_t first = 0; first < columns; first += kPanel) {
    float* panel = packed + (first * depth);
    const float* source = matrix + (first * column_stride);
    const int64_t count = std::min(columns - first, kPanel);
    if (count < kPanel) std::fill_n(panel, depth * kPanel, 0.0F);
    if (column_stride == 1 && count == kPanel) {
      for (int64_t k = 0; k < depth; ++k) std::memcpy(panel + (k * kPanel), source + (k * depth_stride), kPanel * 4);
      continue;
    }
    for (int64_t c = 0; c < count; ++c) {
#pragma GCC unroll 8
      for (int64_t k = 0; k < depth; ++k) panel[(k * kPanel) + c] = source[(k * depth_stride) + (c * column_stride)];
    }
  }
  return {packed, kPanel, depth * kPanel};
}

Rows reserve_rows(Scratch<float>& buffer, int64_t rows, int64_t width) {
  return {buffer.reserve(rows * stride_for(width)), stride_for(width)};
}

// Into rows whose last vector is filled up with 0.
void copy_in(const float* from, int64_t rows, int64_t width, const Rows& to) {
  for (int64_t r = 0; r < rows; ++r, from += width) {
    int64_t c = 0;
    for (; c + kLanes <= width; c += kLanes) hn::Store(hn::LoadU(d, from + c), d, to.at(r) + c);
    if (c < width) hn::Store(hn::LoadN(d, from + c, width - c), d, to.at(r) + c);
  }
}

void copy_out(const Rows& from, int64_t rows, int64_t width, float* to) {
  for (int64_t r = 0; r < rows; ++r, to += width) {
    int64_t c = 0;
    for (; c + kLanes <= width; c += kLanes) hn::StoreU(hn::Load(d, from.at(r) + c), d, to + c);
    if (c < width) hn::StoreN(hn::Load(d, from.at(r) + c), d, to + c, width - c);
  }
}

void drop(const Dropout& dropout, int layer, int64_t first_row, int64_t rows, int64_t width, const Rows& hidden) {
  const hn::RebindToUnsigned<Floats> du;
  const auto key = hn::Set(du, dropout.key(layer));
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < width; c += kLanes) {
      const auto place = hn::Iota(du, static_cast<uint32_t>(((first_row + r) * width) + c));
      auto hash = hn::Add(hn::Mul(place, hn::Set(du, Dropout::kPlaceStep)), key);
      hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<16>(hash)), hn::Set(du, Dropout::kFirstFactor));
      hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<13>(hash)), hn::Set(du, Dropout::kSecondFactor));
      const auto dropped = hn::RebindMask(d, hn::Lt(hn::ShiftRight<8>(hash), hn::Set(du, dropout.threshold)));
      float* values = hidden.at(r) + c;
      hn::Store(hn::Mul(hn::Load(d, values), hn::IfThenZeroElse(dropped, hn::Set(d, dropout.scale))), d, values);
    }
  }
}

struct LayerBuffers {
  Scratch<float> weights, bias, rows, saved, sums;
};

LayerBuffers& buffers_of(int layer) {
  static thread_local LayerBuffers buffers[kMostLayers + 1];
  return buffers[layer];
}

void forward(const Mlp& mlp, int64_t first, int64_t last) {
  Right weights[kMostLayers];
  Rows biases[kMostLayers];
  Rows outputs[kMostLayers];
  for (int i = 0; i < mlp.count; ++i) {
    const Layer& layer = mlp.layers[i];
    weights[i] = pack(layer.weight, layer.in, layer.out, 1, layer.in, buffers_of(i).weights);
    biases[i] = reserve_rows(buffers_of(i).bias, 1, layer.out);
    copy_in(layer.bias, 1, layer.out, biases[i]);
    outputs[i] = reserve_rows(buffers_of(i).rows, kBlockRows, layer.out);
  }
  for (int64_t top = first; top < last; top += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, last - top);
    Left input{mlp.input + (top * mlp.layers[0].in), mlp.layers[0].in, 1};
    for (int i = 0; i < mlp.count; ++i) {
      const Layer& layer = mlp.layers[i];
      const bool hidden = i + 1 < mlp.count;
      const float floor = hidden ? 0 : -INFINITY;
      multiply(input, weights[i], rows, layer.in, layer.out,
               [floor, bias = biases[i].values, out = outputs[i]](Vector sum, int64_t row, int64_t column) HWY_ATTR {
                 const Vector value = hn::Add(sum, hn::Load(d, bias + column));
                 hn::Store(hn::IfThenZeroElse(hn::Lt(value, hn::Set(d, floor)), value), d, out.at(row) + column);
               });
      if (hidden && mlp.dropout.seed != nullptr) drop(mlp.dropout, i, top, rows, layer.out, outputs[i]);
      if (layer.output != nullptr) copy_out(outputs[i], rows, layer.out, layer.output + (top * layer.out));
      input = {outputs[i].values, outputs[i].stride, 1};
    }
  }
}

// One layer's backward pass over block after block.
class LayerBackward {
 public:
  void start(const Layer& layer, LayerBuffers& buffers, bool wants_input) {
    layer_ = layer;
    if (wants_input) weights_ = pack(layer.weight, layer.out, layer.in, layer.in, 1, buffers.weights);
    input_ = reserve_rows(buffers.saved, kBlockRows, layer.in);
    input_grad_ = reserve_rows(buffers.rows, kBlockRows, layer.in);
    weight_sums_ = reserve_rows(buffers.sums, layer.out, layer.in);
    bias_sums_ = reserve_rows(buffers.bias, 1, layer.out);
    std::fill_n(weight_sums_.values, layer.out * weight_sums_.stride, 0.0F);
    std::fill_n(bias_sums_.values, bias_sums_.stride, 0.0F);
  }

  void add_block(const float* input, const Rows& grad, int64_t rows) const {
    copy_in(input, rows, layer_.in, input_);
    multiply({grad.values, 1, grad.stride}, {input_.values, input_.stride, kPanel}, layer_.out, rows, layer_.in,
             [sums = weight_sums_](Vector sum, int64_t row, int64_t column)
                 HWY_ATTR { hn::Store(hn::Add(sum, hn::Load(d, sums.at(row) + column)), d, sums.at(row) + column); });
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < layer_.out; c += kLanes) {
        hn::Store(hn::Add(hn::Load(d, grad.at(r) + c), hn::Load(d, bias_sums_.values + c)), d, bias_sums_.values + c);
      }
    }
  }

  // After add_block. A hidden input that is 0 was cut by the ReLU or dropped, and passes no gradient.
  [[nodiscard]] Rows input_grad(const Rows& grad, int64_t rows, bool hidden, float scale) const {
    const float floor = hidden ? 0 : NAN;  // nothing is at or below NaN
    multiply({grad.values, grad.stride, 1}, weights_, rows, layer_.out, layer_.in,
             [floor, scale, saved = input_, out = input_grad_](Vector sum, int64_t row, int64_t column) HWY_ATTR {
               const auto cut = hn::Le(hn::Load(d, saved.at(row) + column), hn::Set(d, floor));
               hn::Store(hn::IfThenZeroElse(cut, hn::Mul(sum, hn::Set(d, scale))), d, out.at(row) + column);
             });
    return input_grad_;
  }

  void finish() const {
    copy_out(weight_sums_, layer_.out, layer_.in, layer_.weight_grad);
    copy_out(bias_sums_, 1, layer_.out, layer_.bias_grad);
  }

 private:
  Layer layer_{};
  Right weights_{};
  Rows input_{}, input_grad_{}, weight_sums_{}, bias_sums_{};
};

void backward(const Mlp& mlp, int64_t first, int64_t last) {
  LayerBackward layers[kMostLayers];
  for (int i = 0; i < mlp.count; ++i) layers[i].start(mlp.layers[i], buffers_of(i), i > 0 || mlp.input_grad != nullptr);
  const int64_t in = mlp.layers[0].in;
  const int64_t out = mlp.layers[mlp.count - 1].out;
  const Rows result_grad = reserve_rows(buffers_of(kMostLayers).rows, kBlockRows, out);
  for (int64_t top = first; top < last; top += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, last - top);
    Rows grad = result_grad;
    copy_in(mlp.result_grad + (top * out), rows, out, grad);
    for (int i = mlp.count - 1; i > 0; --i) {
      layers[i].add_block(mlp.layers[i - 1].output + (top * mlp.layers[i].in), grad, rows);
      grad = layers[i].input_grad(grad, rows, true, mlp.dropout.scale);
    }
    layers[0].add_block(mlp.input + (top * in), grad, rows);
    if (mlp.input_grad != nullptr)
      copy_out(layers[0].input_grad(grad, rows, false, 1), rows, in, mlp.input_grad + (top * in));
  }
  for (int i = 0; i < mlp.count; ++i) layers[i].finish();
}

}  // namespace
}  // namespace detr::mlp_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::mlp_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Mlp& mlp, int64_t first, int64_t last) { HWY_DYNAMIC_DISPATCH(forward)(mlp, first, last); }

void backward_cpu(const Mlp& mlp, int64_t first, int64_t last) { HWY_DYNAMIC_DISPATCH(backward)(mlp, first, last); }

}  // namespace detr::mlp_kernel
#endif
