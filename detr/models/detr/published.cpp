#include "detr/models/detr/published.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

namespace detr {
namespace {

constexpr Resizing kDetr{800, 1333, Filter::kBilinear};
constexpr Resizing kDetection{0, 800, Filter::kBicubic};
constexpr Resizing kStructure{.short_side = 0, .long_side = 1000, .filter = Filter::kBicubic, .margin = 30};
constexpr int kTightMargin = 2;

// By id. COCO 2017 leaves eleven ids unused.
std::vector<std::string> coco_classes() {
  std::istringstream list(
      "N/A,person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,N/A,stop sign,"
      "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,N/A,backpack,umbrella,N/A,N/A,"
      "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,"
      "tennis racket,bottle,N/A,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,"
      "hot dog,pizza,donut,cake,chair,couch,potted plant,bed,N/A,dining table,N/A,N/A,toilet,N/A,tv,laptop,mouse,"
      "remote,keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,N/A,book,clock,vase,scissors,teddy bear,"
      "hair drier,toothbrush");
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

}  // namespace

std::optional<Published> published_like(const DetrOptions& options, int64_t classes, bool version_1_1) {
  if (options.backbone != "resnet18") {
    if (classes == 91) return Published{"DETR trained on COCO", kDetr, coco_classes()};
    return {};
  }
  if (classes == 2) return Published{"Table Transformer's detection model", kDetection, {"table", "table rotated"}};
  if (classes != std::ssize(kTableClasses)) return {};
  Published structure{fmt::format("Table Transformer's structure model {}", version_1_1 ? "v1.1" : "v1.0"),
                      kStructure,
                      {kTableClasses.begin(), kTableClasses.end()}};
  if (version_1_1) structure.resizing.margin = kTightMargin;
  return structure;
}

Resizing usual_resizing(const DetrOptions& options) { return options.norm_first ? kStructure : kDetr; }

Json detr_card(const DetrOptions& options, const Resizing& resizing, const std::vector<std::string>& classes) {
  return card_json(kDetrName, detr_options_json(options), resizing, numbered(classes));
}

std::string describe(const Resizing& resizing) {
  if (resizing.short_side == 0) return fmt::format("a long side of {}", resizing.long_side);
  return fmt::format("a short side of {} and a long one of at most {}", resizing.short_side, resizing.long_side);
}

}  // namespace detr
