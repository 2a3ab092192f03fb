#include "detr/models/backbones/backbones.h"

#include <fmt/ranges.h>

#include "detr/config/registry.h"
#include "detr/models/backbones/resnet.h"
#include "detr/models/backbones/resnet_sizes.h"

namespace detr {
namespace {

using MakeBackbone = std::function<std::shared_ptr<BackboneModule>(bool dilation)>;

std::vector<std::pair<std::string, MakeBackbone>> builtin_backbones() {
  std::vector<std::pair<std::string, MakeBackbone>> backbones;
  backbones.reserve(kResNets.size());
  for (const std::string_view name : kResNets) {
    backbones.emplace_back(name, [name](bool dilation) { return std::make_shared<ResNet>(name, dilation); });
  }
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
