#include "tables/layout/decode.h"

#include <numeric>

#include "tables/layout/grouping.h"

namespace detr {
namespace {

using PhraseLines = std::vector<std::vector<int>>;

struct MeanLogit {
  double sum = 0, count = 0;

  [[nodiscard]] double chance() const { return count > 0 ? chance_of(sum / count) : 0.5; }
};

// Phrases in the order of their centres, and what the model says of those that it was asked about together.
struct Sequence {
  std::vector<int> phrases;
  std::vector<std::vector<std::pair<int, double>>> earlier;  // by place: an earlier place, and the logit of one line
};

Sequence sequence_of(std::vector<int> members, Axis axis, Answers& answers) {
  const auto count = static_cast<int>(members.size());
  Sequence sequence{sorted_along(axis, std::move(members), answers.page().phrases())};
  const std::vector<int>& sorted = sequence.phrases;
  std::vector<Answers::Pair> pairs;
  std::vector<int> place_of(answers.page().phrases().size(), count);
  for (int i = 0; i < count; ++i) {
    place_of[sorted[i]] = i;
    for (int before = std::max(i - 2, 0); before < i; ++before) pairs.emplace_back(sorted[before], sorted[i]);
  }
  answers.ask(pairs);
  sequence.earlier.resize(count);
  for (int i = 0; i < count; ++i) {
    for (const auto& [another, logits] : answers.with(sorted[i])) {
      if (place_of[another] < i) sequence.earlier[i].emplace_back(place_of[another], logits.at(axis));
    }
  }
  return sequence;
}

// For each place, where its line begins. Those are the lines with the most support between the phrases of each.
std::vector<int> best_cuts(const Sequence& sequence) {
  const auto count = static_cast<int>(sequence.phrases.size());
  std::vector<double> best(count + 1);
  std::vector<int> start(count + 1);
  std::vector<double> onwards(count);  // of each phrase with the later ones so far
  for (int end = 1; end <= count; ++end) {
    for (const auto& [before, logit] : sequence.earlier[end - 1]) onwards[before] += logit;
    best[end] = -HUGE_VAL;
    double within = 0;
    for (int first = end - 1; first >= 0; --first) {
      within += onwards[first];
      if (best[first] + within > best[end]) std::tie(best[end], start[end]) = std::pair(best[first] + within, first);
    }
  }
  std::vector<int> first_of(count);
  for (int end = count; end > 0; end = start[end])
    std::fill(first_of.begin() + start[end], first_of.begin() + end, start[end]);
  return first_of;
}

// What speaks for joining across each place: within its line, or from the line before.
std::vector<MeanLogit> support_across(const Sequence& sequence, const std::vector<int>& first_of) {
  std::vector<MeanLogit> across(first_of.size());
  for (int i = 0; i < std::ssize(first_of); ++i) {
    for (const auto& [before, logit] : sequence.earlier[i]) {
      if (before < first_of[i] && first_of[before] != first_of[first_of[i] - 1]) continue;
      const Range places = before < first_of[i] ? Range{first_of[i], first_of[i] + 1} : Range{before + 1, i + 1};
      for (int place = places.first; place < places.end; ++place)
        across[place] = {across[place].sum + logit, across[place].count + 1};
    }
  }
  return across;
}

PhraseLines cut_into_lines(const std::vector<int>& members, Axis axis, Answers& answers, std::vector<Doubt>& doubts) {
  const Sequence sequence = sequence_of(members, axis, answers);
  const std::vector<int> first_of = best_cuts(sequence);
  const std::vector<MeanLogit> across = support_across(sequence, first_of);
  PhraseLines lines;
  for (int i = 0; i < std::ssize(first_of); ++i) {
    const int phrase = sequence.phrases[i];
    if (first_of[i] == i) {
      if (i > 0) doubts.push_back({Doubted::kLinesAreTwo, axis, phrase, across[i].chance()});
      doubts.push_back({Doubted::kLineIsOne, axis, phrase, 0});
      lines.emplace_back();
    } else {
      doubts.back().chance = std::max(doubts.back().chance, 1 - across[i].chance());
    }
    lines.back().push_back(phrase);
  }
  return lines;
}

// The run of lines with the most support, which is empty if none has any.
Range span_of(int phrase, const PhraseLines& lines, Axis axis, const Answers& answers, std::vector<Doubt>& doubts) {
  std::vector<double> support;
  for (const std::vector<int>& line : lines) {
    const std::vector<int> asked = nearest_members(line, phrase, axis, answers.page().phrases());
    double& mean = support.emplace_back();
    for (const int member : asked) mean += answers.with(phrase).at(member).at(axis) / static_cast<double>(asked.size());
  }
  Range best;
  double most = 0;
  double sum = 0;
  for (int first = 0, end = 1; end <= std::ssize(support); ++end) {
    if (sum <= 0) std::tie(sum, first) = std::pair(0.0, end - 1);
    sum += support[end - 1];
    if (sum > most) std::tie(most, best) = std::pair(sum, Range{first, end});
  }
  double least = answers.of(phrase, axis);
  for (int line = std::max(best.first - 1, 0); line < std::min<int64_t>(best.end + 1, std::ssize(support)); ++line)
    least = std::min(least, std::abs(support[line]));
  doubts.push_back({Doubted::kSpan, axis, phrase, chance_of(-least)});
  return best;
}

void ask_of_spans(std::span<const int> spanning, const PhraseLines& lines, Axis axis, Answers& answers) {
  std::vector<Answers::Pair> pairs;
  for (const int phrase : spanning) {
    for (const std::vector<int>& line : lines) {
      for (const int member : nearest_members(line, phrase, axis, answers.page().phrases()))
        pairs.emplace_back(phrase, member);
    }
  }
  answers.ask(pairs);
}

void place_along(Axis axis, PlacedTable& table, Answers& answers) {
  const std::span<const PagePhrase> phrases = answers.page().phrases();
  std::vector<int> plain;
  std::vector<int> spanning;
  for (const PlacedPhrase& placed : table.phrases)
    (answers.of(placed.phrase, axis) > 0 ? spanning : plain).push_back(placed.phrase);
  std::vector<Range> ranges(phrases.size());
  std::vector<Doubt> doubts;
  // A phrase that turns out to span nothing takes its part in making the lines.
  for (size_t known = phrases.size() + 1; std::exchange(known, plain.size()) != plain.size();) {
    doubts.clear();
    const PhraseLines lines = cut_into_lines(plain, axis, answers, doubts);
    for (int line = 0; line < std::ssize(lines); ++line) {
      for (const int member : lines[line]) ranges[member] = {line, line + 1};
    }
    ask_of_spans(spanning, lines, axis, answers);
    for (const int phrase : std::exchange(spanning, {})) {
      ranges[phrase] = span_of(phrase, lines, axis, answers, doubts);
      (ranges[phrase].size() > 1 ? spanning : plain).push_back(phrase);
    }
  }
  for (const int phrase : plain) {
    if (const double chance = chance_of(answers.of(phrase, axis)); chance > 0.02)
      doubts.push_back({Doubted::kSpan, axis, phrase, std::min(chance, 0.5)});
  }
  for (PlacedPhrase& placed : table.phrases) placed.slots.at(axis) = ranges[placed.phrase];
  std::ranges::copy(doubts, std::back_inserter(table.doubts));
}

// Two phrases whose slots overlap are one cell, unless the model parts them. Then the larger gives way.
void settle_overlaps(PlacedTable& table, Answers& answers) {
  const auto overlap = [](const PlacedPhrase& a, const PlacedPhrase& b) {
    return a.slots != b.slots && a.slots[kAcross].meets(b.slots[kAcross]) && a.slots[kDown].meets(b.slots[kDown]);
  };
  std::vector<std::pair<PlacedPhrase*, PlacedPhrase*>> rivals;
  std::vector<Answers::Pair> pairs;
  for (PlacedPhrase& span : table.phrases) {
    if (span.slots[kAcross].size() * span.slots[kDown].size() == 1) continue;
    for (PlacedPhrase& another : table.phrases) {
      if (!overlap(span, another)) continue;
      rivals.emplace_back(&span, &another);
      pairs.emplace_back(span.phrase, another.phrase);
    }
  }
  answers.ask(pairs);
  for (const auto& [span, another] : rivals) {
    const Answers::Logits& logits = answers.with(span->phrase).at(another->phrase);
    const Axis axis = logits[kShareAColumn] < logits[kShareARow] ? kAcross : kDown;
    if (logits.at(axis) > 0 || !overlap(*span, *another)) continue;
    const auto centre = [&](const PlacedPhrase* placed) {
      return along(axis, answers.page().phrases()[placed->phrase].box).centre();
    };
    const Range own = span->slots.at(axis);
    const Range taken = another->slots.at(axis);
    const Range rest = centre(span) < centre(another) ? Range{own.first, taken.first} : Range{taken.end, own.end};
    if (rest.size() > 0) span->slots.at(axis) = rest;
  }
}

}  // namespace

std::vector<PlacedTable> read_layout(const LayoutModel& model, std::span<const PagePhrase> phrases, double threshold) {
  if (phrases.empty()) return {};
  Answers answers(model, phrases);
  std::vector<PlacedTable> tables = group_into_tables(answers, threshold);
  for (PlacedTable& table : tables) {
    for (const Axis axis : {kAcross, kDown}) place_along(axis, table, answers);
    settle_overlaps(table, answers);
    for (PlacedPhrase& placed : table.phrases) placed.header = answers.of(placed.phrase, kIsHeader) > 0;
    std::ranges::stable_sort(table.doubts, std::greater(), &Doubt::chance);
    // Doubts mostly have one cause, so each further one counts for less.
    for (int i = 0; i < std::ssize(table.doubts); ++i) table.score *= 1 - (table.doubts[i].chance / (1 + (i / 2.0)));
  }
  return tables;
}

}  // namespace detr
