// Sliding windows on the CPU's vector units. A run of pixels goes through all stages while it is in cache.
#include <algorithm>
#include <cmath>

#include "kernels/windows/launch.h"
#include "kernels/windows/prefetcher.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/windows/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::window_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Calls work(row, channel, lanes) for each vector.
template <typename Work>
HWY_INLINE void for_each_vector(int64_t rows, int64_t channels, const Work work) {
  const int64_t whole = channels / kLanes * kLanes;
  if (channels == kLanes) {  // an inner loop of one turn costs as much as its work
    for (int64_t row = 0; row < rows; ++row) work(row, 0, kLanes);
    return;
  }
  for (int64_t row = 0; row < rows && whole > 0; ++row) {
    for (int64_t c = 0; c < whole; c += kLanes) work(row, c, kLanes);
  }
  for (int64_t row = 0; row < rows && whole < channels; ++row) work(row, whole, channels - whole);
}

constexpr int64_t kMostRunPixels = 96;

// Of a run that is passed over once for each place of the window.
constexpr int64_t kFloatsInCache = 3072;

// What one place of the window sees of one source, for the pixels [first, first + count) of a run.
struct Strip {
  const float* values;  // null outside the map
  Rows grad;            // with the values' stride
  bool grad_is_new;
  int64_t first, count, channels;
  int64_t column;  // in a patch

  [[nodiscard]] HWY_INLINE Vector load(int64_t x, int64_t c, int64_t lanes) const {
    return values == nullptr ? hn::Zero(d) : load_some(values + (x * grad.stride) + c, lanes);
  }

  HWY_INLINE void add_grad(Vector part, int64_t x, int64_t c, int64_t lanes) const {
    if (grad.values == nullptr) return;
    store_some(grad_is_new ? part : hn::Add(part, load_some(grad.at(x) + c, lanes)), grad.at(x) + c, lanes);
  }
};

// Neighbouring pixels of one row of the result.
class Run {
 public:
  Run(const Windows& shape, int64_t first_pixel, int64_t last_pixel, const float* result_grad = nullptr)
      : first(first_pixel),
        shape_(shape),
        last_(last_pixel),
        result_grad_(result_grad),
        most_(shape.mixing == Mixing::kDense ? kMostRunPixels
                                             : std::clamp<int64_t>(kFloatsInCache / shape.in, 4, kMostRunPixels)) {}

  bool advance() {
    first += count;
    const int64_t width = shape_.out_side(shape_.width);
    const int64_t height = shape_.out_side(shape_.height);
    count = std::min({most_, last_ - first, width - (first % width)});
    image_ = first / width / height;
    top_ = (first / width % height * shape_.stride) - ((shape_.kernel - 1) / 2);
    left_ = (first % width * shape_.stride) - ((shape_.kernel - 1) / 2);

    ahead.clear();
    // The window's other rows were read for the row above.
    for (int64_t y = std::max(top_ + shape_.kernel - shape_.stride, top_); y < top_ + shape_.kernel; ++y) {
      for (const Source& source : shape_.sources) {
        const int64_t next = pixel_at(y, left_ + shape_.kernel - 1 + (count * shape_.stride)) * source.channels;
        ahead.add(source.grad, next, most_ * shape_.stride * source.channels);
        ahead.add(source.values, next, most_ * shape_.stride * source.channels);
      }
    }
    ahead.add(result_grad_, (first + count) * shape_.out, most_ * shape_.out);
    if (shape_.mixing == Mixing::kMax || (result_grad_ != nullptr && shape_.scale != nullptr))
      ahead.add(shape_.result, (first + count) * shape_.out, most_ * shape_.out);
    return count > 0;
  }

  // Calls work(strip, pixel of the strip, channel, lanes) for each vector under each place of the window, in a patch's
  // order.
  template <typename Work>
  HWY_NOINLINE void for_each_place(const Work work) const {
    const auto visit = [&](const Strip strip) HWY_ATTR __attribute__((always_inline)) {
      for_each_vector(strip.count, strip.channels,
                      [=](int64_t pixel, int64_t c, int64_t lanes) HWY_ATTR
                      __attribute__((always_inline)) { work(strip, pixel, c, lanes); });
    };
    int64_t column = 0;
    for (int64_t y = top_; y < top_ + shape_.kernel; ++y) {
      for (int64_t x = left_; x < left_ + shape_.kernel; ++x) {
        const auto [begin, end] = within_map(y, x);
        for (const Source& source : shape_.sources) {
          visit({nullptr, {}, false, 0, begin, source.channels, column});
          if (begin < end) {
            const int64_t at = pixel_at(y, x + (begin * shape_.stride)) * source.channels;
            const Rows grad{source.grad == nullptr ? nullptr : source.grad + at, shape_.stride * source.channels};
            visit({source.values + at, grad, source.grad_is_new, begin, end - begin, source.channels, column});
          }
          visit({nullptr, {}, false, end, count - end, source.channels, column});
          column += source.channels;
        }
      }
    }
  }

