// ATen's operations that make, move and pick elements, in ONNX.
#include <numeric>

#include "detr/onnx/translation.h"

namespace detr::onnx {
namespace {

constexpr Number kSameSize{0, 0, 0, 0};
constexpr Number kRestOfSize{-1, -1, -1, -1};
constexpr Number kOne{1, 1, 1, 1};

// ONNX's own shorthands spare the graph most sizes.
Value reshaped(const Step& step) {
  const Numbers& before = step.tensor(0).sizes;
  Numbers sizes = step.result().sizes;
  if (sizes == before) return step.in(0);
  for (size_t i = 0; i < std::min(sizes.size(), before.size()); ++i) {
    if (sizes[i] == before[i]) sizes[i] = kSameSize;
  }
  const auto last_free = std::find_if_not(sizes.rbegin(), sizes.rend(), is_fixed);
  if (last_free != sizes.rend()) *last_free = kRestOfSize;
  return step.node("Reshape", {step.in(0), step.free_ints(sizes)});
}

Value expanded(const Step& step, const Value& value, const Numbers& before = {}) {
  Numbers sizes = step.result().sizes;
  if (sizes == before) return value;
  for (size_t back = 1; back <= before.size(); ++back) {
    if (sizes[sizes.size() - back] == before[before.size() - back]) sizes[sizes.size() - back] = kOne;
  }
  return step.node("Expand", {value, step.free_ints(sizes)});
}

void add_filling_rules(Rules& rules) {
  for (const char* name : {"empty_like", "new_empty", "new_zeros", "zero", "zeros", "zeros_like"})
    rules[name] = [](const Step& s) { return Values{expanded(s, s.scalar(0))}; };
  for (const char* name : {"new_ones", "ones", "ones_like"})
    rules[name] = [](const Step& s) { return Values{expanded(s, s.scalar(1))}; };
  for (const char* name : {"copy", "fill", "full", "full_like"})
    rules[name] = [](const Step& s) { return Values{expanded(s, s.operand(1))}; };
  rules["new_full"] = [](const Step& s) { return Values{expanded(s, s.operand(2))}; };
  rules["scalar_tensor"] = rules["_to_copy"] = [](const Step& s) { return Values{s.operand(0)}; };
  rules["arange"] = [](const Step& s) {
    // Four options follow the end, the start and the end, or those and the step.
    const size_t given = s.arguments() - 4;
    return Values{s.node("Range", {given > 1 ? s.operand(0) : s.scalar(0), s.operand(given > 1 ? 1 : 0),
                                   given > 2 ? s.operand(2) : s.scalar(1)})};
  };
  rules["linspace"] = [](const Step& s) {
    const Value gaps = s.node("Max", {s.node("Sub", {s.operand(2), s.scalar(1)}), s.scalar(1)});
    const Value gap = s.node("Div", {s.node("Sub", {s.operand(1), s.operand(0)}), gaps});
    const Value places = s.node("Range", {s.scalar(0), s.operand(2), s.scalar(1)});
    return Values{s.node("Add", {s.node("Mul", {places, gap}), s.operand(0)})};
  };
}

Value padded(const Step& step) {
  const Numbers& given = step.argument(1).numbers;  // before and after, from the last axis on
  Numbers pads(2 * step.rank(), Number{});
  for (size_t i = 0; i < given.size(); ++i) pads[(((i % 2) + 1) * step.rank()) - 1 - (i / 2)] = given[i];
  const Element element = step.element() == Element::kBool ? Element::kFloat : step.element();
  const Value result = step.node("Pad", {step.in(0, element), step.free_ints(pads), step.in(2, element)});
  return element == step.element() ? result : step.cast(result, step.element());
}

Value joined(const Step& step, bool adds_axis) {
  Values parts;
  for (size_t i = 0; i < step.argument(0).tensors.size(); ++i) {
    const Value part = step.in(0, step.element(), i);
    parts.push_back(adds_axis ? step.node("Unsqueeze", {part, step.ints(step.wholes(1))}) : part);
  }
  return parts.size() == 1 ? parts[0] : step.node("Concat", parts, {{"axis", step.whole(1)}});
}

void add_moving_rules(Rules& rules) {
  for (const char* name : {"_unsafe_view", "flatten", "reshape", "squeeze", "unflatten", "view"})
    rules[name] = [](const Step& s) { return Values{reshaped(s)}; };
  rules["unsqueeze"] = [](const Step& s) { return Values{s.node("Unsqueeze", {s.in(0), s.ints(s.wholes(1))})}; };
  rules["expand"] = [](const Step& s) { return Values{expanded(s, s.in(0), s.tensor(0).sizes)}; };
  rules["permute"] = [](const Step& s) {
    Ints order = s.wholes(1);
    for (int64_t& axis : order) axis += axis < 0 ? s.rank() : 0;
    return Values{s.graph().transposed(s.in(0), order)};
  };
  rules["transpose"] = [](const Step& s) {
    Ints order(s.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[s.axis(1)], order[s.axis(2)]);
    return Values{s.graph().transposed(s.in(0), order)};
  };
  rules["t"] = [](const Step& s) { return Values{s.rank() == 2 ? s.transposed_matrix(0) : s.in(0)}; };
  rules["flip"] = [](const Step& s) {
    const auto each = [&](int64_t value) { return s.ints(Ints(s.wholes(1).size(), value)); };
    return Values{s.node("Slice", {s.in(0), each(-1), each(INT32_MIN), s.ints(s.wholes(1)), each(-1)})};
  };
  rules["constant_pad_nd"] = [](const Step& s) { return Values{padded(s)}; };
  rules["cat"] = [](const Step& s) { return Values{joined(s, false)}; };
  rules["stack"] = [](const Step& s) { return Values{joined(s, true)}; };
}

// Adds `source`, or takes the largest, at `indices` along an axis.
Value scattered(const Step& step, const Value& start, const Value& indices, const std::string& reduction) {
  return step.node("ScatterElements", {start, indices, step.in(3)}, {{"axis", step.axis(1)}, {"reduction", reduction}});
}

void add_picking_rules(Rules& rules) {
  rules["slice"] = [](const Step& s) {
    const auto bound = [&](size_t i, int64_t open) {
      return s.has(i) ? s.free_ints(s.argument(i).numbers) : s.ints({open});
    };
    return Values{s.node("Slice", {s.in(0), bound(2, 0), bound(3, INT32_MAX), s.ints(s.wholes(1)), bound(4, 1)})};
  };
  rules["select"] = rules["index_select"] = [](const Step& s) {
    return Values{s.node("Gather", {s.in(0), s.in(2)}, {{"axis", s.axis(1)}})};
  };
  rules["gather"] = [](const Step& s) {
    return Values{s.node("GatherElements", {s.in(0), s.in(2)}, {{"axis", s.axis(1)}})};
  };
  rules["chunk"] = rules["split"] = rules["split_with_sizes"] = [](const Step& s) {
    Numbers sizes;
    for (size_t i = 0; i < s.results(); ++i) sizes.push_back(s.result(i).sizes[s.axis(2)]);
    return s.graph().nodes("Split", {s.in(0), s.free_ints(sizes)}, {{"axis", s.axis(2)}}, sizes.size());
  };
  rules["unbind"] = [](const Step& s) {
    Values parts;
    while (parts.size() < s.results()) {
      const Value place = s.scalar(static_cast<double>(parts.size()), Element::kInt64);
      parts.push_back(s.node("Gather", {s.in(0), place}, {{"axis", s.axis(1)}}));
    }
    return parts;
  };
  rules["scatter_add"] = [](const Step& s) { return Values{scattered(s, s.in(0), s.in(2), "add")}; };
  rules["index_add"] = [](const Step& s) {
    s.require(s.number(4) == 1, "alpha is 1");
    Ints line(s.rank(), 1);
    line[s.axis(1)] = -1;
    const Value indices = s.node("Expand", {s.node("Reshape", {s.in(2), s.ints(line)}), s.node("Shape", {s.in(3)})});
    return Values{scattered(s, s.in(0), indices, "add")};
  };
  rules["scatter_reduce"] = [](const Step& s) {
    s.require(s.text(4) == "amax" && s.whole(5) == 0, "it takes the largest of the new values alone");
    const Value lowest = s.scalar(-std::numeric_limits<float>::max());
    const Value most = scattered(s, expanded(s, lowest), s.in(2), "max");
    return Values{s.node("Where", {s.node("Greater", {most, lowest}), most, s.in(0)})};
  };
}

}  // namespace

void add_shape_rules(Rules& rules) {
  add_filling_rules(rules);
  add_moving_rules(rules);
  add_picking_rules(rules);
}

}  // namespace detr::onnx
