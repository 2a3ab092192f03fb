#include "detr/models/hybrid/options.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/json.h"
#include "base/messages.h"

namespace detr {

std::vector<int64_t> read_sizes(const Settings& settings, const std::string& key, size_t fewest, size_t most,
                                int largest) {
  const Json& list = settings.value(key);
  const auto fits = [&](const Json& item) { return item.is_number_integer() && item >= 1 && item <= largest; };
  if (!list.is_array() || list.size() < fewest || list.size() > most || !std::ranges::all_of(list, fits)) {
    settings.refuse(
        key, fmt::format("a list of {} whole numbers from 1 to {}",
                         fewest == most ? std::to_string(most) : fmt::format("{} to {}", fewest, most), largest));
  }
  return list.get<std::vector<int64_t>>();
}

HybridOptions read_hybrid_options(const Settings& model) {
  const int encoder_heads = model.integer("encoder_heads", 1, 32);
  const int heads = model.integer("heads", 1, 32);
  const int encoder_width = model.integer("encoder_width", 4 * encoder_heads, 1024, std::lcm(4, encoder_heads));
  const double dropout = read_dropout(model, "dropout");
  return {.freeze_norms = model.flag("freeze_norms"),
          .normalise_pixels = model.flag("normalise_pixels"),
          .encoder_width = encoder_width,
          .encoder_heads = encoder_heads,
          .encoder_layers = model.integer("encoder_layers", 0, 24),
          .encoder_feed_forward = model.integer("encoder_feed_forward", 1, 8192),
          .expansion = model.number("expansion", 2.0 / encoder_width, 4),
          .decoder = {.width = model.integer("width", heads, 1024, heads),
                      .heads = heads,
                      .layers = model.integer("decoder_layers", 1, 24),
                      .feed_forward = model.integer("feed_forward", 1, 8192),
                      .points = read_sizes(model, "points", 1, 4, 32),
                      .offset_scale = model.number("offset_scale", 0, 10),
                      .discrete = model.choice("sampling", {"bilinear", "discrete"}) == "discrete",
                      .attention_dropout = {dropout, read_dropout(model, "attention_dropout")},
                      .feed_forward_dropout = {dropout, read_dropout(model, "activation_dropout")}},
          .queries = model.integer("queries", 1, 10000),
          .denoising = {model.integer("denoising", 0, 5000), model.number("label_noise", 0, 2),
                        model.number("box_noise", 0, 10)}};
}

Traits hybrid_traits(const HybridOptions& options, const std::string& pretrained) {
  return {.class_cost = ClassCost::kFocal,
          .queries = options.queries,
          .queries_setting = "model.queries",
          .prefers_bfloat16 = true,
          .class_layers = {"decoder.class_embed", "enc_score_head", "denoising_class_embed"},
          .pretrained = pretrained,
          .sized_by_init = true,
          .takes_unit_pixels = !options.normalise_pixels};
}

void require_same_hybrid(const Settings& stored, const Settings& wanted) {
  for (const char* key : {"backbone", "normalise_pixels", "heads", "encoder_heads", "points", "offset_scale",
                          "edge_scale", "edge_reach", "sampling_heads", "backbone_taps", "backbone_windows"}) {
    if (stored.value(key) == wanted.value(key)) continue;
    throw InputError("its architecture is not that of --config.\nSet model.{} to {}.", key,
                     json_text(stored.value(key)));
  }
}

}  // namespace detr
