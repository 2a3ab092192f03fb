// Records work on a GPU as one CUDA graph for each shape of its inputs, and replays it.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>

namespace detr {

class GraphCache {
 public:
  // The work may not wait for the device, and must leave its results in tensors that were made before: all graphs
  // share one pool of memory.
  using Work = std::function<void(const std::vector<at::Tensor>&)>;

  explicit GraphCache(Work work);
  ~GraphCache();
  GraphCache(const GraphCache&) = delete;
  GraphCache& operator=(const GraphCache&) = delete;

  // A shape runs directly the first time, which lets libraries plan for it, and is recorded the second. If
  // recording fails there is one warning, and from then on all work runs directly.
  void run(const std::vector<at::Tensor>& inputs);

  [[nodiscard]] int64_t replays() const { return replays_; }

 private:
  struct Graphs;

  Work work_;
  std::unique_ptr<Graphs> graphs_;
  int64_t replays_ = 0;
};

}  // namespace detr
