// Targets and matches as PyTorch's trainers have them: a list with an entry for each image. A small match takes less
// time than a few of torch's operations, so on the CPU this calls none.
#include "tools/python/operations/matching.h"

namespace detr::python {
namespace {

// Labels, boxes and counts.
using Targets = std::tuple<Tensor, Tensor, Tensor>;

template <typename T>
Tensor padded_rows(const Tensors& rows, Sizes sizes, ScalarType type, const Tensor& like) {
  Tensor padded = allocate(sizes, type, like);
  const int64_t each = padded.numel() / sizes[0];
  T* next = padded.mutable_data_ptr<T>();
  for (const Tensor& given : rows) {
    const Tensor row = dense(given.is_cpu() ? given : torch::stable::to(given, like.device()), type);
    const int64_t count = row.numel();
    next = std::fill_n(std::copy_n(static_cast<const T*>(row.const_data_ptr()), count, next), each - count, T());
  }
  return padded;
}

// The result is on the CPU, as `like` must be. The lists may be anywhere.
Targets pad_targets(const Tensors& labels, const Tensors& boxes, const Tensor& like) {
  require(like.is_cpu(), "expected predictions on the CPU");
  const auto images = std::ssize(labels);
  require(images > 0 && boxes.size() == labels.size(), "expected the labels and boxes of at least one image");
  const Tensor counts = allocate({images}, ScalarType::Long, like);
  auto* count = counts.mutable_data_ptr<int64_t>();
  for (int64_t i = 0; i < images; ++i) {
    const Sizes of_labels = labels[i].sizes();
    const Sizes of_boxes = boxes[i].sizes();
    require(of_labels.size() == 1 && (of_labels[0] == 0 ? boxes[i].numel() == 0 : of_boxes.equals({of_labels[0], 4})),
            "image ", i, ": expected labels [n] and boxes [n, 4], found ", of_labels, " and ", of_boxes);
    count[i] = of_labels[0];
  }
  const int64_t most = *std::max_element(count, count + images);
  return {padded_rows<int64_t>(labels, {images, most}, ScalarType::Long, like),
          padded_rows<float>(boxes, {images, most, 4}, ScalarType::Float, like), counts};
}

// A part of a vector, which shares its memory.
Tensor part_of(const Tensor& whole, int64_t first, int64_t count) {
  const int64_t stride = 1;
  AtenTensorHandle part = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch__reinterpret_tensor(whole.get(), 1, &count, &stride, first, &part));
  return Tensor(part);
}

// Two for each image, as SciPy gives them: its matched queries in order, and their targets.
Tensors pairs(const Tensor& query_of_target, const Tensor& failed, int64_t copies) {
  require(query_of_target.dim() > 0 && copies > 0 && query_of_target.sizes().back() % copies == 0,
          "expected a match [..., ", copies, " * targets], found ", query_of_target.sizes());
  const Sizes sizes = query_of_target.sizes();
  const int64_t width = sizes.back();
  const Tensor matched = operand("queries", query_of_target, sizes, ScalarType::Long, failed);
  const Tensor flags = operand("failed", failed, sizes.slice(0, sizes.size() - 1), ScalarType::Bool, failed);
  const Tensor all = allocate({2 * matched.numel()}, ScalarType::Long, matched);
  const int64_t images = flags.numel();
  const auto* has_failed = flags.const_data_ptr<bool>();
  const auto* queries = matched.const_data_ptr<int64_t>();
  auto* values = all.mutable_data_ptr<int64_t>();

  Tensors parts;
  parts.reserve(2 * images);
  std::vector<int32_t> target_of_query;  // after one spare place, where the unmatched land
  for (int64_t image = 0, first = 0; image < images; ++image, first += 2 * width, queries += width) {
    require(!has_failed[image], "a cost of image ", image, " is NaN or infinite");
    int64_t last = -1;
    for (int64_t i = 0; i < width; ++i) last = std::max(last, queries[i]);
    require(last < kLongestSide, "expected queries below ", kLongestSide, ", found ", last);
    target_of_query.assign(last + 2, -1);
    for (int64_t copy = 0, targets = width / copies; copy < copies; ++copy) {
      for (int32_t t = 0; t < targets; ++t)
        target_of_query[std::max<int64_t>(queries[(copy * targets) + t], -1) + 1] = t;
    }
    int64_t count = 0;
    for (int64_t query = 0; query <= last; ++query) {  // without a branch, which would often be guessed wrong
      values[first + count] = query;
      values[first + width + count] = target_of_query[query + 1];
      count += target_of_query[query + 1] >= 0 ? 1 : 0;
    }
    parts.push_back(part_of(all, first, count));
    parts.push_back(part_of(all, first + width, count));
  }
  return parts;
}

Tensors match_lists(const Tensor& logits, const Tensor& boxes, const Tensors& labels, const Tensors& target_boxes,
                    double class_weight, double l1_weight, double giou_weight, bool focal, double alpha, double gamma) {
  const auto [padded_labels, padded_boxes, counts] = pad_targets(labels, target_boxes, logits);
  const auto [query_of_target, failed] = match(logits, boxes, padded_labels, padded_boxes, counts, class_weight,
                                               l1_weight, giou_weight, focal, alpha, gamma, 1);
  return pairs(query_of_target, failed, 1);
}

}  // namespace

STABLE_TORCH_LIBRARY_FRAGMENT(detr_cpp, library) {
  library.def("pad_targets(Tensor[] labels, Tensor[] boxes, Tensor like) -> (Tensor, Tensor, Tensor)");
  library.def("pairs(Tensor query_of_target, Tensor failed, int copies) -> Tensor[]");
  library.def(
      "match_lists(Tensor logits, Tensor boxes, Tensor[] labels, Tensor[] target_boxes, float cost_class, "
      "float cost_bbox, float cost_giou, bool focal, float alpha, float gamma) -> Tensor[]");
}

STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CPU, library) { library.impl("pairs", TORCH_BOX(&pairs)); }
STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CompositeExplicitAutograd, library) {
  library.impl("pad_targets", TORCH_BOX(&pad_targets));
  library.impl("match_lists", TORCH_BOX(&match_lists));
}

}  // namespace detr::python
