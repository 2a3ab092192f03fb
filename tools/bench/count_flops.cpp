#include "tools/bench/count_flops.h"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include "kernels/twins.h"

namespace detr::bench {
namespace {

double multiply_adds_of(std::string_view name, c10::ArrayRef<const c10::IValue> inputs) {
  const auto tensor = [&](size_t i) { return inputs[i].toTensor(); };
  const auto product = [&](size_t left, size_t right, int64_t axis) {
    return static_cast<double>(tensor(left).numel() * tensor(right).size(axis));
  };
  if (name == "aten::mm" || name == "aten::bmm") return product(0, 1, -1);
  if (name == "aten::addmm" || name == "aten::baddbmm") return product(1, 2, -1);
  if (name == "aten::_scaled_dot_product_flash_attention_for_cpu") return 2 * product(0, 1, -2);
  if (name == "aten::_scaled_dot_product_flash_attention_for_cpu_backward") return 4 * product(1, 2, -2);
  if (name == "aten::convolution") {
    int64_t count = tensor(0).size(0) * tensor(1).numel();
    for (const int axis : {0, 1}) {
      const int64_t reach = inputs[5].toIntVector()[axis] * (tensor(1).size(2 + axis) - 1);
      count *= ((tensor(0).size(2 + axis) + (2 * inputs[4].toIntVector()[axis]) - reach - 1) /
                inputs[3].toIntVector()[axis]) +
               1;
    }
    return static_cast<double>(count);
  }
  if (name != "aten::convolution_backward") return 0;
  const c10::List<bool> wanted = inputs.back().toBoolList();
  return static_cast<double>(tensor(0).numel() * tensor(2)[0].numel() * ((wanted[0] ? 1 : 0) + (wanted[1] ? 1 : 0)));
}

// What a counted operation does inside is not counted again.
thread_local double counted = 0;
thread_local const at::RecordFunction* counting = nullptr;

std::unique_ptr<at::ObserverContext> begin_operation(const at::RecordFunction& function) {
  const double count = counting == nullptr ? multiply_adds_of(function.name(), function.inputs()) : 0;
  if (count > 0) counting = &function;
  counted += count;
  return nullptr;
}

void end_operation(const at::RecordFunction& function, at::ObserverContext* /*context*/) {
  if (counting == &function) counting = nullptr;
}

}  // namespace

double count_flops(const std::function<void()>& work) {
  const int threads = at::get_num_threads();
  const at::CallbackHandle handle =
      at::addThreadLocalCallback(at::RecordFunctionCallback(begin_operation, end_operation).needsInputs(true));
  const auto restore = c10::make_scope_exit([&] {
    at::removeCallback(handle);
    at::set_num_threads(threads);
    restore_twins();
  });
  at::set_num_threads(1);
  select_twins(true);
  counted = 0;
  work();
  return 2 * counted;
}

}  // namespace detr::bench
