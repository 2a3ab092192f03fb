// ATen's products, convolutions, norms and resampling, in ONNX.
#include <cmath>

#include "detr/onnx/translation.h"

namespace detr::onnx {
namespace {

Value plus_if_given(const Step& step, const Value& value, const Value& more) {
  return more.empty() ? value : step.node("Add", {value, more});
}

Value linear_layer(const Step& step) {
  if (step.rank() == 2) return step.node("Gemm", {step.in(0), step.in(1), step.in(2)}, {{"transB", 1}});
  // On a map it is a convolution, which lets a runtime keep its own layout from layer to layer.
  if (const auto turn = step.maker(0, "permute"); turn && turn->wholes(1) == Ints{0, 2, 3, 1}) {
    const Value map = step.node("Conv", {turn->in(0), step.pointwise_filters(1), step.in(2)});
    return step.graph().transposed(map, {0, 2, 3, 1});
  }
  return plus_if_given(step, step.node("MatMul", {step.in(0), step.transposed_matrix(1)}), step.in(2));
}

// One number stands for all.
Ints for_each_side(const Step& step, size_t i, size_t count) {
  Ints numbers = step.wholes(i);
  while (numbers.size() < count) numbers.push_back(numbers[numbers.size() - step.wholes(i).size()]);
  return numbers;
}

Attributes pooling_window(const Step& step) {
  return {{"kernel_shape", for_each_side(step, 1, 2)},
          {"strides", for_each_side(step, step.has(2) ? 2 : 1, 2)},
          {"pads", for_each_side(step, 3, 4)}};
}

Value by_channel(const Step& step, size_t i) {
  Ints sizes(step.rank() - 1, 1);
  sizes[0] = -1;
  return step.node("Reshape", {step.in(i), step.ints(sizes)});
}

Value with_gain_and_bias(const Step& step, const Value& map, size_t gain) {
  const Value scaled = step.has(gain) ? step.node("Mul", {map, by_channel(step, gain)}) : map;
  return plus_if_given(step, scaled, step.has(gain + 1) ? by_channel(step, gain + 1) : "");
}

Value group_normed(const Step& step) {
  const Value groups = step.node("Reshape", {step.in(0), step.ints({0, step.whole(1), -1})});
  const auto each_group = [&](double value) {
    return step.node("Expand", {step.scalar(value), step.ints(step.wholes(1))});
  };
  const Value even = step.node("InstanceNormalization", {groups, each_group(1), each_group(0)},
                               {{"epsilon", static_cast<float>(step.number(4))}});
  return with_gain_and_bias(step, step.node("Reshape", {even, step.free_ints(step.result().sizes)}), 2);
}

Value attended(const Step& step) {
  step.require(step.rank() == 4 && step.whole(5) == 0, "it has heads, and is not causal");
  const double scale = step.has(6) ? step.number(6) : 1 / std::sqrt(step.tensor(0).sizes[3][0]);
  const Value queries = step.node("Mul", {step.in(0), step.scalar(scale)});
  Value logits = step.node("MatMul", {queries, step.graph().transposed(step.in(1), {0, 1, 3, 2})});
  if (step.has(3) && step.tensor(3).type == at::kBool) {
    logits = step.node("Where", {step.in(3), logits, step.scalar(-HUGE_VAL)});
  } else {
    logits = plus_if_given(step, logits, step.in(3));
  }
  return step.node("MatMul", {step.node("Softmax", {logits}, {{"axis", -1}}), step.in(2)});
}

Value resampled(const Step& step, const std::string& mode, Attributes how = {}) {
  how.emplace("mode", mode);
  if (mode == "nearest") {
    how.insert({{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  } else if (step.whole(2) != 0) {
    how.emplace("coordinate_transformation_mode", "align_corners");
  }
  return step.node("Resize", {step.in(0), "", "", step.free_ints(step.result().sizes)}, how);
}

// Each entry adds its row of the weights to a row of the result.
Value sparse_product(const Step& step) {
  const Step sparse = step.sparse_maker(0);
  const auto indices = [&](int axis) {
    return step.node("Gather", {sparse.in(0), step.scalar(axis, Element::kInt64)});
  };
  const auto as_column = [&](const Value& line) { return step.node("Unsqueeze", {line, step.ints({1})}); };
  const Value parts = step.node("Mul", {step.node("Gather", {step.in(1), indices(1)}), as_column(sparse.in(1))});
  const Value start =
      step.node("Expand", {step.has(2) ? step.in(2) : step.scalar(0), step.free_ints(step.result().sizes)});
  const Value rows = step.node("Expand", {as_column(indices(0)), step.node("Shape", {parts})});
  return step.node("ScatterElements", {start, rows, parts}, {{"reduction", "add"}});
}

}  // namespace

void add_layer_rules(Rules& rules) {
  rules["linear"] = [](const Step& s) { return Values{linear_layer(s)}; };
  rules["bmm"] = rules["matmul"] =
      rules["mm"] = [](const Step& s) { return Values{s.node("MatMul", {s.in(0), s.in(1)})}; };
  rules["conv2d"] = [](const Step& s) {
    s.require(s.has(4), "its padding is numbers");
    return Values{s.node("Conv", {s.in(0), s.in(1), s.in(2)},
                         {{"strides", for_each_side(s, 3, 2)},
                          {"pads", for_each_side(s, 4, 4)},
                          {"dilations", for_each_side(s, 5, 2)},
                          {"group", s.whole(6)}})};
  };
  rules["max_pool2d"] = [](const Step& s) {
    Attributes window = pooling_window(s);
    window.insert({{"dilations", for_each_side(s, 4, 2)}, {"ceil_mode", s.whole(5)}});
    return Values{s.node("MaxPool", {s.in(0)}, window)};
  };
  rules["avg_pool2d"] = [](const Step& s) {
    Attributes window = pooling_window(s);
    window.insert({{"ceil_mode", s.whole(4)}, {"count_include_pad", s.whole(5)}});
    return Values{s.node("AveragePool", {s.in(0)}, window)};
  };
  rules["batch_norm"] = [](const Step& s) {
    s.require(s.has(1) && s.whole(5) == 0, "it has weights and stored statistics");
    return Values{s.node("BatchNormalization", {s.in(0), s.in(1), s.in(2), s.in(3), s.in(4)},
                         {{"epsilon", static_cast<float>(s.number(7))}})};
  };
  rules["layer_norm"] = [](const Step& s) {
    const Value gain = s.has(2) ? s.in(2) : s.node("Expand", {s.scalar(1), s.ints(s.wholes(1))});
    return Values{s.node("LayerNormalization", {s.in(0), gain, s.in(3)},
                         {{"axis", -std::ssize(s.wholes(1))}, {"epsilon", static_cast<float>(s.number(4))}})};
  };
  rules["group_norm"] = [](const Step& s) { return Values{group_normed(s)}; };
  rules["scaled_dot_product_attention"] = [](const Step& s) { return Values{attended(s)}; };
  rules["upsample_nearest2d"] = [](const Step& s) { return Values{resampled(s, "nearest")}; };
  rules["upsample_bilinear2d"] = [](const Step& s) { return Values{resampled(s, "linear")}; };
  rules["upsample_bicubic2d"] = [](const Step& s) { return Values{resampled(s, "cubic")}; };
  rules["_upsample_bicubic2d_aa"] = [](const Step& s) {
    return Values{resampled(s, "cubic", {{"antialias", 1}, {"cubic_coeff_a", -0.5F}, {"exclude_outside", 1}})};
  };
  rules["grid_sampler"] = [](const Step& s) {
    s.require(s.whole(2) == 0 && s.whole(3) == 0, "it is bilinear, with zeros outside");
    return Values{s.node("GridSample", {s.in(0), s.in(1)}, {{"align_corners", s.whole(4)}})};
  };
  rules["detr::sparse_linear"] = [](const Step& s) { return Values{sparse_product(s)}; };
  rules["_sparse_coo_tensor_unsafe"] = rules.at("zeros");  // only its sizes are used: the rule above takes it apart
}

}  // namespace detr::onnx
