// For a built-in model: our kernels as the operators of predict/own_operators.cpp.
#include "detr/onnx/translation.h"

namespace detr::onnx {
namespace {

// The kernels keep a pixel's channels together. Between two of them the transpositions cancel.
Values own_convolution(const Step& step, const std::string& type, const Ints& filter_axes, const Ints& settings) {
  step.require(step.has(2) && !step.has(3), "it has a bias and no shortcut");
  Graph& graph = step.graph();
  const Value map = step.node(type, {graph.transposed(step.in(0), {0, 2, 3, 1}),
                                     graph.transposed(step.in(1), filter_axes), step.in(2), step.ints(settings)});
  return {graph.transposed(map, {0, 3, 1, 2})};
}

}  // namespace

void add_own_rules(Rules& rules) {
  rules["detr::patches"] = [](const Step& s) {
    return own_convolution(s, "detr::Patches", {3, 2, 1, 0}, {s.whole(4), s.whole(6), s.whole(7)});
  };
  rules["detr::winograd"] = [](const Step& s) {
    return own_convolution(s, "detr::Winograd", {0, 2, 3, 1}, {s.whole(4), s.whole(5), s.whole(7)});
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
