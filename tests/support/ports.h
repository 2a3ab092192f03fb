#pragma once

#include <string>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

namespace detr::test {

// Holds a port of this host that was free, for as long as it lives.
inline c10::intrusive_ptr<c10d::TCPStore> store_at_a_free_port() {
  return c10::make_intrusive<c10d::TCPStore>("127.0.0.1",
                                             c10d::TCPStoreOptions{.port = 0, .isServer = true, .useLibUV = false});
}

inline std::string free_port() { return std::to_string(store_at_a_free_port()->getPort()); }

}  // namespace detr::test
