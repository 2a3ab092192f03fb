#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <utility>

namespace detr {

// Seeded random numbers. The standard fixes its engines but not its distributions, hence these.
class Random {
 public:
  // Each list of keys, such as {seed, epoch}, gives a stream of its own.
  Random(std::initializer_list<uint64_t> keys) {
    for (const uint64_t key : keys) engine_.seed(engine_() ^ key);
  }

  double uniform(double low, double high) {
    return low + ((high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53);
  }

  // Both ends included.
  int integer(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

  bool chance(double probability) { return uniform(0, 1) < probability; }

  template <typename Range>
  const auto& pick(const Range& choices) {
    return *(std::begin(choices) + (engine_() % std::size(choices)));
  }

  template <typename Range>
  void shuffle(Range& items) {
    for (size_t i = std::size(items); i > 1; --i) std::swap(items[i - 1], items[engine_() % i]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace detr
