#include "tables/layout/grouping.h"

#include <numeric>
#include <queue>

namespace detr {
namespace {

using Members = std::vector<int>;

// No one answer may outweigh several others.
constexpr double kSurestLogit = 4;

double capped(double logit) { return std::clamp(logit, -kSurestLogit, kSurestLogit); }

// Joins the two groups with the most support between them, for as long as there is any.
std::vector<Members> joined_greedily(const Answers& answers, const std::vector<char>& inside) {
  std::vector<Members> groups(inside.size());
  std::vector<std::map<int, double>> support(inside.size());
  std::priority_queue<std::tuple<double, int, int>> best;
  for (int i = 0; i < std::ssize(inside); ++i) {
    if (inside[i] == 0) continue;
    groups[i] = {i};
    for (const auto& [another, logits] : answers.with(i)) {
      support[i][another] = logits[kShareATable];
      if (i < another) best.emplace(logits[kShareATable], i, another);
    }
  }
  while (!best.empty() && std::get<0>(best.top()) > 0) {
    auto [sum, kept, gone] = best.top();
    best.pop();
    if (!support[kept].contains(gone) || support[kept][gone] != sum) continue;
    if (support[kept].size() < support[gone].size()) std::swap(kept, gone);
    std::ranges::copy(std::exchange(groups[gone], {}), std::back_inserter(groups[kept]));
    for (const auto& [another, more] : std::exchange(support[gone], {})) {
      support[another].erase(gone);
      if (another != kept) best.emplace(support[another][kept] = support[kept][another] += more, kept, another);
    }
  }
  std::erase_if(groups, [](const Members& group) { return group.size() < 3; });
  std::ranges::stable_sort(groups, std::greater(), &Members::size);
  return groups;
}

Box hull_of_members(const Members& members, std::span<const PagePhrase> phrases) {
  Box box = phrases[members[0]].box;
  for (const int member : members) box = hull_of(box, phrases[member].box);
  return box;
}

struct GainfulRun {
  double gain = 0;
  ptrdiff_t first = 0, end = 0;
};

// Of sorted phrases, the whole lines whose gains, times `sign`, have the greatest sum.
GainfulRun best_run(const Members& members, Axis axis, double sign, std::span<const double> gains,
                    std::span<const PagePhrase> phrases) {
  const auto is_gap_before = [&](size_t i) {
    return i == members.size() ||
           along(axis, phrases[members[i]].box).centre() > along(axis, phrases[members[i - 1]].box).to;
  };
  GainfulRun best;
  double sum = 0;
  std::pair<double, ptrdiff_t> lowest{0, 0};
  for (ptrdiff_t end = 1; end <= std::ssize(members); ++end) {
    sum += sign * gains[members[end - 1]];
    if (!is_gap_before(end)) continue;
    if (sum - lowest.first > best.gain) best = {sum - lowest.first, lowest.second, end};
    lowest = std::min(lowest, {sum, end});
  }
  return best;
}

// All that lies in the group's box, less the outer lines that would rather be no table's. Such lines within it part it,
// and then this is the largest part. `gains` are by phrase.
Members filled_and_trimmed(const Members& group, const std::vector<char>& taken, std::span<const double> gains,
                           std::span<const PagePhrase> phrases) {
  const Box box = hull_of_members(group, phrases);
  Members members;
  for (int i = 0; i < std::ssize(phrases); ++i) {
    if (taken[i] == 0 && share_in(phrases[i].box, box) > 0.5) members.push_back(i);
  }
  const auto keep = [&](ptrdiff_t first, ptrdiff_t end) {
    members = Members(members.begin() + first, members.begin() + end);
  };
  for (size_t before = 0; std::exchange(before, members.size()) != members.size();) {
    for (const Axis axis : {kDown, kAcross}) {
      members = sorted_along(axis, std::move(members), phrases);
      const GainfulRun wanted = best_run(members, axis, 1, gains, phrases);
      keep(wanted.first, wanted.end);
      const GainfulRun text = best_run(members, axis, -1, gains, phrases);
      if (text.gain < kSurestLogit) continue;
      text.first > std::ssize(members) - text.end ? keep(0, text.first) : keep(text.end, std::ssize(members));
    }
  }
  return members;
}

// Of the phrase inside that is least likely to be, and of the one just outside that is most.
void doubt_its_edge(PlacedTable& table, const Members& members, const Answers& answers) {
  Doubt inner{Doubted::kEdge, kDown, members[0], 0};
  Doubt outer = inner;
  for (const int member : members) {
    if (const double chance = chance_of(-answers.of(member, kIsInTable)); chance > inner.chance)
      inner = {Doubted::kEdge, kDown, member, chance};
    for (const int near : answers.page().neighbours(member).near) {
      const auto known = answers.with(member).find(near);
      const double together = known == answers.with(member).end() ? 1 : chance_of(known->second[kShareATable]);
      const bool is_member = std::ranges::binary_search(members, near);
      const double chance = is_member ? (1 - together) / 2 : together * chance_of(answers.of(near, kIsInTable));
      if (chance > outer.chance) outer = {Doubted::kEdge, kDown, member, chance};
    }
  }
  table.doubts.push_back(inner.chance > outer.chance ? inner : outer);
}

PlacedTable table_of_members(const Members& members) {
  PlacedTable table;
  for (const int member : members) table.phrases.push_back({member});
  return table;
}

}  // namespace

std::vector<PlacedTable> group_into_tables(Answers& answers, double threshold) {
  const std::span<const PagePhrase> phrases = answers.page().phrases();
  const auto count = static_cast<int>(phrases.size());
  std::vector<char> inside(count);
  for (int i = 0; i < count; ++i) inside[i] = chance_of(answers.of(i, kIsInTable)) >= threshold ? 1 : 0;
  std::vector<Answers::Pair> pairs;
  for (int i = 0; i < count; ++i) {
    for (const int near : answers.page().neighbours(i).near) {
      if (inside[i] != 0 && inside[near] != 0) pairs.emplace_back(i, near);
    }
  }
  answers.ask(pairs);
  if (threshold <= 0) {
    Members all(count);
    std::iota(all.begin(), all.end(), 0);
    return {table_of_members(all)};
  }
  std::vector<double> gains(count);
  for (int i = 0; i < count; ++i) gains[i] = capped(answers.of(i, kIsInTable) - std::log(threshold / (1 - threshold)));
  std::vector<char> taken(count);
  std::vector<PlacedTable> tables;
  for (Members& group : joined_greedily(answers, inside)) {
    while (true) {
      std::erase_if(group, [&](int member) { return taken[member] != 0; });
      Members members = group.empty() ? group : filled_and_trimmed(group, taken, gains, phrases);
      if (members.size() < 3) break;
      std::ranges::sort(members);
      for (const int member : members) taken[member] = 1;
      doubt_its_edge(tables.emplace_back(table_of_members(members)), members, answers);
    }
  }
  return tables;
}

}  // namespace detr
