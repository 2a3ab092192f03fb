// Records work on a GPU as one CUDA graph for each shape of its inputs, and replays it.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <memory>

namespace detr {

// A point within a graph, from which other work can start while the graph goes on.
class Milestone {
 public:
  Milestone() = default;
  virtual ~Milestone() = default;
  Milestone(const Milestone&) = delete;
  Milestone& operator=(const Milestone&) = delete;

  // Called within work, whether that is being recorded or run directly.
  virtual void reach() = 0;
  // What `start` gives the device waits for the last work that reached this point, and for no more of it.
  virtual void then(const std::function<void()>& start) = 0;
};

// Makes graphs that share one pool of memory.
class GraphRecorder {
 public:
  using Replay = std::function<void()>;

  GraphRecorder() = default;
  virtual ~GraphRecorder() = default;
  GraphRecorder(const GraphRecorder&) = delete;
  GraphRecorder& operator=(const GraphRecorder&) = delete;

  // Records `work` without doing it. If this throws, the device is as it was before.
  virtual Replay record(const std::function<void()>& work) = 0;

  // It may outlive the recorder.
  [[nodiscard]] virtual std::unique_ptr<Milestone> make_milestone() const = 0;
};

// Null in a build without CUDA.
std::unique_ptr<GraphRecorder> make_graph_recorder();

class GraphCache {
 public:
  // The work may not wait for the device, and must leave its results in tensors that were made before: all graphs
  // share one pool of memory.
  using Work = std::function<void(const std::vector<at::Tensor>&)>;

  explicit GraphCache(std::unique_ptr<GraphRecorder> recorder = make_graph_recorder());

  // A shape runs directly the first time, which lets libraries plan for it, and is recorded the second. If
  // recording fails there is one warning, and the graphs are dropped. Running out of memory is thrown. One `name`
  // must always mean the same work. True if it ran as a graph.
  bool run(const std::string& name, const std::vector<at::Tensor>& inputs, const Work& work);

  // Frees the graphs' memory, and from then on all work runs directly. False if it did so already.
  bool drop();

  [[nodiscard]] bool dropped() const { return recorder_ == nullptr; }

 private:
  struct Recording {
    std::vector<at::Tensor> inputs;
    GraphRecorder::Replay replay;
  };

  // Null if these inputs are to run directly.
  const Recording* recording_for(const std::string& name, const std::vector<at::Tensor>& inputs, const Work& work);

  std::unique_ptr<GraphRecorder> recorder_;
  std::map<std::pair<std::string, std::vector<int64_t>>, Recording> by_shape_;
  int recorded_ = 0;
};

}  // namespace detr
