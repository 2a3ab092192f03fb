#include "tools/bench/kernel_cases.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include "detr/loss/layer_losses.h"
#include "detr/models/backbones/dinov2.h"
#include "detr/models/layers/conv_relu.h"
#include "detr/runtime/tasks.h"
#include "kernels/attention/attention.h"
#include "kernels/deformable_attention/deformable_attention.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/layer_norm/layer_norm.h"
#include "kernels/linear_max/line_pool.h"
#include "kernels/linear_max/linear_max.h"
#include "kernels/max_pool_backward/relu_max_pool.h"
#include "kernels/muon/muon.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/residual/residual.h"
#include "kernels/sparse_linear/sparse_linear.h"
#include "kernels/tokens/tokens.h"
#include "kernels/twins.h"

namespace detr::bench {
namespace {

// It costs what any other share does, and drops nothing, so that the results can be compared.
constexpr double kHarmlessDropout = 1e-12;

// Multiples of 1/16 sum almost exactly, so rounding cannot make two variants choose different winners.
at::Tensor values(at::IntArrayRef sizes, c10::Device device, at::ScalarType type = at::kFloat) {
  return at::randint(-16, 17, sizes, at::kFloat).div_(16).to(device, type);
}

// [B, C, H, W] with contiguous channels.
at::Tensor map_values(at::IntArrayRef sizes, c10::Device device) {
  return values(sizes, device).contiguous(at::MemoryFormat::ChannelsLast);
}

std::vector<int64_t> input_of(const Json& shape) { return shape["input"]; }

Operation by_twins(const Operation& operation) {
  return [=](const Tensors& inputs) {
    select_twins(true);
    const auto afterwards = c10::make_scope_exit(restore_twins);
    return operation(inputs);
  };
}

// ATen also gets a map with contiguous channels in its other layout.
KernelSetup beside_twin(const Operation& operation, const Tensors& inputs, int64_t flops = 0) {
  KernelSetup setup{{{"aten", by_twins(operation), inputs}, {"fused", operation, inputs}}, static_cast<double>(flops)};
  if (inputs[0].is_contiguous()) return setup;
  setup.variants.push_back({"aten_nchw", by_twins(operation), inputs});
  for (at::Tensor& input : setup.variants.back().inputs) input = input.contiguous();
  return setup;
}

KernelSetup set_up_linear_max(const Json& shape, c10::Device device) {
  const int64_t sets = shape["sets"];
  const int64_t points = shape["points"];
  const int64_t in = shape["in"];
  const int64_t out = shape["out"];
  Tensors inputs = {values({sets, points, in}, device), values({out, in}, device), values({out}, device)};
  Operation operation = [](const Tensors& t) { return linear_max(t[0], t[1], t[2]); };
  if (shape.contains("line_pool")) {
    inputs.push_back(values({8, points, in}, device));
    operation = [](const Tensors& t) { return line_pool(t[0].unflatten(0, {8, -1}), t[1], t[2], t[3]); };
  }
  return beside_twin(operation, inputs, 2 * sets * in * out * (points + 2));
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
  const at::Tensor map =
      at::rand(sizes).add(shape["density"].get<double>() - 1).contiguous(at::MemoryFormat::ChannelsLast);
  return beside_twin([=](const Tensors& t) { return relu_max_pool(t[0], options); }, {map.to(device)});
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
  return beside_twin([=](const Tensors& t) { return deformable_attention(t[0], t[1], t[2], levels); }, inputs);
}

// With "shortcut", it is the end of a ResNet's block. Its bias keeps every sum off 0, where ReLU's gradient jumps.
KernelSetup set_up_convolution(const Json& shape, c10::Device device) {
  const std::vector<int64_t> sizes = input_of(shape);
  const int64_t out = shape["out"];
  const at::Tensor weight = map_values({out, sizes[1], 3, 3}, device);
  const ConvolutionOptions options{shape["stride"], 1};
  const int64_t flops = 6 * weight.numel() * sizes[0] * sizes[2] * sizes[3] / options.stride[0] / options.stride[1];
  const at::Tensor map = map_values(sizes, device);
  if (!shape.contains("shortcut"))
    return beside_twin([=](const Tensors& t) { return convolution(t[0], t[1], options); }, {map, weight}, flops);
  const at::Tensor bias = at::full({out}, 1.0 / 512, device);
  return beside_twin([=](const Tensors& t) { return conv_relu(t[0], t[1], {{1, 1}, 1, 1, bias, t[2]}); },
                     {map, weight, map_values(sizes, device)}, flops);
}

KernelSetup set_up_attention(const Json& shape, c10::Device device) {
  const std::vector<int64_t> sizes = input_of(shape);
  const AttentionOptions options{shape["heads"], shape["dropout"] == true ? kHarmlessDropout : 0};
  return beside_twin([=](const Tensors& t) { return attention(t[0], t[1], t[2], options); },
                     {values(sizes, device), values(sizes, device), values(sizes, device)},
                     12 * sizes[0] * sizes[1] * sizes[1] * sizes[2]);
}

KernelSetup set_up_residual(const Json& shape, c10::Device device) {
  return beside_twin([](const Tensors& t) { return add_dropped(t[0], t[1], kHarmlessDropout); },
                     {values(input_of(shape), device), values(input_of(shape), device)});
}

KernelSetup set_up_norm(const Json& shape, c10::Device device) {
  const std::vector<int64_t> sizes = input_of(shape);
  const bool is_map = sizes.size() == 4;
  const at::Tensor input = is_map ? map_values(sizes, device) : values(sizes, device);
  const at::Tensor gain = at::rand({sizes[is_map ? 1 : 2]}, device);
  const Tensors inputs = {input, gain, at::rand_like(gain)};
  const RunningStatistics running{at::zeros_like(gain), at::ones_like(gain)};
  const std::map<std::string, Operation> norms = {
      {"batch", [=](const Tensors& t) { return norm_relu(t[0], t[1], t[2], running); }},
      {"frozen", [=](const Tensors& t) { return constant_norm_relu(t[0], gain, inputs[2]); }},
      {"group", [](const Tensors& t) { return group_norm_relu(t[0], t[1], t[2], 8); }},
      {"layer", [](const Tensors& t) { return fused_layer_norm(t[0], t[1], t[2]); }}};
  return beside_twin(norms.at(shape["norm"]), shape["norm"] == "frozen" ? Tensors{input} : inputs);
}

// ATen takes the matrices as one batch. The kernel takes one on each thread, as in the optimizer.
KernelSetup set_up_muon(const Json& shape, c10::Device device) {
  const at::Tensor one = at::ones({}, device);
  const auto update = [=](const Tensors& t, int64_t parts) {
    const at::Tensor moved = at::zeros_like(t[0]);
    const at::Tensor momentum = at::zeros_like(t[0]);
    for_each_task(parts, [&](int64_t i) {
      muon_update({moved.chunk(parts)[i], momentum.chunk(parts)[i], t[0].chunk(parts)[i]}, {one, one, one, 0});
    });
    return moved;
  };
  const Tensors inputs = {values(input_of(shape), device)};
  const int64_t side = std::min(inputs[0].size(1), inputs[0].size(2));
  return {{{"aten", by_twins([=](const Tensors& t) { return update(t, 1); }), inputs},
           {"aten_apart", by_twins([=](const Tensors& t) { return update(t, t[0].size(0)); }), inputs},
           {"fused", [=](const Tensors& t) { return update(t, t[0].size(0)); }, inputs}},
          static_cast<double>(10 * side * ((2 * inputs[0].numel()) + (inputs[0].size(0) * side * side))),
          /*has_gradients=*/false};
}

KernelSetup set_up_int8_encoder(const Json& shape, c10::Device device) {
  const int layers = shape["layers"];
  const auto backbone = std::make_shared<DinoV2>(DinoOptions{shape["width"], layers, {layers}});
  for (at::Tensor& parameter : backbone->parameters()) parameter.requires_grad_(false);
  const Tensors pixels = {map_values(input_of(shape), device)};
  return {.variants = {{"aten", by_twins([=](const Tensors& t) { return backbone->forward(t[0]); }), pixels},
                       {"fused", [=](const Tensors& t) { return backbone->forward_in_int8(t[0]); }, pixels}},
          .has_gradients = false,
          .rounds_coarsely = true};
}

KernelSetup set_up_tokens(const Json& shape, c10::Device device) {
  const at::Tensor input = values(input_of(shape), device);
  if (shape["op"] == "with_neighbours")
    return beside_twin([](const Tensors& t) { return with_neighbours(t[0], 2); }, {input});
  if (shape["op"] == "zone_means") {
    const at::Tensor zones = at::ones({input.size(0), input.size(1), input.size(1)}, device).tril().triu(-2);
    return beside_twin([=](const Tensors& t) { return zone_means(zones, t[0]); }, {input});
  }
  const at::Tensor shares = at::rand_like(input.narrow(3, 0, 1)).add(0.1);
  if (shape["op"] == "with_surroundings") {
    return beside_twin([real = shares.round()](const Tensors& t) { return with_surroundings(t[0], real); }, {input});
  }
  const Operation pointers = [=](const Tensors& t) {
    const at::Tensor logits = t[0].clone();
    return mean_near_best(logits, favour_nearby(logits, shares, shares), t[1]);
  };
  return beside_twin(pointers, {at::rand_like(input), at::rand_like(input.select(2, 0))});
}

KernelSetup set_up_quality_loss(const Json& shape, c10::Device device) {
  const std::vector<int64_t> sizes = input_of(shape);
  const int64_t targets = shape["targets"];
  const auto boxes = [&](at::IntArrayRef some) { return at::rand(some, device).mul(0.4).add(0.2); };
  const Pairing pairing{at::arange(targets, device).repeat({sizes[0], sizes[1], 1}),
                        at::randint(sizes[3], {sizes[1], targets}, at::device(device).dtype(at::kLong)),
                        boxes({sizes[1], targets, 4})};
  return beside_twin([=](const Tensors& t) { return layer_losses({t[0], t[1]}, pairing, kVarifocal); },
                     {values(sizes, device), boxes({sizes[0], sizes[1], sizes[2], 4})});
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
  add("model", {{"line_pool", true}});
  sweep("sets", {1, 16, 1024});
  sweep("in", {4, 13});
  add("large", {{"sets", 1024}, {"points", 128}, {"in", 13}, {"out", 64}});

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

  // The rest are shapes of `table`, or of `tatr-structure` and `rtdetr-r18`.
  start("conv_relu", set_up_convolution,
        {{"input", {2, 128, 48, 80}}, {"out", 128}, {"stride", {1, 1}}, {"shortcut", true}});
  if (!device.is_cpu()) return cases;  // a GPU has none of the others
  start("convolution", set_up_convolution, {{"input", {8, 32, 52, 96}}, {"out", 32}, {"stride", {1, 1}}});
  add("model", {{"out", 48}, {"stride", {1, 2}}});
  add("model", {{"out", 48}, {"stride", {2, 1}}});
  add("model", {{"input", {2, 512, 12, 20}}, {"out", 512}});
  start("attention", set_up_attention, {{"input", {8, 148, 128}}, {"heads", 4}, {"dropout", false}});
  add("model", {{"input", {2, 576, 256}}, {"heads", 8}, {"dropout", true}});
  add("model", {{"input", {1, 1025, 384}}, {"heads", 6}});
  start("residual", set_up_residual, {{"input", {2, 576, 256}}});
  start("norm_relu", set_up_norm, {{"norm", "batch"}, {"input", {8, 32, 52, 96}}});
  add("model", {{"norm", "frozen"}});
  add("model", {{"norm", "group"}, {"input", {8, 96, 128}}});
  start("layer_norm", set_up_norm, {{"norm", "layer"}, {"input", {8, 148, 128}}});
  add("model", {{"input", {2, 576, 256}}});
  start("muon", set_up_muon, {{"input", {8, 128, 384}}});
  start("tokens", set_up_tokens, {{"op", "with_neighbours"}, {"input", {8, 96, 128}}});
  add("model", {{"op", "zone_means"}, {"input", {8, 52, 3072}}});
  add("model", {{"op", "with_surroundings"}, {"input", {8, 12, 6, 48}}});
  add("model", {{"op", "pointers"}, {"input", {8, 2, 148, 96}}});
  start("quality_loss", set_up_quality_loss, {{"input", {4, 4, 300, 80}}, {"targets", 8}});
  if (device.is_cpu() && int8_kernel::is_available())
    start("int8_encoder", set_up_int8_encoder, {{"width", 384}, {"layers", 2}, {"input", {1, 3, 448, 448}}});
  return cases;
}

}  // namespace detr::bench
