// ONNX Runtime, which is loaded when a model is first run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace detr {

struct OnnxTensor {
  std::vector<int64_t> sizes;
  std::variant<std::span<const float>, std::span<const int64_t>> values;
  std::shared_ptr<const void> owner;  // if the values need one

  [[nodiscard]] std::span<const float> floats() const { return std::get<0>(values); }
  [[nodiscard]] std::span<const int64_t> wholes() const { return std::get<1>(values); }
};

using OnnxInputs = std::vector<std::pair<const char*, OnnxTensor>>;

// The file that a graph's external tensors name.
inline constexpr const char* kSharedWeightsFile = "model.safetensors";

// The domain of the operators that are our own kernels.
inline constexpr const char* kOwnOperators = "detr";

// Whether this build can run ONNX at all.
bool has_onnx_runtime();

// Running a model does this too.
void preload_onnx_runtime();

// Safe to use from several threads. With one thread a call, it also survives a fork.
class OnnxSession {
 public:
  // Both views must outlive it. Only a graph with shared weights has our own operators. `source` names the model in
  // errors.
  OnnxSession(std::string source, std::string_view graph, std::string_view shared_weights = {})
      : source_(std::move(source)), graph_(graph), shared_weights_(shared_weights) {}

  // The outputs of those names, or without names the first.
  [[nodiscard]] std::vector<OnnxTensor> run(const OnnxInputs& inputs, std::vector<const char*> outputs,
                                            int threads) const;

  // Does now what the first run with one thread would.
  void prepare() const;

 private:
  struct Loaded;
  [[nodiscard]] Loaded& loaded(int threads) const;

  std::string source_;
  std::string_view graph_, shared_weights_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::shared_ptr<Loaded>> by_threads_;
};

}  // namespace detr
