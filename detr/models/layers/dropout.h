#pragma once

#include "base/settings.h"

namespace detr {

// The shares that training drops in an attention or a feed-forward block.
struct Dropout {
  double result = 0;
  double inner = 0;  // of the attention's weights, or of the hidden layer
};

inline double read_dropout(const Settings& settings, const std::string& key, double otherwise = 0) {
  return settings.has(key) ? settings.number(key, 0, 0.9) : otherwise;
}

}  // namespace detr
