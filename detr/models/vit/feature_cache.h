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
  using Backbone = std::function<at::Tensor(int64_t image)>;

  enum class Use : uint8_t {
    kLast,        // they are let go
    kTraining,    // they are kept, until the cache is full
    kValidation,  // they are kept, but leave room for those
  };

  // The float32 maps of `images`, which are bytes. They are rounded to 16 bits and made one at a time,
  // whether or not they are kept, so nothing depends on what is in the cache.
  at::Tensor maps_of(const at::Tensor& images, const Backbone& backbone, Use use);

  void clear();

 private:
  using Key = std::array<uint64_t, 3>;

  at::Tensor find(const Key& key, Use use);
  void keep(const Key& key, const at::Tensor& map, Use use);

  std::mutex mutex_;
  std::map<Key, at::Tensor> maps_;
  size_t bytes_ = 0, validation_bytes_ = 0;
  bool said_full_ = false;
};

}  // namespace detr
