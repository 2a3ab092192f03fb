#include "tables/layout/lessons.h"

#include <numeric>
#include <set>

#include "tables/layout/features.h"

namespace detr {
namespace {

// The rest of a long table teaches little more.
constexpr int kMostPhrasesOfALesson = 260;

// Only the lines that some phrase has to itself are kept: no other can be told from the text.
void renumber_lines(PlacedTable& table, Axis axis) {
  std::set<std::pair<int, int>> by_end;
  for (const PlacedPhrase& placed : table.phrases)
    by_end.emplace(placed.slots.at(axis).end, -placed.slots.at(axis).first);
  std::vector<int> kept;
  for (const auto& [end, minus_first] : by_end) {
    if (kept.empty() || -minus_first > kept.back()) kept.push_back(end - 1);
  }
  const auto kept_before = [&](int line) {
    return static_cast<int>(std::ranges::lower_bound(kept, line) - kept.begin());
  };
  for (PlacedPhrase& placed : table.phrases) {
    Range& range = placed.slots.at(axis);
    range = {kept_before(range.first), kept_before(range.end)};
  }
}

// From the top of the page or of one of its tables, with a few lines above that.
void keep_a_part(std::vector<PagePhrase>& phrases, std::vector<PhraseLabel>& labels, Random& random) {
  const auto count = static_cast<int>(phrases.size());
  const int most = random.integer(kMostPhrasesOfALesson / 3, kMostPhrasesOfALesson);
  if (count <= most || random.chance(0.08)) return;
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  order = sorted_along(kDown, std::move(order), phrases);
  const int first = random.chance(0.6) ? 0 : std::min(random.integer(0, 2 * (count - most)), count - most);
  Interval band{phrases[order[first]].box.y, along(kDown, phrases[order[first + most - 1]].box).to};
  for (const int end : {first, first + most - 1}) {  // whole rows
    const PhraseLabel& cut = labels[order[end]];
    for (int i = 0; i < count && cut.table >= 0; ++i) {
      if (labels[i].table == cut.table && labels[i].slots[kDown].meets(cut.slots[kDown]))
        band = band.hull(along(kDown, phrases[i].box));
    }
  }
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    if (along(kDown, phrases[i].box).share_in(band) < 0.5) continue;
    phrases[kept] = phrases[i];
    labels[kept++] = labels[i];
  }
  phrases.resize(kept);
  labels.resize(kept);
}

// Some producers draw line by line, some column by column, and some in no order.
void vary_order(std::vector<PagePhrase>& phrases, std::span<const PhraseLabel> labels, Random& random) {
  const double choice = random.uniform(0, 1);
  if (choice < 0.62) return;
  std::vector<int> order(phrases.size());
  std::iota(order.begin(), order.end(), 0);
  order = sorted_along(kDown, std::move(order), phrases);
  for (auto first = order.begin(); first != order.end();) {
    const double limit = along(kDown, phrases[*first].box).centre() + (0.3 * phrases[*first].size);
    const auto end =
        std::find_if(first, order.end(), [&](int i) { return along(kDown, phrases[i].box).centre() > limit; });
    std::sort(first, end, [&](int a, int b) { return phrases[a].box.x < phrases[b].box.x; });
    first = end;
  }
  if (choice > 0.96) {
    random.shuffle(order);
  } else if (choice > 0.92) {
    std::ranges::stable_sort(order, {},
                             [&](int i) { return std::pair(labels[i].table, labels[i].slots[kAcross].first); });
  } else if (choice > 0.86) {  // as a spreadsheet does: wrapped and merged cells come last
    std::ranges::stable_partition(order, [&](int i) { return !labels[i].header; });
  }
  for (int rank = 0; rank < std::ssize(order); ++rank) phrases[order[rank]].rank = rank;
}

void vary_look(std::vector<PagePhrase>& phrases, Random& random) {
  const double stretch = std::exp(random.uniform(-0.2, 0.2));
  const double height = std::exp(random.uniform(-0.18, 0.18));
  const double shake = random.chance(0.3) ? random.uniform(0, 0.06) : 0;
  const double unknown_words = random.pick(std::array{0.1, 0.3, 1.0});
  for (PagePhrase& phrase : phrases) {
    const auto off = [&] { return shake * phrase.size * random.uniform(-1, 1); };
    const Box box = phrase.box;
    phrase.box = {(box.x * stretch) + off(), box.y + (box.h * (1 - height) / 2) + off(), box.w * stretch,
                  box.h * height};
    phrase.size *= static_cast<float>(height);
    const auto stretched = [&](float& length) { length *= static_cast<float>(stretch); };
    stretched(phrase.first_width);
    for (const int side : {0, 1}) {
      stretched(phrase.walls[kAcross].at(side).place);
      stretched(phrase.walls[kDown].at(side).from);
      stretched(phrase.walls[kDown].at(side).to);
    }
    for (int16_t& token : std::span(phrase.tokens).last(2)) {
      if (phrase.digits < 0.5 && random.chance(unknown_words))
        token = static_cast<int16_t>(random.integer(kTokenKinds / 2, kTokenKinds - 1));
    }
  }
}

float answer(bool yes, bool is_known = true) { return is_known ? static_cast<float>(yes) : -1; }

using PhrasePairs = std::vector<std::pair<int, int>>;

void add_pairs_along(Axis axis, const PlacedTable& table, std::span<const PagePhrase> phrases, Random& random,
                     PhrasePairs& pairs) {
  const std::vector<std::vector<int>> lines = members_of_lines(table, axis);
  std::vector<int> plain;
  for (const std::vector<int>& line : lines) plain.insert(plain.end(), line.begin(), line.end());
  plain = sorted_along(axis, std::move(plain), phrases);
  for (int i = 1; i < std::ssize(plain); ++i)
    pairs.emplace_back(plain[std::max(i - random.integer(1, 2), 0)], plain[i]);
  for (const PlacedPhrase& placed : table.phrases) {
    const Range own = placed.slots.at(axis);
    if (own.size() == 1 && !random.chance(placed.header ? 0.2 : 0.02)) continue;
    for (int line = 0; line < std::ssize(lines); ++line) {
      if (!own.meets({line - 2, line + 3}) && !random.chance(0.1)) continue;
      for (const int member : nearest_members(lines[line], placed.phrase, axis, phrases))
        pairs.emplace_back(placed.phrase, member);
    }
  }
}

// Those that reading a page would ask about.
PhrasePairs pairs_to_learn(const PageFeatures& page, std::span<const PhraseLabel> labels,
                           std::span<const PlacedTable> tables, Random& random) {
  PhrasePairs pairs;
  for (int i = 0; i < std::ssize(labels); ++i) {
    for (const int near : page.neighbours(i).near) {
      const bool is_plain = labels[i].table == labels[near].table && labels[i].slots != labels[near].slots &&
                            !labels[i].header && !labels[near].header;
      if (labels[i].table >= 0 && random.chance(is_plain ? 0.4 : 1)) pairs.emplace_back(i, near);
    }
  }
  for (const PlacedTable& table : tables) {
    for (const Axis axis : {kAcross, kDown}) add_pairs_along(axis, table, page.phrases(), random, pairs);
  }
  return pairs;
}

}  // namespace

