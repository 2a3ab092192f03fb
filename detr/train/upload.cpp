#include "detr/train/upload.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "kernels/sizes.h"

namespace detr {
namespace {

// Each holds pinned memory.
constexpr size_t kMostInFlight = 3;

template <typename T>
at::Tensor view_of(const std::vector<T>& values, at::IntArrayRef sizes) {
  return at::from_blob(const_cast<T*>(values.data()), sizes, at::dtype<T>());
}

at::Tensor padded(const at::Tensor& targets, int64_t step) {
  if (step == 1) return targets;
  at::DimVector sizes(targets.sizes());
  sizes[1] = round_up(sizes[1], step);
  at::Tensor result = targets.new_zeros(sizes);
  result.narrow(1, 0, targets.size(1)).copy_(targets);
  return result;
}

std::vector<at::Tensor> fields_of(const Batch& batch, int64_t target_step) {
  const bool colour = !batch.extents.empty();
  at::DimVector image = {batch.size, batch.height, batch.width};
  if (colour) image.push_back(3);
  return {view_of(batch.pixels, image), colour ? view_of(batch.extents, {batch.size, 2}) : at::Tensor(),
          padded(view_of(batch.labels, {batch.size, batch.max_targets}), target_step),
          padded(view_of(batch.boxes, {batch.size, batch.max_targets, 4}), target_step),
          view_of(batch.counts, {batch.size})};
}

}  // namespace

Uploader::Uploader(at::Device device) : device_(device) {
  if (!device.is_cpu()) copies_ = c10::impl::VirtualGuardImpl(device.type()).getNewStream(device);
}

std::vector<at::Tensor> Uploader::upload(const Batch& batch, int64_t target_step) {
  std::vector<at::Tensor> fields = fields_of(batch, target_step);
  if (!copies_) return fields;

  const c10::Stream steps = c10::impl::VirtualGuardImpl(device_.type()).getStream(copies_->device());
  in_flight_.emplace_back(device_.type()).record(steps);
  if (in_flight_.size() > kMostInFlight) {
    in_flight_.front().synchronize();
    in_flight_.pop_front();
  }
  const c10::StreamGuard guard(*copies_);
  for (at::Tensor& field : fields) {
    if (!field.defined()) continue;
    const at::Tensor pinned = at::empty(field.sizes(), field.options().pinned_memory(true));
    std::memcpy(pinned.data_ptr(), field.const_data_ptr(), field.nbytes());
    field = pinned.to(device_, field.scalar_type(), /*non_blocking=*/true);
    field.record_stream(steps);
  }
  c10::Event copied(device_.type());
  copied.record(*copies_);
  copied.block(steps);
  return fields;
}

}  // namespace detr
