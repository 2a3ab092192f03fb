#include "tools/bench/kernels_bench.h"

#include <ATen/Context.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/rand_like.h>

#include "base/messages.h"
#include "tools/bench/kernel_cases.h"
#include "tools/bench/measure.h"

namespace detr::bench {
namespace {

// The variants take turns, and each keeps its best, so that a busy spell on the machine cannot fall on one only.
constexpr int kTurns = 5;

std::vector<double> best_microseconds(const std::vector<std::function<void()>>& calls, c10::Device device,
                                      double seconds) {
  std::vector<double> best(calls.size(), INFINITY);
  for (int turn = 0; turn < (seconds > 0 ? kTurns : 1); ++turn) {
    for (size_t i = 0; i < calls.size(); ++i)
      best[i] = std::min(best[i], microseconds_of(calls[i], device, seconds / kTurns));
  }
  return best;
}

// Of a large float32 matrix product, and of a copy that no cache holds.
Json machine_peak(c10::Device device, double seconds) {
  const int64_t side = device.is_cpu() ? 2048 : 4096;
  const at::Tensor matrix = at::rand({side, side}, device);
  const at::Tensor from = at::rand({int64_t{1} << 26}, device);
  const at::Tensor to = from.clone();
  const std::vector<double> times =
      best_microseconds({[&] { at::mm(matrix, matrix); }, [&] { to.copy_(from); }}, device, seconds);
  return {{"gflops", 2e-3 * static_cast<double>(side * side * side) / times[0]},
          {"gbps", 2e-3 * static_cast<double>(from.nbytes()) / times[1]}};
}

void add_rows(const KernelCase& chosen, const KernelsRequest& request, const Json& peak, Json& rows) {
  note("{}: {}", chosen.name, chosen.shape.dump());
  const at::Device device(request.device);
  at::manual_seed(0);
  const KernelSetup setup = chosen.set_up(chosen.shape, device);
  const KernelVariant& aten = setup.variants[0];
  const at::Tensor result_grad = at::rand_like(aten.operation(aten.inputs));
  const auto results = [&](const KernelVariant& variant, const at::Tensor& grad) {
    return setup.has_gradients ? value_and_gradients(variant.operation, variant.inputs, grad)
                               : Tensors{variant.operation(variant.inputs)};
  };
  const Tensors expected = results(aten, result_grad);
  int64_t output_bytes = 0;
  for (const at::Tensor& output : expected) output_bytes += static_cast<int64_t>(output.nbytes());

  std::vector<std::function<void()>> calls;
  for (const KernelVariant& variant : setup.variants) {
    // Each gets the gradient in the layout of its own result, as it would in a model.
    const at::Tensor grad = variant.operation(variant.inputs).copy_(result_grad);
    if (!agree(results(variant, grad), expected,
               grad.scalar_type() == at::kFloat && !setup.rounds_coarsely ? 1e-3 : 5e-2)) {
      throw std::logic_error(
          fmt::format("{} {} differs from ATen at {}.", chosen.name, variant.name, chosen.shape.dump()));
    }
    calls.emplace_back([&results, &variant, grad] { results(variant, grad); });
  }
  const std::vector<double> times = best_microseconds(calls, device, request.seconds);
  double fastest_aten = INFINITY;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (setup.variants[i].name.starts_with("aten")) fastest_aten = std::min(fastest_aten, times[i]);
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    const char* unit = setup.flops > 0 ? "gflops" : "gbps";
    // Each result or gradient that is written has a tensor of its size that is read.
    const double rate = 1e-3 * (setup.flops > 0 ? setup.flops : 2 * static_cast<double>(output_bytes)) / times[i];
    Json row = {{"name", chosen.name},
                {"variant", setup.variants[i].name},
                {"device", request.device},
                {"shape", chosen.shape},
                {"group", chosen.group},
                {"microseconds", times[i]},
                {"speedup", fastest_aten / times[i]},
                {unit, rate},
                {"share_of_peak", rate / peak[unit].get<double>()},
                {"working_bytes", std::max<int64_t>(peak_bytes_of(calls[i], device) - output_bytes, 0)}};
    if (setup.variants[i].name == "fused") row["default"] = true;
    if (chosen.group == "headline") row["headline"] = true;
    rows.push_back(std::move(row));
  }
}

}  // namespace

double peak_gflops(const std::string& device) {
  return machine_peak(at::Device(device), KernelsRequest().seconds)["gflops"];
}

Json run_kernels_bench(const KernelsRequest& request) {
  const at::Device device(request.device);
  const Json peak = machine_peak(device, request.seconds);
  Json rows = Json::array();
  for (const KernelCase& chosen : kernel_cases(device)) {
    const bool wanted = std::ranges::find(request.kernels, chosen.name) != request.kernels.end();
    if (wanted && (!request.only_headline || chosen.group == "headline")) add_rows(chosen, request, peak, rows);
  }
  return {{"peak", peak}, {"rows", rows}};
}

}  // namespace detr::bench
