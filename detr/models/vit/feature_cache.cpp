#include "detr/models/vit/feature_cache.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include <string_view>

#include "base/checksum.h"
#include "base/messages.h"
#include "detr/runtime/tasks.h"

namespace detr {
namespace {

// Less than half of a small laptop's memory.
constexpr size_t kMostCachedBytes = size_t{3} << 30U;

}  // namespace

at::Tensor FeatureCache::find(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = maps_.find(key);
  return found != maps_.end() ? found->second : at::Tensor();
}

void FeatureCache::keep(const Key& key, const at::Tensor& map) {
  const std::scoped_lock lock(mutex_);
  if (bytes_ >= kMostCachedBytes || !maps_.emplace(key, map).second) return;
  bytes_ += map.nbytes();
  if (bytes_ >= kMostCachedBytes) {
    note(
        "The backbone's features of {} images are kept in memory. Those of any others are made at each step, which is "
        "slower.",
        maps_.size());
  }
}

void FeatureCache::clear() {
  const std::scoped_lock lock(mutex_);
  maps_.clear();
  bytes_ = 0;
}

at::Tensor FeatureCache::maps_of(const at::Tensor& images, const Backbone& backbone, bool keeps) {
  const bool inference = c10::InferenceMode::is_enabled();
  std::vector<at::Tensor> maps(images.size(0));
  const auto fill = [&](int64_t i) {
    const c10::InferenceMode like_the_caller(inference);
    const c10::NoGradGuard no_gradients;
    const at::Tensor image = images.narrow(0, i, 1).contiguous();
    const std::string_view bytes(static_cast<const char*>(image.const_data_ptr()), image.nbytes());
    const Key key = {std::hash<std::string_view>()(bytes), crc32c(bytes), static_cast<uint64_t>(image.size(1))};
    maps[i] = find(key);
    if (maps[i].defined()) return;
    maps[i] = backbone(image).to(at::kHalf);
    if (keeps) keep(key, maps[i]);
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
