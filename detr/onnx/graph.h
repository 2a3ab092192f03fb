// An ONNX graph, as it is built and written. No libtorch.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "predict/onnx_card.h"

namespace detr::onnx {

// ONNX's numbers for them.
enum class Element : uint8_t { kFloat = 1, kInt64 = 7, kBool = 9 };

using Value = std::string;  // its name; empty for an optional input that is left out
using Values = std::vector<Value>;
using Ints = std::vector<int64_t>;
using Attributes = std::map<std::string, std::variant<int64_t, float, std::string, Ints>>;

// An input or an output. Each of its axes is a size, or the name of one that is free.
struct Port {
  std::string name;
  Element element;
  std::vector<std::variant<int64_t, std::string>> axes;
};

// The same node or constant twice is one, and what no output needs is not written.
class Graph {
 public:
  // An operator whose name begins "detr::" is one of ours, and not standard.
  Values nodes(const std::string& type, const Values& inputs, const Attributes& attributes, size_t outputs);
  Value node(const std::string& type, const Values& inputs, const Attributes& attributes = {}) {
    return nodes(type, inputs, attributes, 1)[0];
  }
  Value transposed(const Value& value, const Ints& order);

  Value constant(Element element, const Ints& sizes, std::string_view bytes);
  Value ints(const Ints& values);

  // Floats that lie at `offset` in the file kSharedWeightsFile.
  Value shared_constant(const Ints& sizes, size_t offset, size_t length);

  void add_input(Port port) { inputs_.push_back(std::move(port)); }
  void add_output(Port port, const Value& value);

  [[nodiscard]] std::string file(const OnnxMetadata& metadata) const;

 private:
  struct Node {
    std::string type;
    Values inputs;
    Attributes attributes;
    Values outputs;
  };

  Value new_name() { return std::to_string(names_++); }
  Value named_tensor(std::string message);

  int64_t names_ = 0;
  std::vector<Node> nodes_;
  std::map<std::tuple<std::string, Values, Attributes>, Values> made_;
  std::map<Value, std::pair<Value, Ints>> transpositions_;
  std::map<std::string, Value> tensors_;  // by their messages, less the name
  std::vector<Port> inputs_, outputs_;
};

}  // namespace detr::onnx
