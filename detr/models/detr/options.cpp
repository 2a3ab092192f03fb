#include "detr/models/detr/options.h"

#include <nlohmann/json.hpp>

#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/layers/dropout.h"

namespace detr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(DetrOptions, backbone, dilation, width, heads, encoder_layers,
                                                  decoder_layers, feed_forward, queries, norm_first, dropout,
                                                  attention_dropout, activation_dropout, encoder_layerdrop,
                                                  decoder_layerdrop, head)

DetrOptions read_detr_options(const Settings& settings) {
  const int heads = settings.integer("heads", 1, 32);
  const double dropout = settings.number("dropout", 0, 0.9);
  return {.backbone = settings.text("backbone"),
          .dilation = settings.flag("dilation"),
          .width = settings.integer("width", 4 * heads, 1024, 4 * heads),
          .heads = heads,
          .encoder_layers = settings.integer("encoder_layers", 1, 24),
          .decoder_layers = settings.integer("decoder_layers", 1, 24),
          .feed_forward = settings.integer("feed_forward", 1, 8192),
          .queries = settings.integer("queries", 1, 10000),
          .norm_first = settings.flag("norm_first"),
          .dropout = dropout,
          .attention_dropout = read_dropout(settings, "attention_dropout", dropout),
          .activation_dropout = read_dropout(settings, "activation_dropout", dropout),
          .encoder_layerdrop = read_dropout(settings, "encoder_layerdrop"),
          .decoder_layerdrop = read_dropout(settings, "decoder_layerdrop"),
          .head = settings.has("head") ? settings.text("head") : kDetrHead};
}

Json detr_options_json(const DetrOptions& options) {
  Json json = options;
  // So that they go on following model.dropout when that is changed.
  for (const char* key : {"attention_dropout", "activation_dropout"}) {
    if (json[key] == options.dropout) json[key] = nullptr;
  }
  return json;
}

bool is_published_detr(const DetrOptions& options) { return options.head == kDetrHead && is_resnet(options.backbone); }

}  // namespace detr
