#include "tools/bench/kernel_cases.h"

#include <ATen/ops/_sparse_mm.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>

#include "kernels/deformable_attention/deformable_attention.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/linear_max/linear_max.h"
#include "kernels/max_pool_backward/relu_max_pool.h"
#include "kernels/sparse_linear/sparse_linear.h"

namespace detr::bench {
namespace {

// Multiples of 1/16 sum almost exactly, so rounding cannot make two variants choose different winners.
at::Tensor values(at::IntArrayRef sizes, c10::Device device, at::ScalarType type = at::kFloat) {
  return at::randint(-16, 17, sizes, at::kFloat).div_(16).to(device, type);
}

KernelSetup set_up_linear_max(const Json& shape, c10::Device device) {
  const int64_t sets = shape["sets"];
  const int64_t points = shape["points"];
  const int64_t in = shape["in"];
  const int64_t out = shape["out"];
  const Tensors inputs = {values({sets, points, in}, device), values({out, in}, device), values({out}, device)};
  return {{{"aten", [](const Tensors& t) { return linear_max_reference(t[0], t[1], t[2]); }, inputs},
           {"fused", [](const Tensors& t) { return linear_max(t[0], t[1], t[2]); }, inputs}},
          2 * static_cast<double>(sets * in * out * (points + 2))};
}

KernelSetup set_up_mlp(const Json& shape, c10::Device device) {
  const int64_t rows = shape["rows"];
  const at::ScalarType type = shape.contains("bfloat16") ? at::kBFloat16 : at::kFloat;
  std::vector<int64_t> widths(shape["layers"].get<size_t>() + 1, shape["hidden"].get<int64_t>());
  widths.front() = shape["in"];
  widths.back() = shape["out"];
  Tensors inputs = {values({rows, widths[0]}, device, type)};
  KernelSetup setup;
  for (size_t i = 1; i < widths.size(); ++i) {
    inputs.insert(inputs.end(), {values({widths[i], widths[i - 1]}, device, type), values({widths[i]}, device, type)});
    setup.flops += 6 * static_cast<double>(rows * widths[i] * widths[i - 1]);
  }
  const auto layers = [](const Tensors& t) {
    std::vector<MlpLayer> list;
    for (size_t i = 1; i < t.size(); i += 2) list.push_back({t[i], t[i + 1]});
    return list;
  };
  const auto add = [&](const char* name, MlpVariant variant) {
    setup.variants.push_back(
        {name, [=](const Tensors& t) { return fused_mlp(t[0], layers(t), {0, variant}); }, inputs});
  };
  setup.variants.push_back({"aten", [=](const Tensors& t) { return fused_mlp_reference(t[0], layers(t)); }, inputs});
  add("fused", MlpVariant::kDefault);
  if (device.is_cpu()) return setup;
  add("naive", MlpVariant::kNaive);
  add("cublaslt", MlpVariant::kCublasLt);
  if (std::ranges::max(widths) > 256) return setup;
  add("tiled", MlpVariant::kTiled);
  if (type != at::kFloat) add("tensor_core", MlpVariant::kTensorCore);
  return setup;
}

KernelSetup set_up_sparse_linear(const Json& shape, c10::Device device) {
  const std::vector<int64_t> sizes = {shape["rows"], shape["in"]};
  const int64_t out = shape["out"];
  const at::Tensor dense = at::rand(sizes).lt(shape["density"].get<double>()).mul(at::rand(sizes).add(1)).to(device);
  const Tensors inputs = {dense.to_sparse_csr(), values({sizes[1], out}, device), values({out}, device)};
  const auto workspace = std::make_shared<SparseWorkspace>();
  const auto by_aten = [](const Tensors& t) { return at::_sparse_mm(t[0], t[1]).add(t[2]); };
  KernelSetup setup{
      {{"aten", [=](const Tensors& t) { return at::addmm(t[1], dense, t[0]); }, {inputs[1], inputs[2]}},
       {"aten_twin", [](const Tensors& t) { return sparse_linear_reference(t[0], t[1], t[2]); }, inputs},
       {"fused", [=](const Tensors& t) { return sparse_linear(t[0], t[1], t[2], workspace.get()); }, inputs}},
      4 * static_cast<double>(inputs[0]._nnz() * out)};
  if (shape["density"] > 0.1) return setup;  // beyond, ATen's sparse products take seconds
  setup.variants.push_back({"aten_sparse", by_aten, inputs});
  setup.variants.push_back({"aten_sparse_coo", by_aten, {dense.to_sparse(), inputs[1], inputs[2]}});
  return setup;
}

KernelSetup set_up_pool(const Json& shape, c10::Device device) {
  const std::vector<int64_t> sizes = {shape["batch"], shape["channels"], shape["height"], shape["width"]};
  const int64_t window = shape["window"];
  const int64_t stride = shape["stride"];
  const PoolOptions options{{window, window}, {stride, stride}, {(window - 1) / 2, (window - 1) / 2}};
  const at::Tensor planes = at::rand(sizes).add(shape["density"].get<double>() - 1).to(device);
  const at::Tensor pixels = planes.contiguous(at::MemoryFormat::ChannelsLast);
  const auto twin = [=](const Tensors& t) { return relu_max_pool_reference(t[0], options); };
  const auto fused = [=](const Tensors& t) { return relu_max_pool(t[0], options); };
  // The input and the result, and the gradient of each.
  return {{{"aten", twin, {pixels}},
           {"fused", fused, {pixels}},
           {"aten_nchw", twin, {planes}},
           {"fused_nchw", fused, {planes}}},
          0,
          2 * static_cast<double>(planes.nbytes() + twin({planes}).nbytes())};
}

KernelSetup set_up_deformable(const Json& shape, c10::Device device) {
  constexpr int64_t kHeads = 8;
  constexpr int64_t kPoints = 12;
  const int64_t batch = shape["batch"];
  const int64_t queries = shape["queries"];
  const int64_t count = shape["levels"];
  std::vector<SampledLevel> levels;
  int64_t tokens = 0;
  for (int64_t side = int64_t{10} << count; std::ssize(levels) < count; side /= 2) {
    levels.push_back({side, side, kPoints / count});
    tokens += side * side;
  }
  // A query's points lie round its own box. None is on a line between tokens, where the gradient jumps.
  const at::Tensor places =
      at::randint(0, 640, {batch, queries, 1, 1, 2}).add(at::randint(-64, 64, {batch, queries, kHeads, kPoints, 2}));
  const Tensors inputs = {values({batch, tokens, kHeads, shape["channels"].get<int64_t>()}, device),
                          places.add(0.5).div(640).to(device),
                          at::rand({batch, queries, kHeads, kPoints}).softmax(3).to(device)};
  return {{{"aten", [=](const Tensors& t) { return deformable_attention_reference(t[0], t[1], t[2], levels); }, inputs},
           {"fused", [=](const Tensors& t) { return deformable_attention(t[0], t[1], t[2], levels); }, inputs}},
          0,
          2 * static_cast<double>(inputs[0].nbytes() + inputs[1].nbytes() + inputs[2].nbytes())};
}

}  // namespace

std::vector<KernelCase> kernel_cases(c10::Device device) {
  std::vector<KernelCase> cases;
  KernelCase headline;
  const auto start = [&](const char* name, decltype(KernelCase::set_up) set_up, const Json& shape) {
    cases.push_back(headline = {name, "headline", shape, set_up});
  };
  const auto add = [&](const char* group, const Json& changes) {
    cases.emplace_back(headline).group = group;
    cases.back().shape.update(changes);
  };
  const auto sweep = [&](const char* key, const Json& choices) {
    for (const Json& choice : choices) add(key, {{key, choice}});
  };

  // A headline is a shape in a step of `table` or `table-words`, on eight tables of 208 x 384 pixels.
  start("linear_max", set_up_linear_max, {{"sets", 416}, {"points", 24}, {"in", 64}, {"out", 128}});
  add("model", {{"sets", 768}, {"points", 13}});
  add("model", {{"out", 64}});
  sweep("sets", {1, 16, 4096});
  sweep("in", {4, 13});
  add("large", {{"sets", 4096}, {"points", 128}, {"in", 13}, {"out", 64}});

  start("fused_mlp", set_up_mlp, {{"rows", 1184}, {"layers", 2}, {"in", 128}, {"hidden", 256}, {"out", 128}});
  add("model", {{"hidden", 128}, {"out", 64}});
  add("model", {{"hidden", 128}, {"out", 4}});
  add("model", {{"rows", 600}, {"in", 336}, {"hidden", 96}, {"out", 48}});
  add("model", {{"rows", 1152}, {"in", 256}, {"hidden", 2048}, {"out", 256}});  // tatr-structure's
  sweep("rows", {1, 16, 128, 16384});
  for (const int hidden : {32, 64, 128, 256, 512, 1024}) {
    add("deep", {{"rows", 1024}, {"layers", 3}, {"hidden", hidden}, {"out", 4}});
  }
  sweep("hidden", {32, 64, 512, 1024});
  if (!device.is_cpu()) add("model", {{"bfloat16", true}});

  start("sparse_linear", set_up_sparse_linear, {{"rows", 800}, {"in", 4096}, {"out", 28}, {"density", 0.002}});
  for (const double density : {0.001, 0.01, 0.03, 0.1, 0.3, 1.0}) {
    add("density", {{"rows", 2048}, {"out", 128}, {"density", density}});
  }

  start("max_pool_backward", set_up_pool,
        {{"batch", 8},
         {"channels", 32},
         {"height", 104},
         {"width", 192},
         {"window", 2},
         {"stride", 2},
         {"density", 0.5}});
  add("large", {{"batch", 4}, {"height", 128}, {"window", 3}, {"density", 0.05}});
  sweep("density", {0.001, 0.01, 0.05, 1.0});
  sweep("channels", {1, 3, 64});

  // Those of rtdetr-r18 and of dfine-n, at 640 x 640 with their denoising queries.
  start("deformable_attention", set_up_deformable, {{"batch", 2}, {"queries", 500}, {"levels", 3}, {"channels", 32}});
  add("model", {{"levels", 2}, {"channels", 16}});
  add("model", {{"batch", 8}});
  add("model", {{"batch", 8}, {"levels", 2}, {"channels", 16}});
  return cases;
}

}  // namespace detr::bench
