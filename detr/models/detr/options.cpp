#include "detr/models/detr/options.h"

#include <nlohmann/json.hpp>

#include "detr/models/backbones/resnet_sizes.h"

namespace detr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(DetrOptions, backbone, dilation, width, heads, encoder_layers,
                                                  decoder_layers, feed_forward, queries, norm_first, dropout, head)

DetrOptions read_detr_options(const Settings& settings) {
  const int heads = settings.integer("heads", 1, 32);
  return {.backbone = settings.text("backbone"),
          .dilation = settings.flag("dilation"),
          .width = settings.integer("width", 4 * heads, 1024, 4 * heads),
          .heads = heads,
          .encoder_layers = settings.integer("encoder_layers", 1, 24),
          .decoder_layers = settings.integer("decoder_layers", 1, 24),
          .feed_forward = settings.integer("feed_forward", 1, 8192),
          .queries = settings.integer("queries", 1, 10000),
          .norm_first = settings.flag("norm_first"),
          .dropout = settings.number("dropout", 0, 0.9),
          .head = settings.has("head") ? settings.text("head") : kDetrHead};
}

Json detr_options_json(const DetrOptions& options) { return options; }

bool is_published_detr(const DetrOptions& options) { return options.head == kDetrHead && is_resnet(options.backbone); }

}  // namespace detr
