#include "predict/own_operators.h"

#include <algorithm>
#include <memory>

#include "kernels/convolution/launch.h"
#include "kernels/linear_max/launch.h"
#include "kernels/neighbour_attention/launch.h"
#include "kernels/sparse_linear/launch.h"

namespace detr {
namespace {

using OwnInputs = std::span<const OnnxTensor>;
using Allocate = OwnOperator::Allocate;

// Unlike a vector's, its values are not set, and begin at a cache line.
template <typename Number>
class Room {
 public:
  explicit Room(int64_t count = 0) : values_(static_cast<Number*>(::operator new(count * sizeof(Number), kLine))) {}
  [[nodiscard]] Number* data() const { return values_.get(); }

 private:
  static constexpr std::align_val_t kLine{64};
  struct Free {
    void operator()(Number* values) const { ::operator delete(values, kLine); }
  };
  std::unique_ptr<Number, Free> values_;
};
using Floats = Room<float>;

// Of [items, down, across, channels]. `turned` swaps the two in the middle.
convolution_kernel::Map map_in(const float* values, const std::vector<int64_t>& sizes, bool turned = false) {
  const int64_t down = sizes[2] * sizes[3];
  return {const_cast<float*>(values), sizes[1] * down, turned ? sizes[3] : down, turned ? down : sizes[3]};
}

// The image [B, H, W, in], the filters [across, down, in, out], the bias, and the stride, the padding and 1 for ReLU.
void convolve_patches(OwnInputs in, const Allocate& allocate) {
  const std::vector<int64_t>& sizes = in[0].sizes;
  const std::span steps = in[3].wholes();
  const convolution_kernel::Patches shape{map_in(in[0].floats().data(), sizes),
                                          sizes[1],
                                          sizes[2],
                                          sizes[3],
                                          in[1].sizes[3],
                                          in[1].sizes[0],
                                          steps[0],
                                          steps[1]};
  const int64_t rows = shape.out_side(shape.height);
  forward_cpu(shape, in[1].floats().data(), {in[2].floats().data(), {}, steps[2] != 0},
              allocate({sizes[0], rows, shape.out_side(shape.width), shape.out}), {0, sizes[0] * rows});
}

// The map [B, H, W, in], the filters [out, 3, 3, in], the bias, and the strides down and across and 1 for ReLU.
class WinogradNode {
 public:
  void operator()(OwnInputs in, const Allocate& allocate) const {
    const std::vector<int64_t>& sizes = in[0].sizes;
    const std::span steps = in[3].wholes();
    const bool turns = steps[0] > steps[1];
    const int64_t stride = steps[0] * steps[1];
    const convolution_kernel::Winograd shape{
        sizes[0], sizes[turns ? 2 : 1], sizes[turns ? 1 : 2], sizes[3], in[1].sizes[0], stride, stride == 1};
    std::call_once(filters_->made, [&] {
      filters_->values = Floats(shape.points() * shape.filter_plane());
      transform_filters_cpu(shape, map_in(in[1].floats().data(), in[1].sizes, turns), /*for_backward=*/false,
                            filters_->values.data(), {0, shape.out});
    });
    const std::vector made = {sizes[0], divide_up(sizes[1], steps[0]), divide_up(sizes[2], steps[1]), shape.out};
    const convolution_kernel::Map result = map_in(allocate(made), made, turns);
    const int64_t count = shape.block_slots(shape.slots());
    const Floats inputs(shape.points() * shape.input_plane(count));
    const Floats outputs(shape.points() * shape.output_plane(count));
    for (int64_t first = 0; first < shape.slots(); first += count) {
      forward_cpu(shape, map_in(in[0].floats().data(), sizes, turns), filters_->values.data(),
                  {in[2].floats().data(), {}, steps[2] != 0}, result,
                  {first, std::min(count, shape.slots() - first), inputs.data(), outputs.data()});
    }
  }

 private:
  struct Filters {
    std::once_flag made;
    Floats values;
  };
  std::shared_ptr<Filters> filters_ = std::make_shared<Filters>();
};

// The map, the weights [in, out], the bias, and perhaps the hint.
void pool_lines(OwnInputs in, const Allocate& allocate) {
  const std::vector<int64_t>& sizes = in[0].sizes;
  const int64_t out = in[1].sizes[1];
  const Room<int32_t> winners(sizes[0] * sizes[1] * out);
  const linear_max_kernel::Lines lines{{sizes[2], sizes[3], out}, sizes[1],
                                       in[0].floats().data(),     in.size() > 3 ? in[3].floats().data() : nullptr,
                                       in[1].floats().data(),     winners.data()};
  pool_lines_cpu(lines, in[2].floats().data(), allocate({sizes[0], sizes[1], out + sizes[3]}), 0, sizes[0] * sizes[1]);
}

// The nodes, the relations, and each edge's two ends.
void attend_to_neighbours(OwnInputs in, const Allocate& allocate) {
  const int64_t width = in[0].sizes[1] / 3;
  const int64_t heads = width / neighbour_attention_kernel::kHeadWidth;
  const int64_t edges = in[2].sizes[0];
  const Floats weights(edges * heads);
  float* result = allocate({in[0].sizes[0], width});
  std::fill_n(result, in[0].sizes[0] * width, 0);
  neighbour_attention_kernel::forward_cpu({heads, edges, in[2].wholes().data(), in[3].wholes().data(),
                                           in[0].floats().data(), in[1].floats().data(), weights.data()},
                                          result);
}

// The indices [2, entries] in the order of their rows, the values, the weights, and the result's sizes.
void multiply_sparse(OwnInputs in, const Allocate& allocate) {
  const std::span rows = in[0].wholes().first(in[1].floats().size());
  const std::span sizes = in[3].wholes();
  std::vector<int64_t> offsets;
  for (int64_t row = 0; row <= sizes[0]; ++row) offsets.push_back(std::ranges::lower_bound(rows, row) - rows.begin());
  multiply_cpu(sparse_kernel::Csr<int64_t>{offsets.data(), rows.data() + rows.size(), in[1].floats().data()},
               in[2].floats().data(), nullptr, sizes[1], allocate({sizes[0], sizes[1]}), 0, sizes[0]);
}

}  // namespace

const std::vector<OwnOperator>& own_operators() {
  static const std::vector<OwnOperator> all = {{"Patches", [] { return convolve_patches; }},
                                               {"Winograd", [] { return WinogradNode(); }},
                                               {"LinePool", [] { return pool_lines; }},
                                               {"NeighbourAttention", [] { return attend_to_neighbours; }},
                                               {"SparseLinear", [] { return multiply_sparse; }}};
  return all;
}

}  // namespace detr
