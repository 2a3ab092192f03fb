// What a layout model says of one page. It is asked about each pair of phrases once.
#pragma once

#include <map>

#include "tables/layout/features.h"

namespace detr {

inline double chance_of(double logit) { return 1 / (1 + std::exp(-logit)); }

class Answers {
 public:
  using Pair = std::pair<int, int>;
  using Logits = std::array<float, kPairQuestions>;

  Answers(const LayoutModel& model, std::span<const PagePhrase> phrases) : features_(phrases), known_(phrases.size()) {
    PageGraph graph;
    features_.add_graph(graph);
    reading_ = model.read(graph);
  }

  [[nodiscard]] const PageFeatures& page() const { return features_; }
  [[nodiscard]] double of(int phrase, int question) const {
    return reading_.logits[(phrase * kNodeQuestions) + question];
  }

  // The phrases that it has been asked about together with this one.
  [[nodiscard]] const std::map<int, Logits>& with(int phrase) const { return known_[phrase]; }

  void ask(std::span<const Pair> pairs) {
    NodePairs asked;
    for (const auto& [first, second] : pairs) {
      if (first != second && known_[first].try_emplace(second).second && known_[second].try_emplace(first).second)
        features_.add_pair(asked, first, second);
    }
    if (asked.size() == 0) return;
    const std::vector<float> logits = reading_.ask(asked);
    for (int64_t i = 0; i < asked.size(); ++i) {
      Logits& own = known_[asked.first[i]][static_cast<int>(asked.second[i])];
      std::copy_n(logits.begin() + (i * kPairQuestions), kPairQuestions, own.begin());
      known_[asked.second[i]][static_cast<int>(asked.first[i])] = own;
    }
  }

 private:
  PageFeatures features_;
  GraphReading reading_;
  std::vector<std::map<int, Logits>> known_;
};

}  // namespace detr
