#pragma once

#include <ATen/autocast_mode.h>

namespace detr {

// While it lives, this thread's convolutions and products on a device run in `type`. With float32 nothing is cast.
class Autocast {
 public:
  Autocast(at::Device device, at::ScalarType type)
      : device_(device.type()),
        was_enabled_(at::autocast::is_autocast_enabled(device_)),
        was_cached_(at::autocast::is_autocast_cache_enabled()),
        type_before_(at::autocast::get_autocast_dtype(device_)) {
    at::autocast::set_autocast_enabled(device_, type != at::kFloat);
    if (type != at::kFloat) at::autocast::set_autocast_dtype(device_, type);
    at::autocast::set_autocast_cache_enabled(false);  // a cached weight would outlive its update
  }

  ~Autocast() {
    at::autocast::set_autocast_enabled(device_, was_enabled_);
    at::autocast::set_autocast_dtype(device_, type_before_);
    at::autocast::set_autocast_cache_enabled(was_cached_);
  }

  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;

  // The type in which a product of `tensor` would run now.
  static at::ScalarType type_for(const at::Tensor& tensor) {
    const at::DeviceType device = tensor.device().type();
    return at::autocast::is_autocast_enabled(device) ? at::autocast::get_autocast_dtype(device) : tensor.scalar_type();
  }

 private:
  at::DeviceType device_;
  bool was_enabled_, was_cached_;
  at::ScalarType type_before_;
};

}  // namespace detr
