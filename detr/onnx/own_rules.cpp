// For a built-in model: our kernels as the operators of predict/own_operators.cpp.
#include "detr/onnx/translation.h"

namespace detr::onnx {
namespace {

// The kernels keep a pixel's channels together. Between two of them the transpositions cancel.
Values own_convolution(const Step& step, const std::string& type, const Ints& filter_axes, Ints settings) {
  const Value bias =
      step.has(2) ? step.in(2) : step.node("Expand", {step.scalar(0), step.free_ints({step.result().sizes[1]})});
  Graph& graph = step.graph();
  const auto by_pixel = [&](size_t i) { return graph.transposed(step.in(i), {0, 2, 3, 1}); };
  const bool relu = step.whole(7) != 0;
  settings.push_back(relu && !step.has(3) ? 1 : 0);
  Value map = step.node(type, {by_pixel(0), graph.transposed(step.in(1), filter_axes), bias, step.ints(settings)});
  if (step.has(3)) map = step.node("Add", {map, by_pixel(3)});
  if (step.has(3) && relu) map = step.node("Relu", {map});
  return {graph.transposed(map, {0, 3, 1, 2})};
}

}  // namespace

void add_own_rules(Rules& rules) {
  rules["detr::patches"] = [](const Step& s) {
    return own_convolution(s, "detr::Patches", {3, 2, 1, 0}, {s.whole(4), s.whole(6)});
  };
  rules["detr::winograd"] = [](const Step& s) {
    return own_convolution(s, "detr::Winograd", {0, 2, 3, 1}, {s.whole(4), s.whole(5)});
  };
  rules["detr::line_pool"] = [](const Step& s) {
    return Values{s.node("detr::LinePool", {s.in(0), s.transposed_matrix(1), s.in(2), s.in(3)})};
  };
  rules["detr::neighbour_attention"] = [](const Step& s) {
    return Values{s.node("detr::NeighbourAttention", {s.in(0), s.in(1), s.in(2), s.in(3)})};
  };
  rules["detr::sparse_linear"] = [](const Step& s) {
    const Step sparse = s.sparse_maker(0);
    s.require(!s.has(2), "it has no bias");
    return Values{s.node("detr::SparseLinear", {sparse.in(0), sparse.in(1), s.in(1), s.free_ints(s.result().sizes)})};
  };
}

}  // namespace detr::onnx
