// What a network does, as a list of ATen's operations.
//
// C++ gives those plain numbers, even where they follow from an input's size. So a network is run on several examples,
// and each number is kept for all of them: free_numbers.h then tells what one that differs stands for.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

namespace detr::onnx {

inline constexpr size_t kExamples = 4;

// A number, in each example.
using Number = std::array<double, kExamples>;
using Numbers = std::vector<Number>;

inline bool is_fixed(const Number& number) { return std::ranges::count(number, number[0]) == std::ssize(number); }

// An index into Trace::tensors. An operation that works in place gives a new one.
using TensorId = size_t;

// Empty for None. Flags and types are numbers.
struct Argument {
  std::vector<TensorId> tensors;
  Numbers numbers;
  bool is_whole = false;
  std::string text;
};

struct Call {
  std::string name;  // without "aten::", an overload, or the "_" of one that works in place
  std::vector<Argument> arguments;
  std::vector<TensorId> outputs;
};

struct TracedTensor {
  at::ScalarType type;
  Numbers sizes;
  std::optional<size_t> call;  // that made it
  at::Tensor constant;         // if it is the same for any input
  Numbers from_host;           // the values of a few whole numbers that no operation made, if they differ
};

struct Trace {
  std::vector<TracedTensor> tensors;  // the inputs come first
  std::vector<Call> calls;
  std::vector<TensorId> outputs;
  // Sizes that the network read from tensors with item().
  std::vector<std::pair<TensorId, Number>> read_sizes;
};

using Tensors = std::vector<at::Tensor>;

// An operation that `is_known` is recorded whole, and another as those that it is composed of. Fused kernels give way
// to their twins. A size that is read from the data is replaced by a made-up one from 2 to 12, so that it differs from
// example to example. Throws if the examples take different ways through the network.
Trace trace(const std::function<Tensors(const Tensors&)>& network, const std::array<Tensors, kExamples>& examples,
            const std::function<bool(const std::string&)>& is_known);

}  // namespace detr::onnx
