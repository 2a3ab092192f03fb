// The MLP on the CPU's vector units. A block of rows goes through all layers while it is in cache.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/fused_mlp/launch.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fused_mlp/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::mlp_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

constexpr int64_t kBlockRows = 96;

// Such rows need no padded copy, and their memory is then fetched while a product runs.
bool fills_vectors(int64_t width) { return width % kLanes == 0; }

Rows whole_vectors(const float* values, int64_t rows, int64_t width, const Rows& room) {
  constexpr int64_t kAliasing = 256;  // rows this far apart share a few cache sets
  if (fills_vectors(width) && width % kAliasing != 0) return {const_cast<float*>(values), width};
  copy_in(values, width, rows, width, room);
  return room;
}

void drop(const Dropout& dropout, int layer, int64_t first_row, int64_t rows, int64_t width, const Rows& hidden) {
  const DropoutFactors factors(dropout, layer);
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < width; c += kLanes) {
      hn::StoreU(hn::Mul(hn::LoadU(d, hidden.at(r) + c), factors.at(((first_row + r) * width) + c)), d,
                 hidden.at(r) + c);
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

void pack_weight(const Layer& layer, float* packed) { pack(layer.weight, layer.in, layer.out, 1, layer.in, packed); }

void forward(const Mlp& mlp, int64_t first, int64_t last) {
  Right weights[kMostLayers];
  Rows biases[kMostLayers];
  Rows outputs[kMostLayers];
  for (int i = 0; i < mlp.count; ++i) {
    const Layer& layer = mlp.layers[i];
    weights[i] = layer.packed != nullptr ? Right{layer.packed, kPanel, layer.in * kPanel}
                                         : pack(layer.weight, layer.in, layer.out, 1, layer.in, buffers_of(i).weights);
    biases[i] = reserve_rows(buffers_of(i).bias, 1, layer.out);
    copy_in(layer.bias, 0, 1, layer.out, biases[i]);
    outputs[i] = reserve_rows(buffers_of(i).rows, kBlockRows, layer.out);
  }
  for (int64_t top = first; top < last; top += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, last - top);
    Left input{mlp.input + (top * mlp.layers[0].in), mlp.layers[0].in, 1};
    for (int i = 0; i < mlp.count; ++i) {
      const Layer& layer = mlp.layers[i];
      const bool hidden = i + 1 < mlp.count;
      const float floor = hidden ? 0 : -INFINITY;
      const bool in_place = layer.output != nullptr && fills_vectors(layer.out);
      const Rows out = in_place ? Rows{layer.output + (top * layer.out), layer.out} : outputs[i];
      multiply(input, weights[i], rows, layer.in, layer.out,
               [floor, bias = biases[i].values, out](Vector sum, int64_t row, int64_t column) HWY_ATTR {
                 const Vector value = hn::Add(sum, hn::LoadU(d, bias + column));
                 hn::StoreU(hn::IfThenZeroElse(hn::Lt(value, hn::Set(d, floor)), value), d, out.at(row) + column);
               });
      if (hidden && mlp.dropout.seed != nullptr) drop(mlp.dropout, i, top, rows, layer.out, out);
      if (layer.output != nullptr && !in_place)
        copy_out(out, rows, layer.out, {layer.output + (top * layer.out), layer.out});
      input = {out.values, out.stride, 1};
    }
  }
}

// One layer's backward pass over block after block.
class LayerBackward {
 public:
  void start(const Layer& layer, LayerBuffers& buffers, bool wants_input) {
    layer_ = layer;
    if (wants_input) weights_ = pack(layer.weight, layer.out, layer.in, layer.in, 1, buffers.weights);
    input_room_ = reserve_rows(buffers.saved, kBlockRows, layer.in);
    input_grad_ = reserve_rows(buffers.rows, kBlockRows, layer.in);
    weight_sums_ =
        fills_vectors(layer.in) ? Rows{layer.weight_grad, layer.in} : reserve_rows(buffers.sums, layer.out, layer.in);
    bias_sums_ = zero_rows(buffers.bias, 1, layer.out);
  }

