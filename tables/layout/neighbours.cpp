#include "tables/layout/neighbours.h"

#include <numeric>

namespace detr {
namespace {

constexpr std::array<size_t, 2> kMostInSight = {2, 3};
constexpr std::array kLongestHop = {4, 8};

using Extents = std::array<Interval, 2>;
using ByDistance = std::vector<std::pair<double, int>>;

bool face(Interval one, Interval another) {
  return one.overlap(another) > 0.2 * std::min(one.length(), another.length());
}

double gap_of(Interval one, Interval another) { return std::max(another.from - one.to, one.from - another.to); }

// The nearest, then the nearest that it does not hide, and so on.
void add_those_in_sight(ByDistance& facing, Axis axis, std::span<const Extents> extents, std::vector<int>& near) {
  for (size_t count = 0; count < kMostInSight.at(axis) && !facing.empty(); ++count) {
    const int nearest = near.emplace_back(std::ranges::min(facing).second);
    std::erase_if(facing, [&](const auto& one) {
      return one.second == nearest || extents[one.second][other(axis)].overlap(extents[nearest][other(axis)]) > 0;
    });
  }
}

Neighbours look_round(int own, std::span<const Extents> extents, std::array<ByDistance, 4>& facing) {
  std::array<std::pair<double, int>, 4> corners;
  corners.fill({HUGE_VAL, -1});
  const auto& [across, down] = extents[own];
  for (int i = 0; i < std::ssize(extents); ++i) {
    const auto& [its_across, its_down] = extents[i];
    if (i == own) continue;
    const int right = its_across.centre() > across.centre() ? 1 : 0;
    const int below = its_down.centre() > down.centre() ? 1 : 0;
    const double gap_across = gap_of(across, its_across);
    const double gap_down = gap_of(down, its_down);
    if (gap_across > gap_down && face(down, its_down)) {
      facing.at(right).emplace_back(gap_across + (0.1 * std::abs(its_down.centre() - down.centre())), i);
    } else if (face(across, its_across)) {
      facing.at(2 + below).emplace_back(gap_down + (0.01 * std::abs(its_across.from - across.from)), i);
    } else {
      auto& corner = corners.at((2 * below) + right);
      corner = std::min(corner, {std::max(gap_across, 0.0) + (2 * std::max(gap_down, 0.0)), i});
    }
  }
  Neighbours found;
  for (const Axis axis : {kAcross, kDown}) {
    for (const int side : {0, 1}) {
      const size_t first = found.near.size();
      add_those_in_sight(facing.at((2 * axis) + side), axis, extents, found.near);
      facing.at((2 * axis) + side).clear();
      found.next.at(axis).at(side) = first < found.near.size() ? found.near[first] : -1;
    }
  }
  for (const auto& [distance, corner] : corners) {
    if (corner >= 0) found.near.push_back(corner);
  }
  return found;
}

void add_far(Neighbours& own, int phrase) {
  if (phrase >= 0 && std::ranges::count(own.near, phrase) == 0 && std::ranges::count(own.far, phrase) == 0)
    own.far.push_back(phrase);
}

void add_hops(std::vector<Neighbours>& all, int own, Axis axis, int side) {
  int reached = all[own].next.at(axis).at(side);
  for (int hops = 2; hops <= kLongestHop.at(axis) && reached >= 0; ++hops) {
    const int next = all[reached].next.at(axis).at(side);
    if (next < 0 || (hops & (hops - 1)) == 0) add_far(all[own], next < 0 ? reached : next);
    reached = next;
  }
}

}  // namespace

std::vector<Neighbours> neighbours_of(std::span<const PagePhrase> phrases) {
  std::vector<Extents> extents;
  for (const PagePhrase& phrase : phrases) extents.push_back({along(kAcross, phrase.box), along(kDown, phrase.box)});
  const auto count = static_cast<int>(phrases.size());
  std::vector<Neighbours> all;
  all.reserve(count);
  std::array<ByDistance, 4> facing;
  for (int i = 0; i < count; ++i) all.push_back(look_round(i, extents, facing));
  for (int i = 0; i < count; ++i) {
    for (const int way : {0, 1, 2, 3}) add_hops(all, i, way < 2 ? kAcross : kDown, way % 2);
  }
  std::vector<int> drawn(count);
  std::iota(drawn.begin(), drawn.end(), 0);
  std::ranges::stable_sort(drawn, {}, [&](int i) { return phrases[i].rank; });
  for (int i = 1; i < count; ++i) {
    add_far(all[drawn[i]], drawn[i - 1]);
    add_far(all[drawn[i - 1]], drawn[i]);
  }
  return all;
}

}  // namespace detr
