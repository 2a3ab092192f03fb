// A frozen backbone gives the same for the same pixels, so on a CPU it need see each image only once.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <mutex>

namespace detr {

// Safe to use from several threads.
class FeatureCache {
 public:
  using Backbone = std::function<at::Tensor(const at::Tensor& images)>;

  // The float32 maps of `images`, which are bytes. They are rounded to 16 bits and made one at a time, whether or not
  // they are kept, so nothing depends on what is in the cache. Once it is full, no more are kept.
  at::Tensor maps_of(const at::Tensor& images, const Backbone& backbone, bool keeps);

  void clear();

 private:
  using Key = std::array<uint64_t, 3>;

  at::Tensor find(const Key& key);
  void keep(const Key& key, const at::Tensor& map);

  std::mutex mutex_;
  std::map<Key, at::Tensor> maps_;
  size_t bytes_ = 0;
};

}  // namespace detr
