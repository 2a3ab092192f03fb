#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "base/text.h"
#include "data/checks/checks.h"
#include "data/masks.h"

namespace detr {
namespace {

constexpr int kColumnClass = 1, kRowClass = 2;

// Neighbours may miss each other by this many pixels, or by this share of the thinner, as hand-drawn boxes do.
constexpr double kLoosePixels = 3, kLooseShare = 0.25;

const std::string& title_of(const Sample& sample) { return sample.path.empty() ? sample.name : sample.path; }

bool is_trained_on(const Sample& sample) { return sample.split != Split::kVal && sample.split != Split::kTest; }

size_t to_learn(const Sample& sample) {
  return is_trained_on(sample) ? std::ranges::count(sample.objects, false, &Object::crowd) : 0;
}

std::string describe(const Box& box) {
  return fmt::format("({:g}, {:g}) to ({:g}, {:g})", box.x, box.y, box.x + box.w, box.y + box.h);
}

void find_twice_labelled(const Dataset& dataset, const Sample& sample, std::vector<std::string>& faults) {
  using Key = std::tuple<int, double, double, double, double>;
  std::vector<std::pair<Key, const Object*>> keys;
  keys.reserve(sample.objects.size());
  for (const Object& object : sample.objects) {
    const auto& [x, y, w, h] = object.box;
    keys.push_back({{object.category, std::rint(x), std::rint(y), std::rint(w), std::rint(h)}, &object});
  }
  std::ranges::sort(keys);
  for (size_t i = 1; i < keys.size(); ++i) {
    if (keys[i].first != keys[i - 1].first) continue;
    const Object& object = *keys[i].second;
    faults.push_back(fmt::format("{}: the \"{}\" from {} is labelled twice.\nRemove the duplicate.", title_of(sample),
                                 excerpt(dataset.categories[object.category].name), describe(object.box)));
  }
}

// As a mask in shares of the image is, or one with x and y exchanged.
void find_stray_masks(const Dataset& dataset, const Sample& sample, std::vector<std::string>& faults) {
  constexpr double kSlack = 3;  // in pixels
  for (const Object& object : sample.objects) {
    const Mask* mask = find_mask(object.fields);
    if (mask == nullptr || mask->width == 0) continue;
    const Box& box = object.box;
    const Box own = mask_bounds(*mask);
    const double across = std::max(std::abs(own.x - box.x), std::abs(own.x + own.w - box.x - box.w));
    const double down = std::max(std::abs(own.y - box.y), std::abs(own.y + own.h - box.y - box.h));
    if (across <= kSlack + (box.w / 2) && down <= kSlack + (box.h / 2)) continue;
    faults.push_back(
        fmt::format("{}: the \"{}\" from {} has a mask {}.\nGive the mask in the pixels of the same image as the box.",
                    title_of(sample), excerpt(dataset.categories[object.category].name), describe(box),
                    own.w > 0 ? "from " + describe(own) : "with no pixel"));
  }
}

void find_gaps(const Sample& sample, int category, bool rows, std::vector<std::string>& faults) {
  std::vector<Box> lines;  // columns are turned into rows
  for (const Object& object : sample.objects) {
    const Box& box = object.box;
    if (object.category == category) lines.push_back(rows ? box : Box{box.y, box.x, box.h, box.w});
  }
  std::ranges::sort(lines, {}, &Box::y);
  for (size_t i = 1; i < lines.size(); ++i) {
    const Box& before = lines[i - 1];
    const Box& after = lines[i];
    const double gap = after.y - (before.y + before.h);
    const bool one_table = before.x < after.x + after.w && after.x < before.x + before.w;
    if (!one_table || std::abs(gap) <= std::max(kLoosePixels, kLooseShare * std::min(before.h, after.h))) continue;
    faults.push_back(
        fmt::format("{0}: {1}s {2} and {3} {4} {5:.1f} pixels, at {6} = {7:g}.\nMake each {1} end where "
                    "the next begins{8}.",
                    title_of(sample), rows ? "row" : "column", i, i + 1, gap > 0 ? "leave a gap of" : "overlap by",
                    std::abs(gap), rows ? 'y' : 'x', after.y, gap > 0 ? ", or label the missing one" : ""));
  }
}

std::vector<std::string> find_shared_files(const Dataset& dataset) {
  std::vector<std::string> faults;
  std::unordered_map<std::string_view, Split> seen;
  for (const Sample& sample : dataset.samples) {
    const auto [entry, added] = seen.try_emplace(sample.path, sample.split);
    if (added || sample.path.empty()) continue;
    faults.push_back(
        entry->second == sample.split
            ? fmt::format("{} is annotated twice, as a duplicate image.\nKeep one annotation.", sample.path)
            : fmt::format("{} is in two splits, {} and {}, which flatters the scores.\nRemove it from one.",
                          sample.path, split_name(entry->second), split_name(sample.split)));
  }
  return faults;
}

}  // namespace

std::vector<std::string> LabelFaults::lines(size_t most) const {
  std::vector<std::string> all;
  for (const std::vector<std::string>* kind : {&in_two_splits, &twice_labelled, &table_lines, &stray_masks}) {
    std::copy_n(kind->begin(), std::min(kind->size(), most), std::back_inserter(all));
    if (kind->size() > most) {
      all.push_back(fmt::format("{} more like that. `detr data check --all` lists them all.", kind->size() - most));
    }
  }
  return all;
}

LabelFaults check_labels(const Dataset& dataset) {
  LabelFaults faults{.in_two_splits = find_shared_files(dataset)};
  const int rows = find_category(dataset.categories, {0, std::string(kTableClasses[kRowClass])});
  const int columns = find_category(dataset.categories, {0, std::string(kTableClasses[kColumnClass])});
  for (const Sample& sample : dataset.samples) {
    find_twice_labelled(dataset, sample, faults.twice_labelled);
    find_stray_masks(dataset, sample, faults.stray_masks);
    find_gaps(sample, rows, /*rows=*/true, faults.table_lines);
    find_gaps(sample, columns, /*rows=*/false, faults.table_lines);
  }
  return faults;
}

std::string too_few_queries(const Dataset& dataset, size_t queries) {
  const auto crowded =
      std::ranges::count_if(dataset.samples, [&](const Sample& one) { return to_learn(one) > queries; });
  if (crowded == 0) return {};
  const Sample& worst = *std::ranges::max_element(dataset.samples, {}, to_learn);
  return fmt::format(
      "{} has {} objects, so a model with {} queries cannot learn {} of them.{}\nRaise model.queries. The `table` "
      "recipe has no such limit for rows and columns.",
      title_of(worst), to_learn(worst), queries, to_learn(worst) - queries,
      crowded > 1 ? fmt::format(" In all, {} training images have too many.", crowded) : "");
}

size_t queries_for(const Dataset& dataset, size_t least) {
  constexpr size_t kStep = 50;
  constexpr size_t kMostFitted = 900;
  std::vector<size_t> counts;
  for (const Sample& sample : dataset.samples) {
    if (is_trained_on(sample)) counts.push_back(to_learn(sample));
  }
  std::ranges::sort(counts, std::greater());
  const size_t wanted = counts.empty() ? 0 : counts[counts.size() / 100];
  return wanted <= least ? least : std::max(least, std::min((wanted + kStep - 1) / kStep * kStep, kMostFitted));
}

std::vector<std::string> unused_classes(const Dataset& dataset) {
  std::vector<bool> used(dataset.categories.size());
  for (const Sample& sample : dataset.samples) {
    if (!is_trained_on(sample)) continue;
    for (const Object& object : sample.objects) used[object.category] = true;
  }
  std::vector<std::string> faults;
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i]) continue;
    faults.push_back(fmt::format("class \"{}\" has no object in the training images, and will not be learned.",
                                 excerpt(dataset.categories[i].name)));
  }
  return faults;
}

}  // namespace detr
