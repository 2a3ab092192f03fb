#include "detr/onnx/free_numbers.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/byte_writer.h"
#include "base/messages.h"

namespace detr::onnx {
namespace {

constexpr int64_t kLargestDivisor = 64;

template <typename Form>
bool follows(const Number& number, const Form& form) {
  for (size_t i = 0; i < kExamples; ++i) {
    if (!(std::abs(form(i) - number.at(i)) <= 2e-7 * std::abs(number.at(i)))) return false;
  }
  return true;
}

// The slope and the offset.
std::optional<std::pair<double, double>> line_through(const Number& x, const Number& y) {
  const size_t other = std::ranges::find_if(x, [&](double one) { return one != x[0]; }) - x.begin();
  const double slope = (y.at(other) - y[0]) / (x.at(other) - x[0]);
  const double offset = y[0] - (slope * x[0]);
  if (!follows(y, [&](size_t i) { return (slope * x.at(i)) + offset; })) return {};
  return std::pair(slope, std::abs(offset) < 1e-12 ? 0 : offset);
}

}  // namespace

void FreeNumbers::add_size(const Number& size, bool basic, std::function<Value()> make) {
  if (is_fixed(size) || std::ranges::find(sizes_, size, &Size::number) != sizes_.end()) return;
  sizes_.push_back({size, basic, std::move(make)});
  std::ranges::stable_partition(sizes_, &Size::basic);
}

Value FreeNumbers::along_line(const Number& number, const Size& size) {
  const auto line = line_through(size.number, number);
  const auto is_whole = [](double value) { return std::abs(value - std::round(value)) < 1e-6; };
  for (int64_t divisor = 1; line && divisor <= kLargestDivisor; ++divisor) {
    const double factor = line->first * static_cast<double>(divisor);
    const double offset = line->second * static_cast<double>(divisor);
    if (!is_whole(factor) || !is_whole(offset)) continue;
    Value value = size.make();
    if (std::llround(factor) != 1) value = graph_.node("Mul", {value, graph_.ints({std::llround(factor)})});
    if (std::llround(offset) != 0) value = graph_.node("Add", {value, graph_.ints({std::llround(offset)})});
    return divisor == 1 ? value : graph_.node("Div", {value, graph_.ints({divisor})});
  }
  return {};
}

Value FreeNumbers::whole(const Number& number) {
  if (is_fixed(number)) return graph_.ints({std::llround(std::clamp(number[0], -1e18, 1e18))});
  if (const auto found = wholes_.find(number); found != wholes_.end()) return found->second;
  // A copy, since making a size may add others. A rounded size lies on a line only by chance, so an equal one goes
  // first.
  std::vector<Size> sizes = sizes_;
  std::ranges::stable_partition(sizes, [&](const Size& size) { return size.basic || size.number == number; });
  std::ranges::stable_partition(sizes, [&](const Size& size) { return size.basic && size.number == number; });
  for (const Size& size : sizes) {
    if (const Value value = along_line(number, size); !value.empty()) return wholes_[number] = value;
  }
  return wholes_[number] = of_two(number, /*is_whole=*/true);
}

Value FreeNumbers::real_constant(double number) {
  return graph_.constant(Element::kFloat, {1}, bytes_of(static_cast<float>(number)));
}

Value FreeNumbers::as_real(const Size& size) {
  return graph_.node("Cast", {whole(size.number)}, {{"to", static_cast<int64_t>(Element::kFloat)}});
}

Value FreeNumbers::real(const Number& number) {
  if (is_fixed(number)) return real_constant(number[0]);
  for (const Size& size : std::vector(sizes_)) {
    Number reciprocal{};
    std::ranges::transform(size.number, reciprocal.begin(), [](double one) { return 1 / one; });
    for (const auto& [x, type] : {std::pair(size.number, "Mul"), std::pair(reciprocal, "Div")}) {
      const auto line = line_through(x, number);
      if (!line) continue;
      const Value scaled = graph_.node(type, {real_constant(line->first), as_real(size)});
      return line->second == 0 ? scaled : graph_.node("Add", {scaled, real_constant(line->second)});
    }
  }
  return of_two(number, /*is_whole=*/false);
}

Value FreeNumbers::of_two(const Number& number, bool is_whole) {
  using Join = std::pair<const char*, std::function<double(double, double)>>;
  const std::vector<Size> sizes = sizes_;
  for (const Join& join : {Join("Mul", std::multiplies()), Join("Add", std::plus()), Join("Div", std::divides())}) {
    for (const Size& first : sizes) {
      for (const Size& second : sizes) {
        if (!follows(number, [&](size_t i) { return join.second(first.number.at(i), second.number.at(i)); })) continue;
        return graph_.node(join.first, is_whole ? Values{whole(first.number), whole(second.number)}
                                                : Values{as_real(first), as_real(second)});
      }
    }
  }
  throw InputError(
      "this network cannot be written as ONNX: it works out a number from sizes, which was {} for four inputs.\nWork "
      "it "
      "out in a tensor, and read that with item().",
      fmt::join(number, ", "));
}

}  // namespace detr::onnx
