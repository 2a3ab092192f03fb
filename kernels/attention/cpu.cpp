// Attention on the CPU's vector units. The weights of a block of queries live only in the cache.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/attention/launch.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::attention_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

constexpr int64_t kBlockRows = 48;

struct Buffers {
  Scratch<float> mask, keys_across, values_across, keys, values, weights, score_grads, queries, result_grads, rows,
      key_sums, value_sums;
};

// One head of one image.
class Head {
 public:
  Head(const Attention& attention, int64_t task)
      : a_(attention),
        task_(task),
        scale_(1 / std::sqrt(static_cast<float>(a_.width))),
        mask_(reserve_rows(buffers_.mask, 1, a_.keys).values),
        keys_across_(pack(at(a_.key), a_.width, a_.keys, 1, a_.key.row_stride, buffers_.keys_across)),
        weights_(reserve_rows(buffers_.weights, kBlockRows, a_.keys)),
        rows_(reserve_rows(buffers_.rows, kBlockRows, a_.width)) {
    std::fill_n(mask_, weights_.stride, -INFINITY);
    for (int64_t i = 0; i < a_.keys; ++i) mask_[i] = a_.mask != nullptr ? a_.mask[(task / a_.heads * a_.keys) + i] : 0;
  }

  void forward() const {
    const Right values = pack(at(a_.value), a_.keys, a_.width, a_.value.row_stride, 1, buffers_.values);
    for (int64_t top = 0; top < a_.queries; top += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, a_.queries - top);
      score({at(a_.query, top), a_.query.row_stride, 1}, top, rows);
      float shares[kBlockRows];
      for (int64_t r = 0; r < rows; ++r) shares[r] = 1 / exponentiate(weights_.at(r), top + r);
      multiply({weights_.values, weights_.stride, 1}, values, rows, a_.keys, a_.width,
               [out = rows_, factors = &shares[0]](Vector sum, int64_t row, int64_t column)
                   HWY_ATTR { hn::Store(hn::Mul(sum, hn::Set(d, factors[row])), d, out.at(row) + column); });
      copy_out(rows_, rows, a_.width, {at(a_.result, top), a_.result.row_stride});
    }
  }

  void backward() const {
    const Right keys = pack(at(a_.key), a_.keys, a_.width, a_.key.row_stride, 1, buffers_.keys);
    const Right values_across = pack(at(a_.value), a_.width, a_.keys, 1, a_.value.row_stride, buffers_.values_across);
    const Rows score_grads = reserve_rows(buffers_.score_grads, kBlockRows, a_.keys);
    const Rows queries = reserve_rows(buffers_.queries, kBlockRows, a_.width);
    const Rows result_grads = reserve_rows(buffers_.result_grads, kBlockRows, a_.width);
    const Rows key_sums = zero_rows(buffers_.key_sums, a_.keys, a_.width);
    const Rows value_sums = zero_rows(buffers_.value_sums, a_.keys, a_.width);
    for (int64_t top = 0; top < a_.queries; top += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, a_.queries - top);
      copy_in(at(a_.query, top), a_.query.row_stride, rows, a_.width, queries);
      copy_in(at(a_.result_grad, top), a_.result_grad.row_stride, rows, a_.width, result_grads);
      score({queries.values, queries.stride, 1}, top, rows);
      multiply({result_grads.values, result_grads.stride, 1}, values_across, rows, a_.width, a_.keys,
               StoreIn{score_grads});
      for (int64_t r = 0; r < rows; ++r) differentiate(weights_.at(r), score_grads.at(r), result_grads.at(r), top + r);
      multiply({weights_.values, 1, weights_.stride}, {result_grads.values, result_grads.stride, kPanel}, a_.keys, rows,
               a_.width, AddTo{value_sums});
      multiply({score_grads.values, 1, score_grads.stride}, {queries.values, queries.stride, kPanel}, a_.keys, rows,
               a_.width, AddTo{key_sums});
      multiply({score_grads.values, score_grads.stride, 1}, keys, rows, a_.keys, a_.width, StoreIn{rows_});
      copy_out(rows_, rows, a_.width, {at(a_.query_grad, top), a_.query_grad.row_stride});
    }
    copy_out(key_sums, a_.keys, a_.width, {at(a_.key_grad), a_.key_grad.row_stride});
    copy_out(value_sums, a_.keys, a_.width, {at(a_.value_grad), a_.value_grad.row_stride});
  }

 private:
  [[nodiscard]] float* at(const Matrix& matrix, int64_t row = 0) const {
    return matrix.values + (task_ / a_.heads * matrix.batch_stride) + (row * matrix.row_stride) +
           (task_ % a_.heads * a_.width);
  }

  [[nodiscard]] float& log_sum(int64_t query) const { return a_.log_sums[(task_ * a_.queries) + query]; }
  [[nodiscard]] int64_t first_place(int64_t query) const { return ((task_ * a_.queries) + query) * a_.keys; }

  void score(const Left& queries, int64_t top, int64_t rows) const {
    multiply(queries, keys_across_, rows, a_.width, a_.keys,
             [out = weights_, mask = mask_, scale = scale_](Vector sum, int64_t row, int64_t column) HWY_ATTR {
               hn::Store(hn::MulAdd(sum, hn::Set(d, scale), hn::Load(d, mask + column)), d, out.at(row) + column);
             });
    for (int64_t r = 0; r < rows && a_.groups != nullptr; ++r) hide_other_groups(weights_.at(r), top + r);
  }

  void hide_other_groups(float* scores, int64_t query) const {
    const Vector own = hn::Set(d, a_.groups[query]);
    for (int64_t c = 0; c < a_.keys; c += kLanes) {
      const Vector group = load_some(a_.groups + c, a_.keys - c);
      const auto seen = hn::Or(hn::Eq(group, own), hn::Eq(group, hn::Zero(d)));
      hn::Store(hn::IfThenElse(seen, hn::Load(d, scores + c), hn::Set(d, -INFINITY)), d, scores + c);
    }
  }

  // Turns a query's scores into weights that are dropped but not yet divided by their sum, which it returns.
  float exponentiate(float* scores, int64_t query) const {
    const int64_t keys = a_.keys;
    const int64_t place = first_place(query);
    const DropoutFactors dropout(a_.dropout, 0);
    Vector greatest = hn::Set(d, -INFINITY);
    for (int64_t c = 0; c < keys; c += kLanes) greatest = hn::Max(greatest, hn::Load(d, scores + c));
    greatest = hn::MaxOfLanes(d, greatest);
    Vector sums = hn::Zero(d);
    for (int64_t c = 0; c < keys; c += kLanes) {
      const Vector weight = exponential(hn::Sub(hn::Load(d, scores + c), greatest));
      sums = hn::Add(sums, weight);
      hn::Store(hn::Mul(weight, dropout.at(place + c)), d, scores + c);
    }
    const float sum = hn::ReduceSum(d, sums);
    log_sum(query) = hn::GetLane(greatest) + std::log(sum);
    return sum;
  }

  // Turns a query's scores into the weights that were used, and the weights' gradients into the scores'.
  void differentiate(float* scores, float* grads, const float* result_grad, int64_t query) const {
    const int64_t keys = a_.keys;
    const int64_t place = first_place(query);
    const DropoutFactors dropout(a_.dropout, 0);
    Vector mean_grad = hn::Zero(d);
    for (int64_t c = 0; c < a_.width; c += kLanes) {
      mean_grad =
          hn::MulAdd(hn::Load(d, result_grad + c), hn::LoadN(d, at(a_.result, query) + c, a_.width - c), mean_grad);
    }
    mean_grad = hn::SumOfLanes(d, mean_grad);
    const Vector shift = hn::Set(d, log_sum(query));
    const Vector scale = hn::Set(d, scale_);
    for (int64_t c = 0; c < keys; c += kLanes) {
      const Vector weight = exponential(hn::Sub(hn::Load(d, scores + c), shift));
      const Vector kept = dropout.at(place + c);
      hn::Store(hn::Mul(weight, kept), d, scores + c);
      hn::Store(hn::Mul(hn::Mul(weight, scale), hn::MulSub(hn::Load(d, grads + c), kept, mean_grad)), d, grads + c);
    }
  }

  static Buffers& own_buffers() {
    static thread_local Buffers buffers;
    return buffers;
  }

  Buffers& buffers_ = own_buffers();
  const Attention& a_;
  int64_t task_;
  float scale_;
  float* mask_;  // minus infinity past the keys
  Right keys_across_;
  Rows weights_, rows_;
};

void forward(const Attention& attention, int64_t task) { Head(attention, task).forward(); }
void backward(const Attention& attention, int64_t task) { Head(attention, task).backward(); }

}  // namespace
}  // namespace detr::attention_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::attention_kernel {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void forward_cpu(const Attention& attention, int64_t task) { HWY_DYNAMIC_DISPATCH(forward)(attention, task); }

void backward_cpu(const Attention& attention, int64_t task) { HWY_DYNAMIC_DISPATCH(backward)(attention, task); }

}  // namespace detr::attention_kernel
#endif
