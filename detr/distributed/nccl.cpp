// c10d's watchdog ends a process whose operation has timed out.
#include <c10/cuda/CUDAFunctions.h>

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "detr/distributed/engines.h"

namespace detr {
namespace {

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

c10::intrusive_ptr<c10d::Store> meeting_place(const Launch& launch, std::chrono::milliseconds patience) {
  const std::string host = variable("MASTER_ADDR", launch.on_one_host ? "127.0.0.1" : "");
  const double port = parse_number(variable("MASTER_PORT", "29500")).value_or(0);
  if (host.empty() || port < 1 || port > 65535) {
    throw InputError(
        "the processes need a place to meet.\nSet MASTER_ADDR to the host of rank 0, and MASTER_PORT to a free port.");
  }
  c10d::TCPStoreOptions options;
  options.port = static_cast<uint16_t>(port);
  options.isServer = launch.rank == 0 && variable("TORCHELASTIC_USE_AGENT_STORE", "") != "True";
  options.numWorkers = launch.size;
  options.timeout = patience;
  options.useLibUV = false;  // not every libtorch has it
  // torchrun keeps its store when it starts the processes again.
  return c10::make_intrusive<c10d::PrefixStore>("detr/" + variable("TORCHELASTIC_RESTART_COUNT", "0"),
                                                c10::make_intrusive<c10d::TCPStore>(host, options));
}

class NcclGroup final : public Group {
 public:
  NcclGroup(const Launch& launch, const std::string& device, std::chrono::milliseconds patience)
      : Group(launch), device_(device) {
    if (device_.has_index()) c10::cuda::set_device(device_.index());
    const auto options = c10d::ProcessGroupNCCL::Options::create();
    options->timeout = patience;
    nccl_ = c10::make_intrusive<c10d::ProcessGroupNCCL>(meeting_place(launch, patience), rank(), size(), options);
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

  void leave() override { nccl_->shutdown(); }

 private:
  at::Device device_;
  c10::intrusive_ptr<c10d::ProcessGroupNCCL> nccl_;
  std::vector<c10::intrusive_ptr<c10d::Work>> sums_;
};

}  // namespace

std::unique_ptr<Group> join_by_nccl(const Launch& launch, const std::string& device, double patience) {
  return std::make_unique<NcclGroup>(launch, device, std::chrono::milliseconds(std::llround(1e3 * patience)));
}

}  // namespace detr
