// The fields' numbers are those of onnx.proto.
#include "detr/onnx/graph.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/byte_writer.h"
#include "predict/onnx_session.h"

namespace detr::onnx {
namespace {

constexpr int kFileVersion = 8;
constexpr int kOperatorSet = 18;
constexpr std::string_view kOwnPrefix = "detr::";

std::string whole_field(unsigned field, int64_t number) {
  std::string bytes;
  append_varint(bytes, field << 3U);
  append_varint(bytes, number);
  return bytes;
}

std::string text_field(unsigned field, std::string_view text) {
  std::string bytes;
  append_varint(bytes, (field << 3U) | 2U);
  append_counted(bytes, text);
  return bytes;
}

std::string entry_field(unsigned field, const std::string& key, const std::string& value) {
  return text_field(field, text_field(1, key) + text_field(2, value));
}

std::string each_whole(unsigned field, const Ints& numbers) {
  std::string bytes;
  for (const int64_t number : numbers) bytes += whole_field(field, number);
  return bytes;
}

std::string attribute_value(int64_t number) { return whole_field(3, number) + whole_field(20, 2); }
std::string attribute_value(float number) { return '\x15' + bytes_of(number) + whole_field(20, 1); }
std::string attribute_value(const std::string& text) { return text_field(4, text) + whole_field(20, 3); }
std::string attribute_value(const Ints& numbers) { return each_whole(8, numbers) + whole_field(20, 7); }

std::string port_message(const Port& port) {
  std::string axes;
  for (const auto& axis : port.axes) {
    const auto* size = std::get_if<int64_t>(&axis);
    axes += text_field(1, size != nullptr ? whole_field(1, *size) : text_field(2, std::get<std::string>(axis)));
  }
  return text_field(1, port.name) +
         text_field(2, text_field(1, whole_field(1, static_cast<int>(port.element)) + text_field(2, axes)));
}

}  // namespace

Values Graph::nodes(const std::string& type, const Values& inputs, const Attributes& attributes, size_t outputs) {
  if (!inputs.empty() && inputs.back().empty())
    return nodes(type, {inputs.begin(), inputs.end() - 1}, attributes, outputs);
  Values& names = made_[{type, inputs, attributes}];
  if (!names.empty()) return names;
  while (names.size() < outputs) names.push_back(new_name());
  nodes_.push_back({type, inputs, attributes, names});
  return names;
}

Value Graph::transposed(const Value& value, const Ints& order) {
  if (const auto earlier = transpositions_.find(value); earlier != transpositions_.end()) {
    Ints both;
    for (const int64_t axis : order) both.push_back(earlier->second.second.at(axis));
    return transposed(earlier->second.first, both);
  }
  if (std::ranges::is_sorted(order)) return value;
  Value result = node("Transpose", {value}, {{"perm", order}});
  transpositions_[result] = {value, order};
  return result;
}

Value Graph::named_tensor(std::string message) {
  Value& name = tensors_[std::move(message)];
  if (name.empty()) name = new_name();
  return name;
}

Value Graph::constant(Element element, const Ints& sizes, std::string_view bytes) {
  return named_tensor(each_whole(1, sizes) + whole_field(2, static_cast<int>(element)) + text_field(9, bytes));
}

Value Graph::ints(const Ints& values) {
  std::string bytes;
  for (const int64_t value : values) bytes += bytes_of(value);
  return constant(Element::kInt64, {std::ssize(values)}, bytes);
}

Value Graph::shared_constant(const Ints& sizes, size_t offset, size_t length) {
  return named_tensor(each_whole(1, sizes) + whole_field(2, static_cast<int>(Element::kFloat)) +
                      entry_field(13, "location", kSharedWeightsFile) +
                      entry_field(13, "offset", std::to_string(offset)) +
                      entry_field(13, "length", std::to_string(length)) + whole_field(14, 1));
}

void Graph::add_output(Port port, const Value& value) {
  nodes_.push_back({"Identity", {value}, {}, {port.name}});
  outputs_.push_back(std::move(port));
}

std::string Graph::file(const OnnxMetadata& metadata) const {
  std::set<Value> needed;
  for (const Port& port : outputs_) needed.insert(port.name);
  std::vector<const Node*> kept;
  for (const Node& one : nodes_ | std::views::reverse) {
    if (std::ranges::none_of(one.outputs, [&](const Value& name) { return needed.contains(name); })) continue;
    needed.insert(one.inputs.begin(), one.inputs.end());
    kept.push_back(&one);
  }
  std::string graph = text_field(2, "detr");
  std::map<std::string, int> domains = {{"", kOperatorSet}};
  for (const Node* one : kept | std::views::reverse) {
    const bool is_own = one->type.starts_with(kOwnPrefix);
    if (is_own) domains[kOwnOperators] = 1;
    std::string message = text_field(4, one->type.substr(is_own ? kOwnPrefix.size() : 0));
    if (is_own) message += text_field(7, kOwnOperators);
    for (const Value& name : one->inputs) message += text_field(1, name);
    for (const Value& name : one->outputs) message += text_field(2, name);
    for (const auto& [name, value] : one->attributes) {
      message += text_field(
          5, text_field(1, name) + std::visit([](const auto& given) { return attribute_value(given); }, value));
    }
    graph += text_field(1, message);
  }
  for (const auto& [message, name] : tensors_) {
    if (needed.contains(name)) graph += text_field(5, text_field(8, name) + message);
  }
  for (const Port& port : inputs_) graph += text_field(11, port_message(port));
  for (const Port& port : outputs_) graph += text_field(12, port_message(port));

  std::string model = whole_field(1, kFileVersion) + text_field(2, "detr-cpp") + text_field(7, graph);
  for (const auto& [domain, version] : domains) model += text_field(8, text_field(1, domain) + whole_field(2, version));
  for (const auto& [key, value] : metadata) model += entry_field(14, key, value);
  return model;
}

}  // namespace detr::onnx
