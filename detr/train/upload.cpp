#include "detr/train/upload.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <bit>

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

// In powers of two, so that shapes are few.
std::array<at::Tensor, 3> padded_words(const Batch& batch) {
  constexpr int64_t kFewestWords = 128;
  constexpr int64_t kUsualEntriesAWord = 16;
  const WordBatch& words = batch.words;
  const auto room_for = [](int64_t count, int64_t least) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(count, least)));
  };
  const int64_t slots = room_for(words.max_words, kFewestWords);
  const int64_t entries = std::ssize(words.values);
  const int64_t spare = room_for(entries, batch.size * slots * kUsualEntriesAWord) - entries;
  const at::Tensor rows = view_of(words.rows, {entries});
  const at::Tensor indices = at::stack(
      {rows.add(rows.div(words.max_words, "floor"), slots - words.max_words), view_of(words.columns, {entries})});
  return {padded(view_of(words.corners, {batch.size, words.max_words, 4}), slots),
          at::constant_pad_nd(indices, {0, spare}), at::constant_pad_nd(view_of(words.values, {entries}), {0, spare})};
}

std::vector<at::Tensor> fields_of(const Batch& batch, int64_t target_step) {
  const bool colour = !batch.extents.empty();
  at::DimVector image = {batch.size, batch.height, batch.width};
  if (colour) image.push_back(3);
  const auto words = target_step > 1 && batch.words.max_words > 0 ? padded_words(batch) : std::array<at::Tensor, 3>();
  std::vector<at::Tensor> all = {view_of(batch.pixels, image),
                                 colour ? view_of(batch.extents, {batch.size, 2}) : at::Tensor(),
                                 padded(view_of(batch.labels, {batch.size, batch.max_targets}), target_step),
                                 padded(view_of(batch.boxes, {batch.size, batch.max_targets, 4}), target_step),
                                 view_of(batch.counts, {batch.size}),
                                 words[0],
                                 words[1],
                                 words[2]};
  for (const TargetField& field : batch.fields) {
    at::DimVector sizes = {batch.size, batch.max_targets};
    sizes.append(field.shape.begin(), field.shape.end());
    all.push_back(
        padded(field.name == kMaskField ? view_of(field.bytes, sizes) : view_of(field.numbers, sizes), target_step));
  }
  return all;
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
