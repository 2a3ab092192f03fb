#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include "detr/train/graphs.h"

namespace detr {
namespace {

// Other threads, such as NCCL's watchdog or a host program's, may go on using CUDA.
constexpr cudaStreamCaptureMode kCaptureMode = cudaStreamCaptureModeThreadLocal;

// While it records, the allocator cannot give back what direct runs left cached. Doing so is slow, so not always.
void make_room() {
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  if (free < total / 4 * 3) c10::cuda::CUDACachingAllocator::emptyCache();
}

// If CUDA has spoilt a capture, capture_end throws before it has taken the allocator and the random number generator
// out of their capturing state. So it is given a sound, empty capture to end.
void abandon(at::cuda::CUDAGraph& graph, cudaStream_t stream) {
  cudaGraph_t partial = nullptr;
  if (cudaStreamEndCapture(stream, &partial) == cudaSuccess) cudaGraphDestroy(partial);
  cudaGetLastError();  // clears it
  C10_CUDA_CHECK(cudaStreamBeginCapture(stream, kCaptureMode));

  class Silence final : public c10::WarningHandler {
    void process(const c10::Warning& /*that_the_graph_is_empty*/) override {}
  } silence;
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  graph.capture_end();
}

class CudaMilestone final : public Milestone {
 public:
  void reach() override { reached_.record(); }

  void then(const std::function<void()>& start) override {
    if (!beside_) beside_ = c10::cuda::getStreamFromPool(/*isHighPriority=*/true, reached_.device_index());
    reached_.block(*beside_);
    const c10::cuda::CUDAStreamGuard guard(*beside_);
    start();
  }

 private:
  // An external event becomes a node of the graph, which each replay records anew.
  at::cuda::CUDAEvent reached_{cudaEventDisableTiming | cudaEventExternal};
  std::optional<c10::cuda::CUDAStream> beside_;
};

class CudaRecorder final : public GraphRecorder {
 public:
  Replay record(const std::function<void()>& work) override {
    make_room();
    c10::cuda::getCurrentCUDAStream().synchronize();
    if (!stream_) stream_ = c10::cuda::getStreamFromPool();
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    const c10::cuda::CUDAStreamGuard guard(*stream_);
    graph->capture_begin(pool_, kCaptureMode);
    try {
      work();
      // The work may have caught the error that spoilt the capture.
      TORCH_CHECK(c10::cuda::currentStreamCaptureStatusMayInitCtx() == c10::cuda::CaptureStatus::Active,
                  "an operation waited for the device.");
    } catch (...) {
      abandon(*graph, *stream_);
      throw;
    }
    graph->capture_end();
    stream_->synchronize();
    return [graph] { graph->replay(); };
  }

  [[nodiscard]] std::unique_ptr<Milestone> make_milestone() const override { return std::make_unique<CudaMilestone>(); }

 private:
  at::cuda::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::optional<c10::cuda::CUDAStream> stream_;  // the default one cannot record; the pool's blocks belong to this one
};

}  // namespace

std::unique_ptr<GraphRecorder> make_graph_recorder() { return std::make_unique<CudaRecorder>(); }

}  // namespace detr
