// Targets and matches as PyTorch's trainers have them: a list with an entry for each image. A small match takes less
// time than making a few tensors, so this makes only those that it returns.
#include <bit>
#include <utility>
#include <valarray>

#include "tools/python/operations/matching.h"
#include "tools/python/operations/operands.h"

namespace detr::python {
namespace {

// The rows may be of any type, and on any device.
template <typename T>
std::vector<T> padded_rows(const Tensors& rows, int64_t each, ScalarType type, const Tensor& on_cpu) {
  std::vector<T> padded(rows.size() * each);
  T* next = padded.data();
  const auto add = [&](const Tensor& row) {
    std::copy_n(static_cast<const T*>(row.const_data_ptr()), row.numel(), std::exchange(next, next + each));
  };
  for (const Tensor& row : rows) {
    if (row.is_cpu() && row.scalar_type() == type && row.is_contiguous()) {
      add(row);
    } else {
      add(dense(torch::stable::to(row, on_cpu.device()), type));
    }
  }
  return padded;
}

std::vector<int64_t> counts_of(const Tensors& labels, const Tensors& boxes) {
  std::vector<int64_t> counts(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    const Sizes of_labels = labels[i].sizes();
    const Sizes of_boxes = boxes[i].sizes();
    require(of_labels.size() == 1 && (of_labels[0] == 0 ? boxes[i].numel() == 0 : of_boxes.equals({of_labels[0], 4})),
            "image ", i, ": expected labels [n] and boxes [n, 4], found ", of_labels, " and ", of_boxes);
    counts[i] = of_labels[0];
  }
  return counts;
}

// A part of a vector, which shares its memory.
Tensor part_of(const Tensor& whole, int64_t first, int64_t count) {
  const int64_t stride = 1;
  AtenTensorHandle part = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch__reinterpret_tensor(whole.get(), 1, &count, &stride, first, &part));
  return Tensor(part);
}

// Two for each image, as SciPy gives them: its matched queries in order, and their targets.
Tensors pairs_of(const matching::Shape& shape, int64_t copies, const int64_t* query_of_target, const bool* failed,
                 const Tensor& on_cpu) {
  constexpr int64_t kBits = 64;
  const int64_t width = copies * shape.max_targets;
  const Tensor all = allocate({2 * shape.problems * width}, ScalarType::Long, on_cpu);
  auto* values = all.mutable_data_ptr<int64_t>();
  Tensors parts;
  parts.reserve(2 * shape.problems);
  // A bit for each query puts them in order. A sort of so few would be mostly wrong guesses of its branches.
  std::vector<uint64_t> is_matched((shape.queries / kBits) + 1);
  std::vector<int32_t> target_of_query(shape.queries);
  for (int64_t image = 0, first = 0; image < shape.problems; ++image, first += 2 * width) {
    require(!failed[image], "a cost of image ", image, " is NaN or infinite");
    for (int64_t copy = 0; copy < copies; ++copy) {
      for (int32_t target = 0; target < shape.max_targets; ++target) {
        const int64_t query = *query_of_target++;
        if (query < 0) continue;
        is_matched[query / kBits] |= uint64_t{1} << (query % kBits);
        target_of_query[query] = target;
      }
    }
    int64_t count = 0;
    for (int64_t word = 0; word < std::ssize(is_matched); ++word) {
      for (uint64_t bits = std::exchange(is_matched[word], 0); bits != 0; bits &= bits - 1, ++count) {
        const int64_t query = (word * kBits) + std::countr_zero(bits);
        values[first + count] = query;
        values[first + width + count] = target_of_query[query];
      }
    }
    parts.push_back(part_of(all, first, count));
    parts.push_back(part_of(all, first + width, count));
  }
  return parts;
}

Tensors pairs(const Tensor& query_of_target, const Tensor& failed, int64_t copies) {
  const Sizes sizes = query_of_target.sizes();
  require(!sizes.empty() && copies > 0 && sizes.back() % copies == 0, "expected a match [..., ", copies,
          " * targets], found ", sizes);
  const Tensor matched = operand("queries", query_of_target, sizes, ScalarType::Long, failed);
  const Tensor flags = operand("failed", failed, sizes.slice(0, sizes.size() - 1), ScalarType::Bool, failed);
  const auto* queries = matched.const_data_ptr<int64_t>();
  const int64_t last =
      matched.numel() > 0 ? std::max<int64_t>(*std::max_element(queries, queries + matched.numel()), 0) : 0;
  require(last < kLongestSide, "expected queries below ", kLongestSide, ", found ", last);
  return pairs_of({.problems = flags.numel(), .queries = last + 1, .max_targets = sizes.back() / copies}, copies,
                  queries, flags.const_data_ptr<bool>(), flags);
}

Tensors match_lists(const Tensor& logits, const Tensor& boxes, const Tensors& labels, const Tensors& target_boxes,
                    double class_weight, double l1_weight, double giou_weight, bool focal, double alpha, double gamma) {
  const auto images = std::ssize(labels);
  const Sizes sizes = logits.sizes();
  require(logits.is_cpu() && target_boxes.size() == labels.size(),
          "expected logits on the CPU, and boxes for all labels");
  require(sizes.size() == 3 && sizes[0] == images && sizes[2] > 0, "expected logits [", images, ", Q, C], found ",
          sizes);
  if (images == 0) return {};
  const Tensor dense_logits = dense(logits, ScalarType::Float);
  const Tensor dense_boxes = operand("boxes", boxes, {images, sizes[1], 4}, ScalarType::Float, logits);
  const std::vector<int64_t> counts = counts_of(labels, target_boxes);
  const matching::Shape shape{images, images, sizes[1], std::ranges::max(counts)};
  require(std::max(shape.queries, shape.max_targets) <= kLongestSide, "expected at most ", kLongestSide,
          " queries and as many targets");
  const auto padded_labels = padded_rows<int64_t>(labels, shape.max_targets, ScalarType::Long, logits);
  const auto padded_boxes = padded_rows<float>(target_boxes, 4 * shape.max_targets, ScalarType::Float, logits);
  std::vector<int64_t> query_of_target(padded_labels.size());
  std::valarray<bool> failed(images);
  match_on_cpu({shape, sizes[2], options_of(class_weight, l1_weight, giou_weight, focal, alpha, gamma),
                Precision::kFloat, dense_logits.const_data_ptr(), dense_boxes.const_data_ptr(), padded_labels.data(),
                padded_boxes.data(), counts.data()},
               {shape, 1, counts.data(), query_of_target.data(), &failed[0]});
  return pairs_of(shape, 1, query_of_target.data(), &failed[0], logits);
}

}  // namespace

STABLE_TORCH_LIBRARY_FRAGMENT(detr_cpp, library) {
  library.def("pairs(Tensor query_of_target, Tensor failed, int copies) -> Tensor[]");
  library.def(
      "match_lists(Tensor logits, Tensor boxes, Tensor[] labels, Tensor[] target_boxes, float cost_class, "
      "float cost_bbox, float cost_giou, bool focal, float alpha, float gamma) -> Tensor[]");
}

STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CPU, library) { library.impl("pairs", TORCH_BOX(&pairs)); }
STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CompositeExplicitAutograd, library) {
  library.impl("match_lists", TORCH_BOX(&match_lists));
}

}  // namespace detr::python
