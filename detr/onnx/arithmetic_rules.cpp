// ATen's operations on each element, and its reductions, in ONNX.
#include <cmath>
#include <numbers>

#include "detr/onnx/translation.h"

namespace detr::onnx {
namespace {

using Names = std::initializer_list<std::pair<const char*, const char*>>;

Value scaled_by(const Step& step, const Value& value, size_t factor) {
  const bool is_one = !step.has(factor) || step.argument(factor).numbers[0] == Number{1, 1, 1, 1};
  return is_one ? value : step.node("Mul", {value, step.operand(factor)});
}

Value clamped(const Step& step, const Value& least, const Value& most) {
  const Value raised = least.empty() ? step.operand(0) : step.node("Max", {step.operand(0), least});
  return most.empty() ? raised : step.node("Min", {raised, most});
}

// ONNX's whole quotients are rounded towards 0, which is the same for sizes and indices.
Value quotient(const Step& step, bool floors) {
  const Value exact = step.node("Div", {step.operand(0), step.operand(1)});
  return floors && step.element() == Element::kFloat ? step.node("Floor", {exact}) : exact;
}

Value compared(const Step& step, const char* type) {
  const auto is_real = [&](size_t i) {
    const Argument& given = step.argument(i);
    return given.tensors.empty() ? !given.is_whole : at::isFloatingType(step.tensor(i).type);
  };
  const Element element = is_real(0) || is_real(1) ? Element::kFloat : Element::kInt64;
  return step.node(type, {step.in(0, element), step.in(1, element)});
}

// Runs `work` on numbers, where ONNX Runtime has no such operator for flags.
template <typename Work>
Value through_numbers(const Step& step, const Work& work) {
  if (step.element() != Element::kBool) return work(step.element());
  return step.cast(work(Element::kFloat), Element::kBool);
}

Value chosen(const Step& step, size_t condition, size_t yes, size_t no) {
  return through_numbers(step, [&](Element element) {
    return step.node("Where", {step.in(condition, Element::kBool), step.in(yes, element), step.in(no, element)});
  });
}

void add_element_rules(Rules& rules) {
  for (const auto& [name, type] : Names{{"abs", "Abs"},
                                        {"bitwise_not", "Not"},
                                        {"ceil", "Ceil"},
                                        {"cos", "Cos"},
                                        {"erf", "Erf"},
                                        {"exp", "Exp"},
                                        {"floor", "Floor"},
                                        {"log", "Log"},
                                        {"logical_not", "Not"},
                                        {"neg", "Neg"},
                                        {"reciprocal", "Reciprocal"},
                                        {"relu", "Relu"},
                                        {"sigmoid", "Sigmoid"},
                                        {"sin", "Sin"},
                                        {"sqrt", "Sqrt"},
                                        {"tanh", "Tanh"}}) {
    rules[name] = [own = type](const Step& s) { return Values{s.node(own, {s.operand(0)})}; };
  }
  for (const auto& [name, type] : Names{{"bitwise_and", "And"},
                                        {"bitwise_or", "Or"},
                                        {"logical_and", "And"},
                                        {"logical_or", "Or"},
                                        {"maximum", "Max"},
                                        {"minimum", "Min"},
                                        {"mul", "Mul"},
                                        {"pow", "Pow"}}) {
    rules[name] = [own = type](const Step& s) { return Values{s.node(own, {s.operand(0), s.operand(1)})}; };
  }
  for (const auto& [name, type] : Names{{"add", "Add"}, {"sub", "Sub"}}) {
    rules[name] = [own = type](const Step& s) {
      return Values{s.node(own, {s.operand(0), scaled_by(s, s.operand(1), 2)})};
    };
  }
  for (const auto& [name, type] :
       Names{{"eq", "Equal"}, {"ge", "GreaterOrEqual"}, {"gt", "Greater"}, {"le", "LessOrEqual"}, {"lt", "Less"}}) {
    rules[name] = [own = type](const Step& s) { return Values{compared(s, own)}; };
  }
  rules["ne"] = [](const Step& s) { return Values{s.node("Not", {compared(s, "Equal")})}; };
  rules["div"] = [](const Step& s) { return Values{quotient(s, s.text(2) == "floor")}; };
  rules["floor_divide"] = [](const Step& s) { return Values{quotient(s, true)}; };
  // In this order a runtime folds a norm into its convolution.
  rules["addcmul"] = [](const Step& s) {
    return Values{s.node("Add", {scaled_by(s, s.node("Mul", {s.operand(1), s.operand(2)}), 3), s.operand(0)})};
  };
  rules["clamp"] = [](const Step& s) { return Values{clamped(s, s.operand(1), s.operand(2))}; };
  rules["clamp_min"] = [](const Step& s) { return Values{clamped(s, s.operand(1), {})}; };
  rules["clamp_max"] = [](const Step& s) { return Values{clamped(s, {}, s.operand(1))}; };
  rules["where"] = [](const Step& s) { return Values{chosen(s, 0, 1, 2)}; };
  rules["masked_fill"] = [](const Step& s) { return Values{chosen(s, 1, 2, 0)}; };
  rules["nan_to_num"] = [](const Step& s) {
    return Values{s.node("Where", {s.node("IsNaN", {s.in(0)}), s.has(1) ? s.operand(1) : s.scalar(0), s.in(0)})};
  };
}

void add_curve_rules(Rules& rules) {
  rules["rsqrt"] = [](const Step& s) { return Values{s.node("Reciprocal", {s.node("Sqrt", {s.operand(0)})})}; };
  rules["log1p"] = [](const Step& s) { return Values{s.node("Log", {s.node("Add", {s.operand(0), s.scalar(1)})})}; };
  rules["silu"] = [](const Step& s) { return Values{s.node("Mul", {s.in(0), s.node("Sigmoid", {s.in(0)})})}; };
  rules["log_sigmoid"] = [](const Step& s) {
    return Values{s.node("Neg", {s.node("Softplus", {s.node("Neg", {s.in(0)})})})};
  };
  rules["logit"] = [](const Step& s) {
    const Value x = s.has(1) ? clamped(s, s.operand(1), s.scalar(1 - s.number(1))) : s.in(0);
    return Values{s.node("Log", {s.node("Div", {x, s.node("Sub", {s.scalar(1), x})})})};
  };
  rules["gelu"] = [](const Step& s) {
    s.require(s.text(1) == "none", "it is exact");
    const Value erf = s.node("Erf", {s.node("Div", {s.in(0), s.scalar(std::numbers::sqrt2)})});
    return Values{s.node("Mul", {s.node("Mul", {s.in(0), s.node("Add", {erf, s.scalar(1)})}), s.scalar(0.5)})};
  };
  rules["softmax"] = [](const Step& s) { return Values{s.node("Softmax", {s.operand(0)}, {{"axis", s.axis(1)}})}; };
}

// Over the axes of argument 1, or over all.
Value reduced(const Step& step, const char* type) {
  const int64_t keeps = std::ssize(step.result().sizes) == step.rank() ? 1 : 0;
  const bool has_axes = step.has(1) && (keeps != 0 || !step.result().sizes.empty());
  return through_numbers(step, [&](Element element) {
    return step.node(type, {step.in(0, element), has_axes ? step.ints(step.wholes(1)) : ""}, {{"keepdims", keeps}});
  });
}

Value place_of_extreme(const Step& step, const char* type) {
  step.require(step.has(1), "it has an axis");
  return step.node(type, {step.in(0)}, {{"axis", step.axis(1)}, {"keepdims", step.whole(2)}});
}

Values best_along(const Step& step, const Number& count, int64_t axis, int64_t largest) {
  return step.graph().nodes("TopK", {step.in(0), step.free_ints({count})}, {{"axis", axis}, {"largest", largest}}, 2);
}

// Of each element and those before it, by comparing all pairs.
Value least_so_far(const Step& step) {
  step.require(step.axis(1) == step.rank() - 1, "it runs along the last axis");
  const Value count = step.free_scalar(step.tensor(0).sizes.back(), Element::kInt64);
  const Value places = step.node("Range", {step.scalar(0, Element::kInt64), count, step.scalar(1, Element::kInt64)});
  const Value is_earlier = step.node("Less", {places, step.node("Unsqueeze", {places, step.ints({1})})});
  const auto spread = [&](int64_t axis) { return step.node("Unsqueeze", {step.in(0), step.ints({axis})}); };
  return step.node("ReduceMin", {step.node("Where", {is_earlier, spread(-2), spread(-1)}), step.ints({-1})},
                   {{"keepdims", 0}});
}

void add_reduction_rules(Rules& rules) {
  for (const auto& [name, type] : Names{{"all", "ReduceMin"},
                                        {"amax", "ReduceMax"},
                                        {"amin", "ReduceMin"},
                                        {"any", "ReduceMax"},
                                        {"mean", "ReduceMean"},
                                        {"sum", "ReduceSum"}}) {
    rules[name] = [own = type](const Step& s) { return Values{reduced(s, own)}; };
  }
  for (const auto& [name, type] : Names{{"max", "Max"}, {"min", "Min"}}) {
    rules[name] = [own = std::string(type)](const Step& s) {
      if (s.has(1) && !s.argument(1).tensors.empty()) return Values{s.node(own, {s.operand(0), s.operand(1)})};
      const Value extreme = reduced(s, ("Reduce" + own).c_str());
      return s.has(1) ? Values{extreme, place_of_extreme(s, ("Arg" + own).c_str())} : Values{extreme};
    };
  }
  rules["argmax"] = [](const Step& s) { return Values{place_of_extreme(s, "ArgMax")}; };
  rules["cumsum"] = [](const Step& s) { return Values{s.node("CumSum", {s.operand(0), s.in(1)})}; };
  rules["cummin"] = [](const Step& s) { return Values{least_so_far(s)}; };
  rules["topk"] = [](const Step& s) { return best_along(s, s.argument(1).numbers[0], s.axis(2), s.whole(3)); };
  rules["sort"] = [](const Step& s) {
    const size_t axis = s.has(3) ? 2 : 1;  // after `stable`
    return best_along(s, s.tensor(0).sizes[s.axis(axis)], s.axis(axis), s.whole(axis + 1));
  };
  rules["tril"] = [](const Step& s) {
    return Values{through_numbers(
        s, [&](Element element) { return s.node("Trilu", {s.in(0, element), s.in(1)}, {{"upper", 0}}); })};
  };
}

}  // namespace

void add_arithmetic_rules(Rules& rules) {
  add_element_rules(rules);
  add_curve_rules(rules);
  add_reduction_rules(rules);
}

}  // namespace detr::onnx
