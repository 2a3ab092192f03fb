// Deformable attention on the CPU's vector units: one lane a channel. No sample is ever stored.
#include <vector>

#include "kernels/deformable_attention/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/deformable_attention/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::deformable_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// One head of one image. The maps are far larger than a cache, so a query's tokens are asked for a query ahead.
class Head {
 public:
  Head(const Sampling& args, int64_t task)
      : a_(args),
        first_row_((task / args.heads * args.queries * args.heads) + (task % args.heads)),
        first_value_(((task / args.heads * args.tokens * args.heads) + (task % args.heads)) * args.channels),
        token_stride_(int64_t{args.heads} * args.channels) {}

  // Calls work(the query's row among those of all heads, its points).
  template <typename Work>
  HWY_INLINE void for_each_query(const Work& work) const {
    std::vector<Neighbours> now;
    std::vector<Neighbours> next;
    locate(0, next);
    for (int64_t query = 0; query < a_.queries; ++query) {
      now.swap(next);
      if (query + 1 < a_.queries) locate(query + 1, next);
      work(first_row_ + (query * a_.heads), now);
    }
  }

  [[nodiscard]] int64_t offset_of(const Neighbours& round, int i) const {
    return first_value_ + (round.token(i) * token_stride_);
  }

 private:
  void locate(int64_t query, std::vector<Neighbours>& points) const {
    const float* locations = a_.locations + ((first_row_ + (query * a_.heads)) * a_.points * 2);
    points.clear();
    for (int l = 0; l < a_.level_count; ++l) {
      for (int64_t point = a_.levels[l].first_point; point < a_.levels[l].last_point; ++point) {
        fetch(points.emplace_back(a_.levels[l], locations + (2 * point)));
      }
    }
  }

  HWY_INLINE void fetch(const Neighbours& round) const {
    for (int i = 0; i < 4; ++i) {
      for (int64_t c = 0; c < a_.channels; c += kMaxLanes) {
        __builtin_prefetch(a_.value + offset_of(round, i) + c);
        if (a_.value_grad != nullptr) __builtin_prefetch(a_.value_grad + offset_of(round, i) + c, 1);
      }
    }
  }

  const Sampling& a_;
  int64_t first_row_, first_value_, token_stride_;
};

void forward(const Sampling& args, int64_t task) {
  const Head head(args, task);
  head.for_each_query([&](int64_t row, const std::vector<Neighbours>& points) HWY_ATTR {
    for (int64_t c = 0; c < args.channels; c += kLanes) {
      const int64_t lanes = args.channels - c;
      const float* weight = args.weights + (row * args.points);
      Vector sum = hn::Zero(d);
      for (const Neighbours& round : points) {
        Vector sample = hn::Zero(d);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          sample = hn::MulAdd(hn::Set(d, round.share(i)), load_some(args.value + head.offset_of(round, i) + c, lanes),
                              sample);
        }
        sum = hn::MulAdd(hn::Set(d, *weight++), sample, sum);
      }
      store_some(sum, args.result + (row * args.channels) + c, lanes);
    }
  });
}

void backward(const Sampling& args, int64_t task) {
  const Head head(args, task);
  head.for_each_query([&](int64_t row, const std::vector<Neighbours>& points) HWY_ATTR {
    int64_t point = row * args.points;
    for (const Neighbours& round : points) {
      const float weight = args.weights[point];
      Vector by_weight = hn::Zero(d);
      Vector by_x = hn::Zero(d);
      Vector by_y = hn::Zero(d);
      for (int64_t c = 0; c < args.channels; c += kLanes) {
        const int64_t lanes = args.channels - c;
        const Vector grad = load_some(args.result_grad + (row * args.channels) + c, lanes);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          const int64_t at = head.offset_of(round, i) + c;
          const Vector product = hn::Mul(grad, load_some(args.value + at, lanes));
          by_weight = hn::MulAdd(product, hn::Set(d, round.share(i)), by_weight);
          by_x = hn::MulAdd(product, hn::Set(d, round.by_x(i)), by_x);
          by_y = hn::MulAdd(product, hn::Set(d, round.by_y(i)), by_y);
          float* sum = args.value_grad + at;
          store_some(hn::MulAdd(grad, hn::Set(d, weight * round.share(i)), load_some(sum, lanes)), sum, lanes);
        }
      }
      args.weights_grad[point] = hn::ReduceSum(d, by_weight);
      args.locations_grad[2 * point] = weight * hn::ReduceSum(d, by_x);
      args.locations_grad[(2 * point) + 1] = weight * hn::ReduceSum(d, by_y);
      ++point;
    }
  });
}

}  // namespace
}  // namespace detr::deformable_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::deformable_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Sampling& args, int64_t task) { HWY_DYNAMIC_DISPATCH(forward)(args, task); }

void backward_cpu(const Sampling& args, int64_t task) { HWY_DYNAMIC_DISPATCH(backward)(args, task); }

}  // namespace detr::deformable_kernel
#endif
