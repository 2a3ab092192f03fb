// Seeded damage to a good file, for the sanitizers to watch a reader on.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/messages.h"
#include "base/random.h"
#include "base/text.h"

namespace detr::test {

inline std::string damaged(std::string bytes, Random& random) {
  const int last = static_cast<int>(bytes.size()) - 1;
  const int place = random.integer(0, last);
  if (random.chance(0.1)) return bytes.substr(0, place);
  if (random.chance(0.2))
    return bytes.insert(place, random.pick(std::array{"e308", "-", "99999999999", "[", "<", "\n", "\r", "\"", "\\"}));
  bytes[place] = random.chance(0.5) ? random.pick(bytes) : static_cast<char>(random.integer(0, 255));
  return bytes;
}

// `read` takes each damaged copy, and must both accept and refuse some. DETR_FUZZ_ROUNDS asks for more, and heavier.
template <typename Read>
void fuzz(const std::string& good, const Read& read) {
  constexpr int kUsualRounds = 500;
  const char* asked = std::getenv("DETR_FUZZ_ROUNDS");
  const auto rounds = static_cast<int>(parse_number(asked != nullptr ? asked : "").value_or(kUsualRounds));
  read(good);
  Random random{0};
  std::array<int, 2> outcomes{};
  for (int round = 0; round < rounds; ++round) {
    std::string bytes = damaged(good, random);
    while (round >= kUsualRounds && !bytes.empty() && random.chance(0.6)) bytes = damaged(bytes, random);
    try {
      read(bytes);
      ++outcomes[0];
    } catch (const InputError&) {
      ++outcomes[1];
    }
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(10)));
}

}  // namespace detr::test
