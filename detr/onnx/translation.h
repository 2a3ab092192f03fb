// From a trace to a graph.
#pragma once

#include "detr/onnx/free_numbers.h"

namespace detr::onnx {

// ONNX Runtime lacks most operators for other types, so any real number is a float and any whole one an int64.
Element element_of(at::ScalarType type);

// For a built-in model: where each of its tensors lies in its file of weights.
using SharedWeights = std::map<const c10::TensorImpl*, size_t>;

class Translation {
 public:
  // `inputs` names the trace's first tensors.
  Translation(const Trace& trace, Graph& graph, const Values& inputs, SharedWeights shared);

  // Adds what it takes to the graph.
  Value value(TensorId id);

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] bool shares_weights() const { return !shared_.empty(); }
  Graph& graph() { return graph_; }

  Value constant(const at::Tensor& tensor);
  Value ints(const Numbers& numbers);                   // int64 [N]
  Value scalar(const Number& number, Element element);  // []

 private:
  void set(TensorId id, const Value& value, bool is_input = false);
  Value of_constant(const TracedTensor& tensor);

  const Trace& trace_;
  Graph& graph_;
  SharedWeights shared_;
  FreeNumbers numbers_;
  Values values_;
};

// One call of the trace, as its rule sees it. Arguments are counted as in ATen's schema.
class Step {
 public:
  Step(Translation& translation, const Call& call) : translation_(translation), call_(call) {}

  [[nodiscard]] const std::string& name() const { return call_.name; }
  [[nodiscard]] size_t arguments() const { return call_.arguments.size(); }
  [[nodiscard]] bool has(size_t i) const;
  [[nodiscard]] const Argument& argument(size_t i) const { return call_.arguments.at(i); }
  [[nodiscard]] const TracedTensor& tensor(size_t i, size_t item = 0) const;
  [[nodiscard]] const TracedTensor& result(size_t i = 0) const;
  [[nodiscard]] size_t results() const { return call_.outputs.size(); }
  [[nodiscard]] Element element() const { return element_of(result().type); }
  [[nodiscard]] int64_t rank(size_t i = 0) const { return std::ssize(tensor(i).sizes); }

  // The call that made a tensor, if it has that name.
  [[nodiscard]] std::optional<Step> maker(size_t i, const std::string& name) const;
  // That of a sparse one, whose arguments are its indices and its values.
  [[nodiscard]] Step sparse_maker(size_t i) const;

  // For what ONNX needs to be the same for any input.
  [[nodiscard]] std::string text(size_t i) const { return i < call_.arguments.size() ? argument(i).text : ""; }
  [[nodiscard]] double number(size_t i) const;
  [[nodiscard]] int64_t whole(size_t i) const { return wholes(i).at(0); }
  [[nodiscard]] Ints wholes(size_t i) const;
  [[nodiscard]] int64_t axis(size_t i) const { return whole(i) < 0 ? whole(i) + rank() : whole(i); }

  // A tensor or a scalar, in that type; by default in its own. Empty for None.
  [[nodiscard]] Value in(size_t i, std::optional<Element> element = {}, size_t item = 0) const;
  // The same in the result's type.
  [[nodiscard]] Value operand(size_t i) const { return in(i, element()); }
  [[nodiscard]] Value transposed_matrix(size_t i) const;
  [[nodiscard]] Value pointwise_filters(size_t i) const;

  [[nodiscard]] Value free_ints(const Numbers& numbers) const { return translation_.ints(numbers); }
  [[nodiscard]] Value ints(const Ints& values) const { return graph().ints(values); }
  [[nodiscard]] Value scalar(double number, std::optional<Element> element = {}) const;
  [[nodiscard]] Value free_scalar(const Number& number, Element element) const {
    return translation_.scalar(number, element);
  }
  [[nodiscard]] Value cast(const Value& value, Element element) const;
  [[nodiscard]] Value node(const std::string& type, const Values& inputs, const Attributes& attributes = {}) const {
    return graph().node(type, inputs, attributes);
  }
  [[nodiscard]] Graph& graph() const { return translation_.graph(); }

  void require(bool holds, const std::string& what) const;

 private:
  Translation& translation_;
  const Call& call_;
};

// A rule gives a call's outputs.
using Rules = std::map<std::string, std::function<Values(const Step&)>>;

// With `own`, our kernels stay whole, as operators that only our runtime has.
const Rules& all_rules(bool own);
void add_arithmetic_rules(Rules& rules);
void add_shape_rules(Rules& rules);
void add_layer_rules(Rules& rules);
void add_own_rules(Rules& rules);

}  // namespace detr::onnx
