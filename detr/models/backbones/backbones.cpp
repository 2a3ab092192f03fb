#include "detr/models/backbones/backbones.h"

#include <fmt/ranges.h>

#include "detr/config/registry.h"
#include "detr/models/backbones/dinov2.h"
#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/backbones/staged.h"

namespace detr {
namespace {

using MakeBackbone = std::function<std::shared_ptr<BackboneModule>(bool dilation)>;

std::vector<std::pair<std::string, MakeBackbone>> builtin_backbones() {
  std::vector<std::pair<std::string, MakeBackbone>> backbones;
  const auto add = [&](const std::string& name, auto make, const auto& options) {
    backbones.emplace_back(name, [=](bool /*dilation*/) { return make(options); });
  };
  for (const std::string_view name : kResNets) {
    backbones.emplace_back(name, [name](bool dilation) { return make_resnet(name, dilation); });
    const std::array depths = resnet_depths(name);
    const int64_t width = has_bottlenecks(name) ? 256 : 64;
    add(std::string(name) + "-vd", make_resnet_vd,
        ResNetVdOptions{
            64, {depths.begin(), depths.end()}, {width, 2 * width, 4 * width, 8 * width}, has_bottlenecks(name)});
  }
  add("resnet-narrow", make_resnet_vd,
      ResNetVdOptions{.stem_width = 32, .depths = {0, 1, 2, 1}, .widths = {32, 64, 96, 160}, .patch_stem = true});
  add("hgnet-b0", make_hgnet,
      HgNetOptions{{16, 16}, {1, 1, 2, 1}, {64, 256, 512, 1024}, {16, 32, 64, 128}, {3, 3, 3, 3}, true});
  add("hgnet-b2", make_hgnet,
      HgNetOptions{{24, 32}, {1, 1, 3, 1}, {96, 384, 768, 1536}, {32, 64, 128, 256}, {4, 4, 4, 4}, true});
  add("hgnet-b4", make_hgnet,
      HgNetOptions{{32, 48}, {1, 1, 3, 1}, {128, 512, 1024, 2048}, {48, 96, 192, 384}, {6, 6, 6, 6}});
  const auto make_dinov2 = [](const DinoOptions& options) { return std::make_shared<DinoV2>(options); };
  add("dinov2-small", make_dinov2, DinoOptions{384, 12, {12}});
  add("dinov2-base", make_dinov2, DinoOptions{768, 12, {12}});
  add("dinov2-large", make_dinov2, DinoOptions{1024, 24, {24}});
  return backbones;
}

Registry<MakeBackbone>& registered_backbones() {
  static Registry<MakeBackbone> backbones("register_backbone", builtin_backbones());
  return backbones;
}

}  // namespace

void register_backbone(const std::string& name, std::function<std::shared_ptr<BackboneModule>()> make) {
  registered_backbones().add(name, [make = std::move(make)](bool /*dilation*/) { return make(); });
}

std::shared_ptr<BackboneModule> make_backbone(const std::string& name, bool dilation) {
  if (const MakeBackbone* make = registered_backbones().find(name)) return (*make)(dilation);
  throw InputError("make_backbone: expected one of {}; found \"{}\".\nCall register_backbone for a custom one.",
                   fmt::join(registered_backbones().names(), ", "), name);
}

std::string read_backbone_name(const Settings& settings, const std::string& key) {
  return registered_backbones().read_name(settings, key);
}

}  // namespace detr
