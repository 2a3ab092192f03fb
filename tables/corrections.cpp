#include "tables/corrections.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/messages.h"

namespace detr {

#define DETR_NAME(enumerator, name, kinds) name,
#define DETR_KINDS(enumerator, name, kinds) kinds,

Corrections::Corrections(TableKind kind, const std::vector<std::string>& without) {
  constexpr std::array<std::string_view, kCorrectionCount> kNames = {DETR_CORRECTIONS(DETR_NAME)};
  constexpr std::array<unsigned, kCorrectionCount> kKinds = {DETR_CORRECTIONS(DETR_KINDS)};
  for (size_t i = 0; i < kKinds.size(); ++i) made_[i] = (kKinds.at(i) & kind) != 0;
  for (const std::string& name : without) {
    const size_t place = std::ranges::find(kNames, name) - kNames.begin();
    if (place == kNames.size()) {
      throw InputError("--without: there is no correction \"{}\".\nThere are {}.", name, fmt::join(kNames, ", "));
    }
    made_.reset(place);
  }
}

}  // namespace detr
