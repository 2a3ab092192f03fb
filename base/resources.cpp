#include "base/resources.h"

namespace detr {
namespace {

Resources& chosen_resources() {
  static Resources chosen;
  return chosen;
}

}  // namespace

void set_resources(Resources resources) { chosen_resources() = std::move(resources); }

const Resources& resources() { return chosen_resources(); }

}  // namespace detr
