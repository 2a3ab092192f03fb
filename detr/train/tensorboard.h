// The records of a TensorBoard event file. Times are in seconds since 1970.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace detr {

using Scalars = std::vector<std::pair<std::string, float>>;

std::string first_event(double time);
std::string scalars_event(double time, int64_t step, const Scalars& scalars);

}  // namespace detr
