#include "detr/train/graphs.h"

#include <c10/core/DeviceGuard.h>

#include "base/messages.h"
#include "detr/process.h"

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

}  // namespace

GraphCache::GraphCache(std::unique_ptr<GraphRecorder> recorder) : recorder_(std::move(recorder)) {}

bool GraphCache::run(const std::string& name, const std::vector<at::Tensor>& inputs, const Work& work) {
  const c10::DeviceGuard guard(inputs.at(0).device());
  const Recording* recording = recording_for(name, inputs, work);
  if (recording == nullptr) {
    work(inputs);
    return false;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined()) recording->inputs[i].copy_(inputs[i]);
  }
  recording->replay();
  return true;
}

bool GraphCache::drop() {
  by_shape_.clear();
  return std::exchange(recorder_, nullptr) != nullptr;
}

const GraphCache::Recording* GraphCache::recording_for(const std::string& name, const std::vector<at::Tensor>& inputs,
                                                       const Work& work) try {
  if (!recorder_) return nullptr;
  const auto [entry, is_new] = by_shape_.try_emplace({name, shapes_of(inputs)});
  if (entry->second.replay) return &entry->second;
  if (is_new || recorded_ == kMostGraphs) return nullptr;

  Recording recording;
  for (const at::Tensor& input : inputs) recording.inputs.push_back(input.defined() ? input.clone() : input);
  recording.replay = recorder_->record([work, kept = recording.inputs] { work(kept); });
  ++recorded_;
  entry->second = std::move(recording);
  return &entry->second;
} catch (const c10::OutOfMemoryError&) {
  throw;
} catch (const std::exception& error) {
  warn("a step could not be recorded as a CUDA graph, so steps run one operation at a time:\n{}", describe(error));
  drop();
  return nullptr;
}

}  // namespace detr