  void add_block(const float* input, const Rows& grad, int64_t rows) {
    input_ = whole_vectors(input, rows, layer_.in, input_room_);
    const auto sum_over_rows = [&](const auto& finish) {
      multiply({grad.values, 1, grad.stride}, {input_.values, input_.stride, kPanel}, layer_.out, rows, layer_.in,
               finish);
    };
    std::exchange(begun_, true) ? sum_over_rows(AddTo{weight_sums_}) : sum_over_rows(StoreIn{weight_sums_});
    for (int64_t c = 0; c < layer_.out; c += kLanes) {
      Vector sum = hn::LoadU(d, bias_sums_.values + c);
      for (int64_t r = 0; r < rows; ++r) sum = hn::Add(sum, hn::LoadU(d, grad.at(r) + c));
      hn::StoreU(sum, d, bias_sums_.values + c);
    }
  }

  // These follow add_block. A hidden value that is 0 was cut by the ReLU or dropped, and passes no gradient.
  [[nodiscard]] Rows hidden_grad(const Rows& grad, int64_t rows, float scale) const {
    multiply({grad.values, grad.stride, 1}, weights_, rows, layer_.out, layer_.in,
             [scale, saved = input_, out = input_grad_](Vector sum, int64_t row, int64_t column) HWY_ATTR {
               const auto cut = hn::Le(hn::LoadU(d, saved.at(row) + column), hn::Zero(d));
               hn::Store(hn::IfThenZeroElse(cut, hn::Mul(sum, hn::Set(d, scale))), d, out.at(row) + column);
             });
    return input_grad_;
  }

  void write_input_grad(const Rows& grad, int64_t rows, const Rows& to) const {
    const bool in_place = fills_vectors(layer_.in);
    multiply({grad.values, grad.stride, 1}, weights_, rows, layer_.out, layer_.in,
             StoreIn{in_place ? to : input_grad_});
    if (!in_place) copy_out(input_grad_, rows, layer_.in, to);
  }

  void finish() const {
    if (!fills_vectors(layer_.in)) copy_out(weight_sums_, layer_.out, layer_.in, {layer_.weight_grad, layer_.in});
    copy_out(bias_sums_, 1, layer_.out, {layer_.bias_grad, 0});
  }

 private:
  Layer layer_{};
  bool begun_ = false;
  Right weights_{};
  Rows input_{}, input_room_{}, input_grad_{}, weight_sums_{}, bias_sums_{};
};

void backward(const Mlp& mlp, int64_t first, int64_t last) {
  LayerBackward layers[kMostLayers];
  for (int i = 0; i < mlp.count; ++i) layers[i].start(mlp.layers[i], buffers_of(i), i > 0 || mlp.input_grad != nullptr);
  const int64_t in = mlp.layers[0].in;
  const int64_t out = mlp.layers[mlp.count - 1].out;
  const Rows result_grad = reserve_rows(buffers_of(kMostLayers).rows, kBlockRows, out);
  for (int64_t top = first; top < last; top += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, last - top);
    Rows grad = whole_vectors(mlp.result_grad + (top * out), rows, out, result_grad);
    for (int i = mlp.count - 1; i > 0; --i) {
      layers[i].add_block(mlp.layers[i - 1].output + (top * mlp.layers[i].in), grad, rows);
      grad = layers[i].hidden_grad(grad, rows, mlp.dropout.scale);
    }
    layers[0].add_block(mlp.input + (top * in), grad, rows);
    if (mlp.input_grad != nullptr) layers[0].write_input_grad(grad, rows, {mlp.input_grad + (top * in), in});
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
HWY_EXPORT(pack_weight);

void pack_cpu(const Layer& layer, float* packed) { HWY_DYNAMIC_DISPATCH(pack_weight)(layer, packed); }

void forward_cpu(const Mlp& mlp, int64_t first, int64_t last) { HWY_DYNAMIC_DISPATCH(forward)(mlp, first, last); }

void backward_cpu(const Mlp& mlp, int64_t first, int64_t last) { HWY_DYNAMIC_DISPATCH(backward)(mlp, first, last); }

}  // namespace detr::mlp_kernel
#endif