  void gather(Rows patches) const {
    for_each_place([patches](const Strip& strip, int64_t x, int64_t c, int64_t lanes) HWY_ATTR {
      store_some(strip.load(x, c, lanes), patches.at(strip.first + x) + strip.column + c, lanes);
    });
  }

  int64_t first, count = 0;
  Prefetcher ahead;

 private:
  // The run's pixels whose place of the window is inside, given where the first one's is.
  [[nodiscard]] std::pair<int64_t, int64_t> within_map(int64_t y, int64_t x) const {
    int64_t begin = y >= 0 && y < shape_.height ? 0 : count;
    int64_t end = count;
    while (begin < end && x + (begin * shape_.stride) < 0) ++begin;
    while (begin < end && x + ((end - 1) * shape_.stride) >= shape_.width) --end;
    return {begin, end};
  }

  [[nodiscard]] int64_t pixel_at(int64_t y, int64_t x) const {
    return (((image_ * shape_.height) + y) * shape_.width) + x;
  }

  const Windows& shape_;
  int64_t last_;
  const float* result_grad_;
  int64_t most_, image_ = 0, top_ = 0, left_ = 0;
};

// For a run's patches if they are multiplied, and else for its sums.
Rows room_for(const Windows& shape) {
  static thread_local Scratch<float> buffer;
  return zero_rows(buffer, kMostRunPixels, shape.mixing == Mixing::kDense ? shape.patch() : shape.out);
}

void forward(const Windows& shape, int64_t first, int64_t last) {
  const int64_t out = shape.out;
  const Rows room = room_for(shape);
  for (Run run(shape, first, last); run.advance();) {
    const auto finish = [out, scale = shape.scale, shift = shape.shift, floor = shape.relu ? 0 : -INFINITY,
                         gain = shape.gain, bias = shape.bias, result = Rows{shape.result + (run.first * out), out},
                         ahead = &run.ahead](Vector sum, int64_t x, int64_t c) HWY_ATTR __attribute__((always_inline)) {
      if (scale != nullptr) {
        sum = hn::MulAdd(sum, load_some(scale + c, out - c), load_some(shift + c, out - c));
        sum = hn::MulAdd(hn::IfThenZeroElse(hn::Lt(sum, hn::Set(d, floor)), sum), hn::Set(d, gain), hn::Set(d, bias));
      }
      store_some(sum, result.at(x) + c, out - c);
      ahead->fetch();
    };
    run.ahead.spread_over(run.count * divide_up(out, kLanes));
    if (shape.mixing == Mixing::kDense) {
      run.gather(room);
      multiply({room.values, room.stride, 1}, {shape.filters, kPanel, shape.patch() * kPanel}, run.count, shape.patch(),
               out, finish);
      continue;
    }
    if (shape.mixing == Mixing::kDepthwise) {
      run.for_each_place(
          [room, filters = shape.filters](const Strip& strip, int64_t x, int64_t c, int64_t lanes) HWY_ATTR {
            float* sum = room.at(strip.first + x) + c;
            hn::Store(hn::MulAdd(strip.load(x, c, lanes), load_some(filters + strip.column + c, lanes),
                                 strip.column == 0 ? hn::Zero(d) : hn::Load(d, sum)),
                      d, sum);
          });
    } else {
      run.for_each_place([room](const Strip& strip, int64_t x, int64_t c, int64_t lanes) HWY_ATTR {
        float* best = room.at(strip.first + x) + c;
        const Vector value = strip.load(x, c, lanes);
        const Vector so_far = strip.column == 0 ? value : hn::Load(d, best);
        hn::Store(hn::IfThenElse(hn::Or(hn::Gt(value, so_far), hn::IsNaN(value)), value, so_far), d, best);
      });
    }
    for_each_vector(run.count, out,
                    [=](int64_t x, int64_t c, int64_t) HWY_ATTR { finish(hn::Load(d, room.at(x) + c), x, c); });
  }
}

