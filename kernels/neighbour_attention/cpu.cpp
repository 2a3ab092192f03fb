#include <algorithm>
#include <cmath>

#include "kernels/neighbour_attention/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/neighbour_attention/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::neighbour_attention_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

constexpr float kScale = 0.25F;  // one over the root of kHeadWidth

// one · (own + shared)
HWY_INLINE float dot(const float* one, const float* own, const float* shared) {
  Vector sum = hn::Zero(d);
  for (int64_t c = 0; c < kHeadWidth; c += kLanes)
    sum = hn::MulAdd(hn::LoadU(d, one + c), hn::Add(hn::LoadU(d, own + c), hn::LoadU(d, shared + c)), sum);
  return hn::ReduceSum(d, sum);
}

HWY_INLINE void add_scaled(float factor, const float* from, float* to) {
  for (int64_t c = 0; c < kHeadWidth; c += kLanes)
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, from + c), hn::LoadU(d, to + c)), d, to + c);
}

// Over the edges of one node, for each head.
void softmax(float* weights, int64_t edges, int64_t heads) {
  for (int64_t head = 0; head < heads; head += kLanes) {
    const auto load = [&](int64_t edge) HWY_ATTR { return load_some(weights + (edge * heads) + head, heads - head); };
    Vector most = load(0);
    for (int64_t edge = 1; edge < edges; ++edge) most = hn::Max(most, load(edge));
    Vector sum = hn::Zero(d);
    for (int64_t edge = 0; edge < edges; ++edge) sum = hn::Add(sum, exponential(hn::Sub(load(edge), most)));
    for (int64_t edge = 0; edge < edges; ++edge)
      store_some(hn::Div(exponential(hn::Sub(load(edge), most)), sum), weights + (edge * heads) + head, heads - head);
  }
}

void forward(const Graph& graph, float* result) {
  const auto [heads, edges, from, to, nodes, relations, weights] = graph;
  const int64_t width = heads * kHeadWidth;
  for (int64_t first = 0, end = 0; first < edges; first = end) {
    const float* query = nodes + (from[first] * 3 * width);
    for (end = first; end < edges && from[end] == from[first]; ++end) {
      const float* key = nodes + (to[end] * 3 * width) + width;
      for (int64_t h = 0, c = 0; h < heads; ++h, c += kHeadWidth)
        weights[(end * heads) + h] = kScale * dot(query + c, key + c, relations + (end * 2 * kHeadWidth));
    }
    softmax(weights + (first * heads), end - first, heads);
    for (int64_t h = 0; h < heads; ++h) {
      for (int64_t lane = 0, c = h * kHeadWidth; lane < kHeadWidth; lane += kLanes, c += kLanes) {
        Vector sum = hn::Zero(d);
        for (int64_t edge = first; edge < end; ++edge) {
          const Vector value = hn::Add(hn::LoadU(d, nodes + (((to[edge] * 3) + 2) * width) + c),
                                       hn::LoadU(d, relations + (((edge * 2) + 1) * kHeadWidth) + lane));
          sum = hn::MulAdd(hn::Set(d, weights[(edge * heads) + h]), value, sum);
        }
        hn::StoreU(sum, d, result + (from[first] * width) + c);
      }
    }
  }
}

void backward(const Graph& graph, const float* result, const float* result_grad, float* nodes_grad,
              float* relations_grad) {
  const auto [heads, edges, from, to, nodes, relations, weights] = graph;
  const int64_t width = heads * kHeadWidth;
  for (int64_t first = 0, end = 0; first < edges; first = end) {
    while (end < edges && from[end] == from[first]) ++end;
    for (int64_t h = 0, c = 0; h < heads; ++h, c += kHeadWidth) {
      const int64_t query = (from[first] * 3 * width) + c;
      const float* grad = result_grad + (from[first] * width) + c;
      const float* own = result + (from[first] * width) + c;
      const float mean = dot(grad, own, own) / 2;
      for (int64_t edge = first; edge < end; ++edge) {
        const int64_t key = (to[edge] * 3 * width) + width + c;
        const int64_t relation = edge * 2 * kHeadWidth;
        const float weight = weights[(edge * heads) + h];
        const float slope =
            kScale * weight * (dot(grad, nodes + key + width, relations + relation + kHeadWidth) - mean);
        add_scaled(weight, grad, nodes_grad + key + width);
        add_scaled(weight, grad, relations_grad + relation + kHeadWidth);
        add_scaled(slope, nodes + query, nodes_grad + key);
        add_scaled(slope, nodes + query, relations_grad + relation);
        add_scaled(slope, nodes + key, nodes_grad + query);
        add_scaled(slope, relations + relation, nodes_grad + query);
      }
    }
  }
}

}  // namespace
}  // namespace detr::neighbour_attention_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::neighbour_attention_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Graph& graph, float* result) { HWY_DYNAMIC_DISPATCH(forward)(graph, result); }

void backward_cpu(const Graph& graph, const float* result, const float* result_grad, float* nodes_grad,
                  float* relations_grad) {
  HWY_DYNAMIC_DISPATCH(backward)(graph, result, result_grad, nodes_grad, relations_grad);
}

}  // namespace detr::neighbour_attention_kernel
#endif
