// The parameters' gradients in one buffer, summed over batches and over processes.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include "detr/distributed/group.h"
#include "detr/train/graphs.h"

namespace detr {

// Which of a step's batches a loss belongs to.
struct Turn {
  bool first = true, last = true;
};

class Gradients {
 public:
  // The parameters are views of `values`, in their order there. `group` may be null.
  Gradients(std::vector<at::Tensor> parameters, const at::Tensor& values, Group* group);

  // In the last turn, each bucket's sum over the processes starts while the others are still being computed.
  // Group::finish_all_reduces completes them.
  void add(const at::Tensor& loss, Turn turn);

  // For steps that are recorded a batch at a time. All processes must agree on whether NCCL's calls are in a graph, and
  // their shapes differ, so those calls stay outside: a graph only marks where each bucket is complete.
  void prepare_marks(const GraphRecorder& recorder);
  void add_and_mark(const at::Tensor& loss) const;
  void share_marked() const;

  // For the CPU. Each of several parts' loss is computed and differentiated on threads of its own.
  void add_parts(int64_t parts, const std::function<at::Tensor(int64_t)>& loss_of, Turn turn) const;

  [[nodiscard]] const at::Tensor& flat() const { return flat_; }

 private:
  // Parameters [first, last), and their part of the buffer.
  struct Bucket {
    size_t first, last;
    at::Tensor values;
    std::shared_ptr<Milestone> complete;
  };

  void store(size_t index, const at::Tensor& gradient, Turn turn) const;
  void add_alone(const at::Tensor& loss, Turn turn) const;
  void add_by_bucket(const at::Tensor& loss, Turn turn, const std::function<void(const Bucket&)>& on_complete) const;
  [[nodiscard]] bool is_shared() const { return group_ != nullptr && group_->size() > 1; }
  [[nodiscard]] std::vector<at::Tensor> differentiate(const at::Tensor& loss) const;

  std::vector<at::Tensor> parameters_, views_;
  at::Tensor flat_;
  Group* group_;
  std::vector<Bucket> buckets_;  // in the order in which every process sends them
};

}  // namespace detr
