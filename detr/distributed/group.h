// The processes that train one model together. All must make the same calls in the same order.
#pragma once

#include <memory>
#include <span>
#include <string>

namespace at {
class Tensor;
}

namespace detr {

// This process's place, as mpirun, srun or torchrun gave it.
struct Launch {
  int rank = 0, size = 1;
  int local_rank = 0;  // on its own host
  bool on_one_host = true, by_torchrun = false;
  std::string job;  // the launcher's name for all the processes together, if it has one
};

Launch find_launch();

// torchrun limits each process to one thread, which starves a GPU of images. Under it, this is the process's share of
// the host's `cores`; otherwise, or if the user chose another limit, it is 0.
int threads_under_torchrun(int cores);

// As it stands, a group of one. A call that waits too long for another process throws.
class Group {
 public:
  explicit Group(Launch launch = {}) : launch_(std::move(launch)) {}
  virtual ~Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  [[nodiscard]] int rank() const { return launch_.rank; }
  [[nodiscard]] int size() const { return launch_.size; }

  // Begins to replace a contiguous float32 tensor by its sum over all processes.
  virtual void start_all_reduce(const at::Tensor& /*tensor*/) {}
  // On a GPU, the stream waits and the host does not.
  virtual void finish_all_reduces() {}

  // Replaces each number by its greatest over all processes.
  virtual void all_reduce_max(std::span<double> /*numbers*/) {}
  virtual void broadcast(std::string& /*bytes*/, int /*root*/) {}

  // For an orderly end. A process that ends without it makes its launcher end the others.
  virtual void leave() {}

 private:
  Launch launch_;
};

// Through MPI on the CPU, and NCCL on GPUs. `patience` is in seconds.
std::unique_ptr<Group> join_group(const Launch& launch, const std::string& device, double patience);

}  // namespace detr
