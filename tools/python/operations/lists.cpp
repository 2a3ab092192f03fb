// Targets and matches as PyTorch's trainers have them: a list with an entry for each image. A small match takes less
// time than a few of libtorch's calls, so on the CPU this makes none.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/pad_sequence.h>
#include <torch/csrc/utils/pybind.h>

#include "matcher/matcher.h"
#include "tools/package/native/calls.h"

namespace detr::package {
namespace {

template <typename T>
at::Tensor padded_rows(const std::vector<at::Tensor>& rows, at::IntArrayRef sizes, at::Device device) {
  constexpr at::ScalarType kType = c10::CppTypeToScalarType<T>::value;
  std::vector<at::Tensor> plain = rows;
  for (at::Tensor& row : plain) {
    if (row.scalar_type() != kType || row.device() != device || !row.is_contiguous())
      row = row.detach().to(device, kType).contiguous();
  }
  if (!device.is_cpu()) return at::pad_sequence(plain, /*batch_first=*/true);
  at::Tensor padded = at::detail::empty_cpu(sizes, kType);
  const int64_t each = padded.numel() / sizes[0];
  T* next = padded.data_ptr<T>();
  for (const at::Tensor& row : plain)
    next = std::fill_n(std::copy_n(row.const_data_ptr<T>(), row.numel(), next), each - row.numel(), T());
  return padded;
}

Targets padded_targets(const std::vector<at::Tensor>& labels, const std::vector<at::Tensor>& boxes, at::Device device) {
  const auto images = std::ssize(labels);
  TORCH_CHECK_VALUE(images > 0 && boxes.size() == labels.size(), "expected the labels and boxes of at least one image");
  const at::Tensor counts = at::detail::empty_cpu({images}, at::kLong);
  int64_t most = 0;
  for (int64_t i = 0; i < images; ++i) {
    const int64_t count = labels[i].numel();
    TORCH_CHECK_VALUE(
        labels[i].dim() == 1 && (count == 0 ? boxes[i].numel() == 0 : boxes[i].sizes().equals({count, 4})), "image ", i,
        ": expected labels [n] and boxes [n, 4], found ", labels[i].sizes(), " and ", boxes[i].sizes());
    counts.data_ptr<int64_t>()[i] = count;
    most = std::max(most, count);
  }
  return {padded_rows<int64_t>(labels, {images, most}, device), padded_rows<float>(boxes, {images, most, 4}, device),
          device.is_cpu() ? counts : counts.to(device)};
}

// A part of a vector, which shares its memory.
at::Tensor part_of(const at::Tensor& whole, int64_t first, int64_t count) {
  at::Tensor part =
      at::detail::make_tensor<c10::TensorImpl>(c10::Storage(whole.storage()), whole.key_set(), whole.dtype());
  part.unsafeGetTensorImpl()->set_sizes_contiguous({count});
  part.unsafeGetTensorImpl()->set_storage_offset(first);
  return part;
}

// For each image, as SciPy gives them: its matched queries in order, and their targets.
py::list pairs_of(const at::Tensor& query_of_target) {
  const int64_t width = query_of_target.size(1);
  const at::Tensor all = at::detail::empty_cpu({2 * query_of_target.numel()}, at::kLong);
  auto* values = all.data_ptr<int64_t>();
  py::list pairs(query_of_target.size(0));
  for (int64_t image = 0, first = 0; image < query_of_target.size(0); ++image, first += 2 * width) {
    const int64_t* queries = query_of_target.const_data_ptr<int64_t>() + (image * width);
    int64_t count = 0;
    for (int64_t target = 0; target < width; ++target) {
      if (queries[target] < 0) continue;
      int64_t place = 0;  // counted, since a sort of so few would be mostly wrong guesses of its branches
      for (int64_t other = 0; other < width; ++other)
        place += static_cast<uint64_t>(queries[other]) < static_cast<uint64_t>(queries[target]) ? 1 : 0;
      values[first + place] = queries[target];
      values[first + width + place] = target;
      ++count;
    }
    pairs[image] = py::make_tuple(part_of(all, first, count), part_of(all, first + width, count));
  }
  return pairs;
}

Targets targets_in(const py::sequence& targets, at::Device device) {
  static const py::handle label_keys[] = {py::str("labels").release(),
                                          py::str("class_labels").release()};  // NOLINT(modernize-avoid-c-arrays)
  static const py::handle boxes_key = py::str("boxes").release();
  std::vector<at::Tensor> labels;
  std::vector<at::Tensor> boxes;
  for (const py::object target : targets) {
    labels.push_back(
        target[label_keys[PySequence_Contains(target.ptr(), label_keys[1].ptr()) > 0 ? 1 : 0]].cast<at::Tensor>());
    boxes.push_back(target[boxes_key].cast<at::Tensor>());
  }
  return padded_targets(labels, boxes, device);
}

py::list match_lists(const at::Tensor& logits, const at::Tensor& boxes, const py::sequence& targets,
                     const std::array<float, 6>& costs) {
  TORCH_CHECK_VALUE(logits.dim() == 3 && logits.size(0) == static_cast<int64_t>(targets.size()),
                    "matcher: expected logits [", targets.size(), ", Q, C], found ", logits.sizes());
  if (logits.size(0) == 0) return py::list(0);
  const Targets padded = targets_in(targets, logits.device());
  Match found;
  {
    const py::gil_scoped_release released;
    found = match(
        logits, boxes, padded,
        {costs[0] != 0 ? ClassCost::kFocal : ClassCost::kSoftmax, costs[1], costs[2], costs[3], costs[4], costs[5]});
    if (!logits.is_cpu()) found = {found.query_of_target.cpu(), found.failed.cpu()};
  }
  for (int64_t image = 0; image < logits.size(0); ++image) {
    TORCH_CHECK_VALUE(!found.failed.const_data_ptr<bool>()[image], "matcher: a cost of image ", image,
                      " is NaN or infinite.");
  }
  return pairs_of(found.query_of_target);
}

}  // namespace

void bind_lists(py::module_& module) {
  module.def("match_lists", match_lists);
  module.def("pad_targets",
             [](const std::vector<at::Tensor>& labels, const std::vector<at::Tensor>& boxes, const at::Tensor& like) {
               const Targets targets = padded_targets(labels, boxes, like.device());
               return std::vector{targets.labels, targets.boxes, targets.counts};
             });
}

}  // namespace detr::package