void label_phrases(std::span<PhraseLabel> labels, std::span<const PagePhrase> phrases, std::span<const Cell> cells,
                   int table) {
  for (size_t i = 0; i < phrases.size(); ++i) {
    double most = 0.3;  // a box may be that of the ink alone
    for (const Cell& cell : cells) {
      if (const double share = share_in(phrases[i].box, cell.box); share > most)
        std::tie(most, labels[i]) = std::pair(share, PhraseLabel{table, {cell.columns, cell.rows}, cell.column_header});
    }
  }
}

std::vector<PlacedTable> placed_tables(std::span<const PhraseLabel> labels) {
  std::vector<PlacedTable> tables;
  for (int i = 0; i < std::ssize(labels); ++i) {
    if (labels[i].table < 0) continue;
    tables.resize(std::max<size_t>(tables.size(), labels[i].table + 1));
    tables[labels[i].table].phrases.push_back({i, labels[i].slots, labels[i].header});
  }
  std::erase_if(tables, [](const PlacedTable& table) { return table.phrases.empty(); });
  for (PlacedTable& table : tables) {
    for (const Axis axis : {kAcross, kDown}) renumber_lines(table, axis);
  }
  return tables;
}

void add_to_lesson(GraphLesson& lesson, std::vector<PagePhrase> phrases, std::vector<PhraseLabel> labels,
                   Random& random) {
  keep_a_part(phrases, labels, random);
  vary_order(phrases, labels, random);
  vary_look(phrases, random);
  const std::vector<PlacedTable> tables = placed_tables(labels);
  for (const PlacedTable& table : tables) {
    for (const PlacedPhrase& placed : table.phrases) labels[placed.phrase].slots = placed.slots;
  }
  const PageFeatures page(phrases);
  const int64_t offset = lesson.graph.size();
  page.add_graph(lesson.graph);
  for (const auto& [table, slots, header, is_sure] : labels) {
    lesson.node_answers.insert(lesson.node_answers.end(),
                               {answer(slots[kAcross].size() > 1, table >= 0 && is_sure[kAcross]),
                                answer(slots[kDown].size() > 1, table >= 0 && is_sure[kDown]), answer(table >= 0),
                                answer(header, table >= 0)});
  }
  for (auto [first, second] : pairs_to_learn(page, labels, tables, random)) {
    if (first == second) continue;
    if (random.chance(0.5)) std::swap(first, second);
    page.add_pair(lesson.pairs, first, second, offset);
    const PhraseLabel& one = labels[first];
    const PhraseLabel& another = labels[second];
    for (const Axis axis : {kAcross, kDown}) {
      const bool meet = one.slots.at(axis).meets(another.slots.at(axis));
      const bool is_sure = !meet || one.slots == another.slots || (one.is_sure.at(axis) && another.is_sure.at(axis));
      lesson.pair_answers.push_back(answer(meet, one.table == another.table && is_sure));
    }
    lesson.pair_answers.push_back(answer(one.table == another.table));
  }
}

}  // namespace detr
