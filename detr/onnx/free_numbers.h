// Works out, within the graph, the numbers that differ from example to example.
#pragma once

#include "detr/onnx/graph.h"
#include "detr/onnx/trace.h"

namespace detr::onnx {

// A number is a size that is known, a line through one or its reciprocal, or the sum, product or ratio of two. Each
// result is a tensor [1]. Throws if there is no such form.
class FreeNumbers {
 public:
  explicit FreeNumbers(Graph& graph) : graph_(graph) {}

  // `make` gives the size as int64 [1]. Those of the inputs are `basic`, and are tried first.
  void add_size(const Number& size, bool basic, std::function<Value()> make);

  Value whole(const Number& number);
  Value real(const Number& number);

 private:
  struct Size {
    Number number;
    bool basic;
    std::function<Value()> make;
  };

  Value along_line(const Number& number, const Size& size);
  Value real_constant(double number);
  Value as_real(const Size& size);
  Value of_two(const Number& number, bool is_whole);

  Graph& graph_;
  std::vector<Size> sizes_;
  std::map<Number, Value> wholes_;
};

}  // namespace detr::onnx
