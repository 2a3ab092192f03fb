#include "tables/find/finder.h"

#include <opencv2/core.hpp>

#include "base/messages.h"
#include "data/images/image.h"
#include "data/images/paper.h"
#include "predict/card.h"
#include "tables/crop/frame.h"
#include "tables/find/ruled_grids.h"
#include "tables/geometry.h"

namespace detr {
namespace {

// Enough for a full grid with text in it.
constexpr double kFaintestTable = 0.05;

bool are_one(const Box& a, const Box& b) { return std::max(share_in(a, b), share_in(b, a)) > 0.5; }

// Rules show where a table ends better than a model does. `candidates` are best first.
std::vector<Region> grids_among(const std::vector<Region>& candidates, double threshold,
                                const std::vector<Box>& grids) {
  std::vector<Region> regions;
  for (const Box& grid : grids) {
    const auto best =
        std::ranges::find_if(candidates, [&](const Region& candidate) { return are_one(candidate.box, grid); });
    if (best == candidates.end() ||
        std::ranges::any_of(regions, [&](const Region& region) { return are_one(region.box, grid); }))
      continue;
    const bool holds_another =
        std::ranges::any_of(grids, [&](const Box& second) { return &second != &grid && are_one(second, best->box); });
    regions.push_back(
        {best->score >= threshold && !holds_another ? hull_of(grid, best->box) : grid, best->turn, best->score, grid});
  }
  return regions;
}

Box room_round(const Box& table, std::span<const Region> all, cv::Size page) {
  std::array room = {Interval{0, 1.0 * page.width}, Interval{0, 1.0 * page.height}};
  for (const Region& neighbour : all) {
    for (const Axis axis : {kAcross, kDown}) {
      const Interval own = along(axis, table);
      const Interval theirs = along(axis, neighbour.box);
      if (along(other(axis), neighbour.box).overlap(along(other(axis), table)) <= 0) continue;
      if (theirs.to < own.centre()) room[axis].from = std::max(room[axis].from, std::min(theirs.to, own.from));
      if (theirs.from > own.centre()) room[axis].to = std::min(room[axis].to, std::max(theirs.from, own.to));
    }
  }
  return box_of(room[kAcross], room[kDown]);
}

}  // namespace

TableFinder::TableFinder(Predictor model, double threshold, Corrections corrections)
    : model_(std::move(model)),
      threshold_(threshold > 0 ? threshold : model_.card().threshold),
      corrections_(corrections),
      kinds_(match_categories(model_.card().classes, {{{0, "table"}, {1, "table rotated"}}})) {
  if (std::ranges::all_of(kinds_, [](int kind) { return kind < 0; })) {
    throw InputError("--detector: expected a model with the class \"table\" or \"table rotated\".\nTry builtin-pages.");
  }
}

std::vector<Region> TableFinder::find(const cv::Mat& page, std::span<const Word> words) const {
  const Turn turn = turn_of(words);
  cv::Mat shown = turned_upright(page, turn);
  if (words.empty()) whiten_paper(shown = shown.clone());
  std::vector<Region> candidates;
  for (const auto& [found, score, category, image, fields] :
       model_.with_tiles(kNoTiles).detect(shown, std::min(threshold_, kFaintestTable))) {
    const Box box = turned_back(found, turn, page.size());
    if (kinds_[category] < 0 || share_in(box, box_of(cv::Rect({}, page.size()))) == 0) continue;
    candidates.push_back({box, turn == Turn::kUpright && kinds_[category] == 1 ? Turn::kReadsUp : turn, score});
  }
  std::vector<Region> regions;
  if (!candidates.empty() && corrections_.has(kFindRuledGrids))
    regions = grids_among(candidates, threshold_, find_ruled_grids(in_colour(page, Colour::kGrey, "the page"), words));
  for (const Region& candidate : candidates) {
    const auto repeats = [&](const Region& better) { return are_one(candidate.box, better.box); };
    if (candidate.score >= threshold_ && std::ranges::none_of(regions, repeats)) regions.push_back(candidate);
  }
  std::ranges::stable_sort(regions, {}, [&](const Region& region) {
    const Box box = upright(region.box, turn, {});
    return std::pair(box.y, box.x);
  });
  for (Region& region : regions)
    region.room = room_round(
        region.box, std::span(regions).first(corrections_.has(kAvoidNeighbours) ? regions.size() : 0), page.size());
  return regions;
}

}  // namespace detr
