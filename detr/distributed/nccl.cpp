// c10d's watchdog ends a process whose operation has timed out.
#include <c10/cuda/CUDAFunctions.h>

#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "detr/distributed/engines.h"
#include "detr/distributed/meeting.h"

namespace detr {
namespace {

class NcclGroup final : public Group {
 public:
  NcclGroup(const Launch& launch, const std::string& device, std::chrono::milliseconds patience)
      : Group(launch), device_(device), meeting_(launch, open_meeting_place(launch, patience)) {
    if (device_.has_index()) c10::cuda::set_device(device_.index());
    const auto options = c10d::ProcessGroupNCCL::Options::create();
    options->timeout = patience;
    nccl_ = c10::make_intrusive<c10d::ProcessGroupNCCL>(meeting_.store(), rank(), size(), options);
  }

  void start_all_reduce(const at::Tensor& tensor) override {
    std::vector tensors = {tensor};
    sums_.push_back(nccl_->allreduce(tensors));
  }

  void finish_all_reduces() override {
    for (const auto& work : std::exchange(sums_, {})) work->wait();
  }

  void all_reduce_max(std::span<double> numbers) override {
    const at::Tensor host = at::from_blob(numbers.data(), {std::ssize(numbers)}, at::kDouble);
    std::vector tensors = {host.to(device_)};
    c10d::AllreduceOptions options;
    options.reduceOp = c10d::ReduceOp::MAX;
    nccl_->allreduce(tensors, options)->wait();
    host.copy_(tensors[0]);
  }

  void broadcast(std::string& bytes, int root) override {
    std::array length = {rank() == root ? static_cast<double>(bytes.size()) : 0};
    all_reduce_max(length);
    bytes.resize(static_cast<size_t>(length[0]));
    if (bytes.empty()) return;
    const at::Tensor host = at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte);
    std::vector tensors = {host.to(device_)};
    c10d::BroadcastOptions options;
    options.rootRank = root;
    nccl_->broadcast(tensors, options)->wait();
    host.copy_(tensors[0]);
  }

  void leave() override {
    meeting_.wait_for_all();
    nccl_->shutdown();
    nccl_.reset();  // its threads use the store
    meeting_.leave();
  }

 private:
  at::Device device_;
  Meeting meeting_;
  c10::intrusive_ptr<c10d::ProcessGroupNCCL> nccl_;
  std::vector<c10::intrusive_ptr<c10d::Work>> sums_;
};

}  // namespace

std::unique_ptr<Group> join_by_nccl(const Launch& launch, const std::string& device, double patience) {
  return std::make_unique<NcclGroup>(launch, device, std::chrono::milliseconds(std::llround(1e3 * patience)));
}

}  // namespace detr
