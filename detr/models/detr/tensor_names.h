// Between DETR's original tensor names, which are ours, and those of transformers, timm and torchvision.
#pragma once

#include "detr/weights/tensor_files.h"

namespace detr {

// From any of them. An ImageNet classifier becomes a backbone, and loses its head.
NamedTensors with_original_names(const NamedTensors& tensors);

enum class BackboneNaming : uint8_t { kTimm, kTransformers };

NamedTensors with_hub_names(const NamedTensors& tensors, BackboneNaming naming);

}  // namespace detr
