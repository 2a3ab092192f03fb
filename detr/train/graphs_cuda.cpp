#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <map>

#include "base/messages.h"
#include "detr/runtime/process.h"
#include "detr/train/graphs.h"

namespace detr {
namespace {

// A graph takes several megabytes of its own.
constexpr int kMostGraphs = 256;

std::vector<int64_t> shapes_of(const std::vector<at::Tensor>& tensors) {
  std::vector<int64_t> shapes;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.defined()) shapes.insert(shapes.end(), tensor.sizes().begin(), tensor.sizes().end());
    shapes.push_back(-1);
  }
  return shapes;
}

// While it records, the allocator cannot give back what direct runs left cached. Doing so is slow, so not always.
void make_room() {
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  if (free < total / 4 * 3) c10::cuda::CUDACachingAllocator::emptyCache();
}

}  // namespace

struct GraphCache::Graphs {
  struct Recording {
    std::vector<at::Tensor> inputs;
    std::unique_ptr<at::cuda::CUDAGraph> graph;
  };

  std::map<std::vector<int64_t>, Recording> by_shape;
  at::cuda::MempoolId_t pool = at::cuda::graph_pool_handle();
  std::optional<c10::cuda::CUDAStream> stream;  // the default one cannot record; the pool's blocks belong to this one
  int recorded = 0;

  Recording record(const Work& work, const std::vector<at::Tensor>& inputs) {
    Recording recording{.graph = std::make_unique<at::cuda::CUDAGraph>()};
    for (const at::Tensor& input : inputs) recording.inputs.push_back(input.defined() ? input.clone() : input);
    make_room();
    c10::cuda::getCurrentCUDAStream().synchronize();
    if (!stream) stream = c10::cuda::getStreamFromPool();
    {
      const c10::cuda::CUDAStreamGuard guard(*stream);
      recording.graph->capture_begin(pool);
      try {
        work(recording.inputs);
      } catch (...) {
        recording.graph->capture_end();
        throw;
      }
      recording.graph->capture_end();
    }
    stream->synchronize();
    ++recorded;
    return recording;
  }
};

GraphCache::GraphCache(Work work) : work_(std::move(work)), graphs_(std::make_unique<Graphs>()) {}
GraphCache::~GraphCache() = default;

void GraphCache::run(const std::vector<at::Tensor>& inputs) {
  const c10::DeviceGuard guard(inputs.at(0).device());
  Graphs::Recording* recording = nullptr;
  if (graphs_) {
    const auto [entry, is_new] = graphs_->by_shape.try_emplace(shapes_of(inputs));
    recording = &entry->second;
    try {
      if (!is_new && !recording->graph && graphs_->recorded < kMostGraphs) *recording = graphs_->record(work_, inputs);
    } catch (const std::exception& error) {
      warn("a step could not be recorded as a CUDA graph, so steps run one operation at a time:\n{}", describe(error));
      recording = nullptr;
      graphs_.reset();
    }
  }
  if (recording == nullptr || !recording->graph) {
    work_(inputs);
    return;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined()) recording->inputs[i].copy_(inputs[i]);
  }
  recording->graph->replay();
  ++replays_;
}

}  // namespace detr