// Into `grads`, those of the mixed values. The result tells where the ReLU was open, so nothing else was kept.
void back_through_finish(const Windows& shape, const Backward& args, const Run& run, Rows grads) {
  const int64_t out = shape.out;
  const float* given = args.result_grad + (run.first * out);
  if (shape.scale == nullptr) {
    copy_in(given, out, run.count, out, grads);
    return;
  }
  Vector by_gain = hn::Zero(d);
  Vector by_bias = hn::Zero(d);
  for_each_vector(
      run.count, out,
      [=, &by_gain, &by_bias, result = shape.result + (run.first * out), scale = shape.scale, relu = shape.relu,
       gain = shape.gain, bias = shape.bias](int64_t x, int64_t c, int64_t lanes) HWY_ATTR {
        const Vector grad = load_some(given + (x * out) + c, lanes);
        const Vector gained = hn::Sub(load_some(result + (x * out) + c, lanes), hn::Set(d, bias));
        by_gain = hn::MulAdd(grad, gained, by_gain);
        by_bias = hn::Add(by_bias, grad);
        const Vector passed = hn::Mul(grad, hn::Mul(load_some(scale + c, lanes), hn::Set(d, gain)));
        hn::Store(relu ? hn::IfThenZeroElse(hn::Eq(gained, hn::Zero(d)), passed) : passed, d, grads.at(x) + c);
      });
  args.gain_and_bias[0] += hn::ReduceSum(d, by_gain) / shape.gain;
  args.gain_and_bias[1] += hn::ReduceSum(d, by_bias);
}

void back_through_products(const Windows& shape, const Right& filters, float* sums, Run& run, Rows grads,
                           Rows patches) {
  const auto fetching = [ahead = &run.ahead](const auto finish) {
    return [=](Vector sum, int64_t row, int64_t column) HWY_ATTR {
      finish(sum, row, column);
      ahead->fetch();
    };
  };
  run.ahead.spread_over((shape.out + run.count) * divide_up(shape.patch(), kLanes));
  run.gather(patches);
  multiply({grads.values, 1, grads.stride}, {patches.values, patches.stride, kPanel}, shape.out, run.count,
           shape.patch(), fetching(AddTo{{sums, shape.sums_stride()}}));
  multiply({grads.values, grads.stride, 1}, filters, run.count, shape.out, shape.patch(), fetching(StoreIn{patches}));
  run.for_each_place([patches](const Strip& strip, int64_t x, int64_t c, int64_t lanes) HWY_ATTR {
    strip.add_grad(load_some(patches.at(strip.first + x) + strip.column + c, lanes), x, c, lanes);
  });
}

void backward(const Windows& shape, const Backward& args, int64_t first, int64_t last) {
  static thread_local Scratch<float> grads_buffer;
  static thread_local Scratch<float> filters_buffer;
  const Rows grads = reserve_rows(grads_buffer, kMostRunPixels, shape.out);
  const Rows room = room_for(shape);
  const Right filters = shape.mixing == Mixing::kDense
                            ? pack(shape.filters, shape.out, shape.patch(), shape.patch(), 1, filters_buffer)
                            : Right{};
  for (Run run(shape, first, last, args.result_grad); run.advance();) {
    back_through_finish(shape, args, run, grads);
    if (shape.mixing == Mixing::kDense) {
      back_through_products(shape, filters, args.filter_sums, run, grads, room);
    } else if (shape.mixing == Mixing::kDepthwise) {
      run.for_each_place([grads, taps = shape.filters, sums = args.filter_sums](const Strip& strip, int64_t x,
                                                                                int64_t c, int64_t lanes) HWY_ATTR {
        const Vector grad = hn::Load(d, grads.at(strip.first + x) + c);
        float* sum = sums + strip.column + c;
        store_some(hn::MulAdd(grad, strip.load(x, c, lanes), load_some(sum, lanes)), sum, lanes);
        strip.add_grad(hn::Mul(grad, load_some(taps + strip.column + c, lanes)), x, c, lanes);
      });
    } else {
      run.ahead.spread_over(run.count * divide_up(shape.patch(), kLanes));
      // Of tied values the first takes all.
      run.for_each_place([grads, best = Rows{shape.result + (run.first * shape.out), shape.out}, ahead = &run.ahead](
                             const Strip& strip, int64_t x, int64_t c, int64_t lanes) HWY_ATTR {
        float* left = grads.at(strip.first + x) + c;
        const Vector value = strip.load(x, c, lanes);
        const auto won = hn::Or(hn::Eq(value, load_some(best.at(strip.first + x) + c, lanes)), hn::IsNaN(value));
        strip.add_grad(hn::IfThenElseZero(won, hn::Load(d, left)), x, c, lanes);
        hn::Store(hn::IfThenZeroElse(won, hn::Load(d, left)), d, left);
        ahead->fetch();
      });
    }
  }
}

}  // namespace
}  // namespace detr::window_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::window_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Windows& windows, int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(forward)(windows, first, last);
}

void backward_cpu(const Windows& windows, const Backward& args, int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(backward)(windows, args, first, last);
}

}  // namespace detr::window_kernel
#endif
