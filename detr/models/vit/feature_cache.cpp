#include "detr/models/vit/feature_cache.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>
#include <unistd.h>

#include <string_view>

#include "base/checksum.h"
#include "base/messages.h"
#include "detr/runtime/tasks.h"

namespace detr {
namespace {

// A third of the machine's memory, and no more than a run with echoes can use.
size_t most_cached_bytes() {
  static const size_t bytes = std::min<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) / 3, size_t{4} << 30U);
  return bytes;
}

}  // namespace

at::Tensor FeatureCache::find(const Key& key, Use use) {
  const std::scoped_lock lock(mutex_);
  const auto found = maps_.find(key);
  if (found == maps_.end()) return {};
  if (use != Use::kLast) return found->second;
  bytes_ -= found->second.nbytes();
  return maps_.extract(found).mapped();
}

void FeatureCache::keep(const Key& key, const at::Tensor& map, Use use) {
  const std::scoped_lock lock(mutex_);
  if (use == Use::kLast || (use == Use::kValidation && validation_bytes_ >= most_cached_bytes() / 4)) return;
  if (bytes_ < most_cached_bytes()) {
    if (!maps_.emplace(key, map).second) return;
    bytes_ += map.nbytes();
    if (use == Use::kValidation) validation_bytes_ += map.nbytes();
  } else if (!std::exchange(said_full_, true)) {
    note(
        "The backbone's features of {} images are kept in memory. Those of any others are made at each step, which is "
        "slower.",
        maps_.size());
  }
}

void FeatureCache::clear() {
  const std::scoped_lock lock(mutex_);
  maps_.clear();
  bytes_ = validation_bytes_ = 0;
}

at::Tensor FeatureCache::maps_of(const at::Tensor& images, const Backbone& backbone, Use use) {
  const bool inference = c10::InferenceMode::is_enabled();
  std::vector<at::Tensor> maps(images.size(0));
  const auto fill = [&](int64_t i) {
    const c10::InferenceMode like_the_caller(inference);
    const c10::NoGradGuard no_gradients;
    const at::Tensor image = images.narrow(0, i, 1).contiguous();
    const std::string_view bytes(static_cast<const char*>(image.const_data_ptr()), image.nbytes());
    const Key key = {std::hash<std::string_view>()(bytes), crc32c(bytes), static_cast<uint64_t>(image.size(1))};
    maps[i] = find(key, use);
    if (maps[i].defined()) return;
    maps[i] = backbone(i).to(at::kHalf);
    keep(key, maps[i], use);
  };
  // A single image, as in prediction, has all the threads that its caller leaves it.
  maps.size() == 1 ? fill(0) : for_each_task(std::ssize(maps), fill);
  at::DimVector sizes(maps[0].sizes());
  sizes[0] = std::ssize(maps);
  at::Tensor joined = at::empty(sizes, at::kFloat, at::MemoryFormat::ChannelsLast);
  for (int64_t i = 0; i < std::ssize(maps); ++i) joined.narrow(0, i, 1).copy_(maps[i]);
  return joined;
}

}  // namespace detr
