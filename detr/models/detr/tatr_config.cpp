#include "detr/models/detr/tatr_config.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "base/text.h"

namespace detr {
namespace {

// Their keys, and where ours stand. Those with no place are read below, or mean nothing here.
const std::map<std::string, std::string> kOurKeys = {
    {"aux_loss", "/loss/auxiliary"},
    {"backbone", "/model/backbone"},
    {"batch_size", "/train/batch_size"},
    {"bbox_loss_coef", "/loss/l1_weight"},
    {"ce_loss_coef", "/loss/class_weight"},
    {"clip_max_norm", "/optimizer/clip_norm"},
    {"dec_layers", "/model/decoder_layers"},
    {"device", ""},
    {"dice_loss_coef", ""},
    {"dilation", "/model/dilation"},
    {"dim_feedforward", "/model/feed_forward"},
    {"dropout", "/model/dropout"},
    {"emphasized_weights", ""},
    {"enc_layers", "/model/encoder_layers"},
    {"eos_coef", "/loss/no_object_weight"},
    {"epochs", "/train/epochs"},
    {"giou_loss_coef", "/loss/giou_weight"},
    {"hidden_dim", "/model/width"},
    {"lr", "/optimizer/learning_rate"},
    {"lr_backbone", ""},
    {"lr_drop", ""},
    {"lr_gamma", "/optimizer/drop_factor"},
    {"mask_loss_coef", ""},
    {"masks", ""},
    {"nheads", "/model/heads"},
    {"num_classes", ""},
    {"num_queries", "/model/queries"},
    {"num_workers", ""},
    {"position_embedding", ""},
    {"pre_norm", "/model/norm_first"},
    {"seed", ""},
    {"set_cost_bbox", ""},
    {"set_cost_class", ""},
    {"set_cost_giou", ""},
    {"start_epoch", ""},
    {"weight_decay", "/optimizer/weight_decay"},
};

void refuse_what_we_lack(const Json& file, const Settings& settings) {
  if (file.contains("position_embedding")) std::ignore = settings.choice("position_embedding", {"sine", "v2"});
  if (file.contains("masks") && settings.flag("masks")) settings.refuse("masks", "false: only boxes are learned");
  if (!settings.value("emphasized_weights").empty()) {
    settings.refuse("emphasized_weights", "empty: classes have no weights of their own");
  }
}

}  // namespace

Json recipe_of_tatr_config(const Settings& settings, const Converter::BuiltinRecipe& builtin) {
  const Json& file = settings.json();
  const std::string& source = settings.source();
  if (!file.contains("lr") && !file.contains("num_queries") && !file.contains("hidden_dim")) return nullptr;
  const bool detection =
      settings.value("num_classes") == 2 || (!file.contains("num_classes") && settings.value("num_queries") == 15);
  Json recipe = builtin(detection ? "tatr-detection" : "tatr-structure");
  refuse_what_we_lack(file, settings);
  for (const auto& [key, value] : file.items()) {
    if (!kOurKeys.contains(key)) {
      std::vector<std::string> known;
      known.reserve(kOurKeys.size());
      for (const auto& entry : kOurKeys) known.push_back(entry.first);
      throw InputError("{}: unknown key \"{}\". Did you mean \"{}\"?", source, excerpt(key),
                       nearest_word(excerpt(key), known));
    }
    if (!kOurKeys.at(key).empty()) recipe[Json::json_pointer(kOurKeys.at(key))] = value;
  }
  const Settings ours(recipe, source);
  if (file.contains("lr_backbone")) {
    const double rate = ours.section("optimizer").number("learning_rate", 1e-30, 1e30);
    recipe["optimizer"]["backbone_lr_scale"] = settings.number("lr_backbone", 0, 1e30) / rate;
  }
  const double epochs_a_drop = file.contains("lr_drop") ? settings.integer("lr_drop", 1, 1000000) : 1;
  recipe["optimizer"]["drop_every"] = epochs_a_drop / ours.section("train").integer("epochs", 1, 1000000);
  for (const auto& [cost, weight] : {std::pair{"set_cost_class", "class_weight"},
                                     {"set_cost_bbox", "l1_weight"},
                                     {"set_cost_giou", "giou_weight"}}) {
    if (file.contains(cost) && file[cost] != recipe["loss"][weight]) {
      warn("{}: \"{}\" is not used: the matcher takes the loss's weight, {}.", source, cost,
           json_text(recipe["loss"][weight]));
    }
  }
  return recipe;
}

}  // namespace detr
