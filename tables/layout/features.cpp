#include "tables/layout/features.h"

namespace detr {
namespace {

// From -1 to 1, and half way at `scale`.
double squashed(double value, double scale) { return value / (std::abs(value) + scale); }

// 1 for no difference, and half at `scale`.
double nearness(double difference, double scale) { return scale / (std::abs(difference) + scale); }

double contrast(double one, double another) { return (one - another) / std::max(one + another, 1e-3); }

double flag(bool value) { return value ? 1 : 0; }

double median_of(std::span<const PagePhrase> phrases, float PagePhrase::* member) {
  std::vector<float> values;
  for (const PagePhrase& phrase : phrases) values.push_back(phrase.*member);
  std::ranges::nth_element(values, values.begin() + (std::ssize(values) / 2));
  return values[values.size() / 2];
}

// Whether the wall on that side of `own` lies before the place.
bool is_walled_off(const PagePhrase& own, Axis axis, double place) {
  const bool after = place > along(axis, own.box).centre();
  const Wall& wall = own.walls.at(axis).at(after ? 1 : 0);
  return wall.strength > 0 && (after ? wall.place < place : wall.place > place);
}

// 1 if the wall runs past the place, -1 if it ends before, and 0 if there is none.
double runs_past(const Wall& wall, double place) {
  return wall.strength > 0 ? (2 * flag(wall.from <= place && place <= wall.to)) - 1 : 0;
}

}  // namespace

// What is not written stays 0.
class PageFeatures::Row {
 public:
  Row(std::vector<float>& all, size_t width) {
    all.resize(all.size() + width);
    left_ = std::span(all).last(width);
  }

  void add(std::initializer_list<double> values, bool are_known = true) {
    if (values.size() > left_.size()) throw std::logic_error("there are more features than a model takes");
    if (are_known)
      std::ranges::transform(values, left_.begin(), [](double value) { return static_cast<float>(value); });
    left_ = left_.subspan(values.size());
  }

