#include "detr/onnx/translation.h"

#include <cmath>

#include "base/byte_writer.h"
#include "base/messages.h"

namespace detr::onnx {
namespace {

// Beside shared weights, what is worked out from them is stored only up to this size.
constexpr int64_t kMostValuesBesideWeights = 1024;

}  // namespace

Element element_of(at::ScalarType type) {
  if (type == at::kBool) return Element::kBool;
  return at::isFloatingType(type) ? Element::kFloat : Element::kInt64;
}

const Rules& all_rules(bool own) {
  static const std::array<Rules, 2> rules = [] {
    Rules standard;
    for (const auto add : {add_arithmetic_rules, add_shape_rules, add_layer_rules}) add(standard);
    std::array both = {standard, standard};
    add_own_rules(both[1]);
    return both;
  }();
  return rules.at(own ? 1 : 0);
}

Translation::Translation(const Trace& trace, Graph& graph, const Values& inputs, SharedWeights shared)
    : trace_(trace), graph_(graph), shared_(std::move(shared)), numbers_(graph), values_(trace.tensors.size()) {
  for (size_t i = 0; i < inputs.size(); ++i) set(i, inputs[i], /*is_input=*/true);
  for (const auto& [id, size] : trace.read_sizes) {
    numbers_.add_size(size, /*basic=*/true,
                      [this, read = id] { return graph_.node("Reshape", {value(read), graph_.ints({1})}); });
  }
}

void Translation::set(TensorId id, const Value& value, bool is_input) {
  values_[id] = value;
  for (int64_t axis = 0; const Number& size : trace_.tensors[id].sizes) {
    numbers_.add_size(size, is_input, [this, value, axis] {
      return graph_.node("Shape", {value}, {{"start", axis}, {"end", axis + 1}});
    });
    ++axis;
  }
}

Value Translation::constant(const at::Tensor& tensor) {
  const Element element = element_of(tensor.scalar_type());
  const std::map<Element, at::ScalarType> types = {
      {Element::kFloat, at::kFloat}, {Element::kInt64, at::kLong}, {Element::kBool, at::kBool}};
  const at::Tensor dense = tensor.to(types.at(element)).contiguous();
  return graph_.constant(element, dense.sizes().vec(),
                         {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
}

// Empty if the graph is to work it out.
Value Translation::of_constant(const TracedTensor& tensor) {
  const at::Tensor& values = tensor.constant;
  if (const auto found = shared_.find(values.unsafeGetTensorImpl()); found != shared_.end())
    return graph_.shared_constant(values.sizes().vec(), found->second, values.nbytes());
  const bool is_left = shares_weights() && tensor.call && values.numel() > kMostValuesBesideWeights;
  return is_left ? Value() : constant(values);
}

Value Translation::value(TensorId id) {
  const TracedTensor& tensor = trace_.tensors[id];
  if (values_[id].empty() && tensor.constant.defined()) values_[id] = of_constant(tensor);
  if (!values_[id].empty()) return values_[id];
  if (!tensor.call) return values_[id] = graph_.node("Reshape", {ints(tensor.from_host), ints(tensor.sizes)});
  const Call& call = trace_.calls[*tensor.call];
  const Rules& rules = all_rules(shares_weights());
  const auto rule = rules.find(call.name);
  if (rule == rules.end())
    throw InputError("this network cannot be written as ONNX: the export has no rule for ATen's {}.", call.name);
  // First, so that their sizes are known.
  for (const Argument& argument : call.arguments) {
    for (const TensorId given : argument.tensors) {
      if (!trace_.tensors[given].constant.defined()) value(given);
    }
  }
  const Values outputs = rule->second(Step(*this, call));
  for (size_t i = 0; i < outputs.size(); ++i) set(call.outputs.at(i), outputs[i]);
  Step(*this, call).require(!values_[id].empty(), "only its first result is used");
  return values_[id];
}

Value Translation::ints(const Numbers& numbers) {
  Values parts;
  Ints fixed;
  for (const Number& number : numbers) {
    if (is_fixed(number)) {
      fixed.push_back(std::llround(std::clamp(number[0], -1e18, 1e18)));
      continue;
    }
    if (!fixed.empty()) parts.push_back(graph_.ints(std::exchange(fixed, {})));
    parts.push_back(numbers_.whole(number));
  }
  if (!fixed.empty() || parts.empty()) parts.push_back(graph_.ints(fixed));
  return parts.size() == 1 ? parts[0] : graph_.node("Concat", parts, {{"axis", 0}});
}

Value Translation::scalar(const Number& number, Element element) {
  if (!is_fixed(number))
    return graph_.node("Squeeze", {element == Element::kFloat ? numbers_.real(number) : numbers_.whole(number)});
  if (element == Element::kBool) return graph_.constant(element, {}, bytes_of(number[0] != 0));
  return graph_.constant(
      element, {},
      element == Element::kFloat ? bytes_of(static_cast<float>(number[0])) : bytes_of(static_cast<int64_t>(number[0])));
}

bool Step::has(size_t i) const {
  return i < call_.arguments.size() && (!argument(i).tensors.empty() || !argument(i).numbers.empty());
}

const TracedTensor& Step::tensor(size_t i, size_t item) const {
  return translation_.trace().tensors[argument(i).tensors.at(item)];
}

const TracedTensor& Step::result(size_t i) const { return translation_.trace().tensors[call_.outputs.at(i)]; }

std::optional<Step> Step::maker(size_t i, const std::string& name) const {
  const std::optional<size_t> call = tensor(i).call;
  if (!call || translation_.trace().calls[*call].name != name) return {};
  return Step(translation_, translation_.trace().calls[*call]);
}

Step Step::sparse_maker(size_t i) const {
  const std::optional<Step> sparse = maker(i, "_sparse_coo_tensor_unsafe");
  require(sparse.has_value(), "its input is made of indices and values");
  return sparse.value();
}

double Step::number(size_t i) const {
  require(is_fixed(argument(i).numbers.at(0)), "its settings are the same for any input");
  return argument(i).numbers[0][0];
}

Ints Step::wholes(size_t i) const {
  require(std::ranges::all_of(argument(i).numbers, is_fixed), "its settings are the same for any input");
  Ints all;
  for (const Number& number : argument(i).numbers) all.push_back(std::llround(number[0]));
  return all;
}

Value Step::in(size_t i, std::optional<Element> element, size_t item) const {
  if (!has(i)) return {};
  const Argument& given = argument(i);
  if (given.tensors.empty())
    return free_scalar(given.numbers[0], element.value_or(given.is_whole ? Element::kInt64 : Element::kFloat));
  const Value value = translation_.value(given.tensors.at(item));
  return !element || element == element_of(tensor(i, item).type) ? value : cast(value, *element);
}

Value Step::transposed_matrix(size_t i) const {
  const bool folds = tensor(i).constant.defined() && !translation_.shares_weights();
  return folds ? translation_.constant(tensor(i).constant.t()) : graph().transposed(in(i), {1, 0});
}

Value Step::pointwise_filters(size_t i) const {
  const bool folds = tensor(i).constant.defined() && !translation_.shares_weights();
  return folds ? translation_.constant(tensor(i).constant.unsqueeze(2).unsqueeze(3))
               : node("Unsqueeze", {in(i), ints({2, 3})});
}

Value Step::scalar(double number, std::optional<Element> element) const {
  Number all{};
  all.fill(number);
  return free_scalar(all, element.value_or(this->element()));
}

Value Step::cast(const Value& value, Element element) const {
  return node("Cast", {value}, {{"to", static_cast<int64_t>(element)}});
}

void Step::require(bool holds, const std::string& what) const {
  if (holds) return;
  throw InputError("this network cannot be written as ONNX: the export has ATen's {} only where {}.", name(), what);
}

}  // namespace detr::onnx