 private:
  std::span<float> left_;
};

PageFeatures::PageFeatures(std::span<const PagePhrase> phrases)
    : phrases_(phrases), neighbours_(neighbours_of(phrases)) {
  if (phrases.empty()) return;
  text_ = phrases[0].box;
  for (const PagePhrase& phrase : phrases) text_ = hull_of(text_, phrase.box);
  size_ = median_of(phrases, &PagePhrase::size);
  ink_ = median_of(phrases, &PagePhrase::ink);
  stroke_ = median_of(phrases, &PagePhrase::stroke);
}

double PageFeatures::gap(int phrase, Axis axis, int side) const {
  constexpr double kNothing = 1e5;
  const int next = neighbours_[phrase].next.at(axis).at(side);
  if (next < 0) return kNothing;
  const Interval own = along(axis, phrases_[phrase].box);
  const Interval its = along(axis, phrases_[next].box);
  return side == 0 ? own.from - its.to : its.from - own.to;
}

// 16 numbers.
void PageFeatures::describe_side(int phrase, Axis axis, int side, Row& row) const {
  const PagePhrase& own = phrases_[phrase];
  const double size = own.size;
  const Interval extent = along(axis, own.box);
  const Interval across = along(other(axis), own.box);
  const Wall& wall = own.walls.at(axis).at(side);
  const double room = side == 0 ? extent.from - wall.place : wall.place - extent.to;
  row.add({wall.strength, wall.step, wall.solidity, 1 - squashed(room, 0.7 * size), 1 - squashed(room, 6 * size),
           squashed(across.from - wall.from, 2 * size), squashed(wall.to - across.to, 2 * size),
           nearness(((wall.from + wall.to) / 2) - across.centre(), 0.3 * size)},
          wall.strength > 0);
  const int next = neighbours_[phrase].next.at(axis).at(side);
  const PagePhrase& its = phrases_[std::max(next, 0)];
  const Interval theirs = along(other(axis), its.box);
  const double between = gap(phrase, axis, side);
  row.add({1 - squashed(between, 0.5 * size), 1 - squashed(between, 4 * size),
           nearness(theirs.from - across.from, 0.1 * size), nearness(theirs.to - across.to, 0.1 * size),
           nearness(theirs.centre() - across.centre(), 0.1 * size), squashed(theirs.from - across.from, size),
           flag(is_walled_off(own, axis, along(axis, its.box).centre())), flag(its.rank - own.rank == (2 * side) - 1)},
          next >= 0);
}

void PageFeatures::describe_node(int phrase, Row& row) const {
  const PagePhrase& own = phrases_[phrase];
  const Box& box = own.box;
  const double size = own.size;
  row.add({4 * contrast(size, size_), squashed(box.w, 3 * size), squashed(box.w, 15 * size), flag(box.h > 1.2 * size),
           squashed(own.letters, 8), squashed(own.end_word - own.first_word - 1, 3),
           squashed(box.w / own.letters, 0.5 * size), squashed(own.first_width, 3 * size), own.digits, own.capitals,
           own.small_letters, own.has_leader, 3 * own.ink, 3 * contrast(own.ink, ink_),
           5 * contrast(own.stroke, stroke_), own.ground, own.tint, box.w / std::max(text_.w, 1.0)});
  for (const Axis axis : {kAcross, kDown}) {
    const Interval extent = along(axis, box);
    const Interval text = along(axis, text_);
    const auto& [before, after] = own.walls.at(axis);
    const double off_centre = extent.centre() - ((before.place + after.place) / 2);
    row.add({nearness(extent.from - text.from, 2 * size), nearness(text.to - extent.to, 2 * size),
             nearness(extent.centre() - text.centre(), size),
             squashed(gap(phrase, axis, 1) - gap(phrase, axis, 0), 0.2 * size)});
    row.add({nearness(off_centre, 0.2 * size), squashed(off_centre, size),
             extent.length() / std::max<double>(after.place - before.place, extent.length() + 1)},
            before.strength > 0 && after.strength > 0);
    for (const int side : {0, 1}) describe_side(phrase, axis, side, row);
  }
}

// 23 numbers.
void PageFeatures::describe_pair(int first, int second, Axis axis, Row& row) const {
  const PagePhrase& one = phrases_[first];
  const PagePhrase& another = phrases_[second];
  const double size = (one.size + another.size) / 2;
  const Interval own = along(axis, one.box);
  const Interval its = along(axis, another.box);
  const double between = std::max(its.from - own.to, own.from - its.to);
  const double shift = its.centre() - own.centre();
  const int side = shift > 0 ? 1 : 0;
  row.add({squashed(between, 0.5 * size), squashed(between, 5 * size), squashed(shift, 0.5 * size),
           squashed(shift, 5 * size), squashed(its.from - own.from, size), squashed(its.to - own.to, size),
           nearness(its.from - own.from, 0.1 * size), nearness(its.to - own.to, 0.1 * size),
           nearness(shift, 0.1 * size), own.share_in(its), its.share_in(own),
           flag(is_walled_off(one, axis, its.centre())), flag(is_walled_off(another, axis, own.centre()))});
  row.add({squashed(between - gap(first, axis, 1 - side), 0.2 * size),
           squashed(between - gap(second, axis, side), 0.2 * size),
           flag(neighbours_[first].next.at(axis).at(side) == second),
           flag(neighbours_[second].next.at(axis).at(1 - side) == first)},
          between > -0.5 * size);
  for (const int wall : {0, 1}) {
    const Wall& ours = one.walls.at(axis).at(wall);
    const Wall& theirs = another.walls.at(axis).at(wall);
    row.add({(2 * nearness(ours.place - theirs.place, 0.3 * size)) - 1}, ours.strength > 0 && theirs.strength > 0);
    row.add({runs_past(one.walls.at(other(axis)).at(wall), its.centre()),
             runs_past(another.walls.at(other(axis)).at(wall), own.centre())});
  }
}

void PageFeatures::add_pair(NodePairs& pairs, int first, int second, int64_t offset) const {
  pairs.first.push_back(offset + first);
  pairs.second.push_back(offset + second);
  Row row(pairs.features, kPairFeatures);
  const PagePhrase& one = phrases_[first];
  const PagePhrase& another = phrases_[second];
  const int later = another.rank - one.rank;
  row.add({flag(first == second), flag(later == 1), flag(later == -1), squashed(later, 3), squashed(later, 30),
           4 * contrast(one.size, another.size), 5 * contrast(one.stroke, another.stroke),
           2 * (std::abs(one.ground - another.ground) + std::abs(one.tint - another.tint)),
           flag(one.tokens[2] == another.tokens[2] && one.tokens[3] == another.tokens[3]),
           flag(one.tokens.back() == another.tokens.back() && one.letters == another.letters)});
  for (const Axis axis : {kAcross, kDown}) describe_pair(first, second, axis, row);
}

void PageFeatures::add_graph(PageGraph& graph) const {
  const int64_t offset = graph.size();
  for (int i = 0; i < std::ssize(phrases_); ++i) {
    Row row(graph.features, kNodeFeatures);
    describe_node(i, row);
    graph.tokens.insert(graph.tokens.end(), phrases_[i].tokens.begin(), phrases_[i].tokens.end());
    add_pair(graph.edges, i, i, offset);
    for (const int near : neighbours_[i].near) add_pair(graph.edges, i, near, offset);
    for (const int far : neighbours_[i].far) add_pair(graph.edges, i, far, offset);
  }
}

}  // namespace detr
