#include "data/dataset.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "base/messages.h"
#include "base/text.h"
#include "data/limits.h"

namespace detr {
namespace {

// The smallest whole number from `start` on that is not in `taken`, which then holds it.
int64_t take_free_id(std::unordered_set<Id>& taken, int64_t start) {
  while (!taken.insert(start).second) ++start;
  return start;
}

// Of the base name without its extension, so that converting a data set does not move the split.
uint64_t name_hash(const Sample& sample) {
  const std::string_view base = std::string_view(sample.name).substr(sample.name.find_last_of("/\\") + 1);
  const uint64_t hash = fnv1a(base.substr(0, base.rfind('.')));
  return (hash ^ (hash >> 32U)) * 0x9e3779b97f4a7c15U;  // FNV alone leaves like names with like hashes
}

std::unordered_map<std::string, std::vector<int>> by_name(const std::vector<Category>& categories) {
  std::unordered_map<std::string, std::vector<int>> indexes;
  for (int i = 0; i < std::ssize(categories); ++i) indexes[name_key(categories[i].name)].push_back(i);
  return indexes;
}

std::vector<bool> which_have_objects(const Dataset& dataset) {
  std::vector<bool> used(dataset.categories.size());
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) used[object.category] = true;
  }
  return used;
}

}  // namespace

std::string to_json_text(const Id& id) {
  const auto* number = std::get_if<int64_t>(&id);
  return number != nullptr ? std::to_string(*number) : json_string(std::get<std::string>(id));
}

std::string_view split_name(Split split) {
  constexpr std::array<std::string_view, 4> kNames = {"all", "train", "val", "test"};
  return kNames[static_cast<size_t>(split)];
}

std::optional<Split> parse_split(std::string_view word) {
  const std::string letters = lower_case(word.substr(0, word.find_last_not_of("0123456789") + 1));
  if (letters == "train" || letters == "training") return Split::kTrain;
  if (letters == "val" || letters == "valid" || letters == "validation") return Split::kVal;
  if (letters == "test" || letters == "testing") return Split::kTest;
  return std::nullopt;
}

std::vector<int> match_categories(const std::vector<Category>& wanted, const Dataset& among) {
  const auto known = by_name(among.categories);
  const std::vector<bool> used =
      known.size() < among.categories.size() ? which_have_objects(among) : std::vector<bool>(among.categories.size());
  std::vector<int> matches(wanted.size(), -1);
  for (const auto& [name, namesakes] : by_name(wanted)) {
    const auto candidates = known.find(name);
    if (candidates == known.end()) continue;
    for (const int i : namesakes) {
      matches[i] = std::ranges::max(candidates->second, {}, [&, alone = namesakes.size() == 1](int candidate) {
        const Id& id = among.categories[candidate].id;
        return std::tuple(!alone && id == wanted[i].id, bool{used[candidate]}, id != Id(0), id == wanted[i].id);
      });
    }
  }
  return matches;
}

int find_category(const std::vector<Category>& categories, const Category& wanted) {
  return match_categories({wanted}, {categories})[0];
}

void require_few_classes(size_t count, const std::string& owner) {
  if (count <= kMostClasses) return;
  throw InputError("{} has at least {} classes, and the limit is {}.\nCheck that objects are named by their class.",
                   owner, count, kMostClasses);
}

void append(Dataset& dataset, Dataset other) {
  const std::vector<int> known = match_categories(other.categories, dataset);
  std::unordered_set<Id> taken;
  for (const Category& category : dataset.categories) taken.insert(category.id);
  std::vector<int> new_index;
  std::vector<int> clashing;
  for (const Category& category : other.categories) {
    new_index.push_back(known[new_index.size()]);
    if (new_index.back() >= 0) continue;
    new_index.back() = static_cast<int>(dataset.categories.size());
    dataset.categories.push_back(category);
    if (!taken.insert(category.id).second) clashing.push_back(new_index.back());
  }
  require_few_classes(dataset.categories.size(), "the data");
  for (const int index : clashing) {
    Category& category = dataset.categories[index];
    const Id free = take_free_id(taken, 1);
    warn("class \"{}\" has id {}, which another class has too. It is given id {}.", category.name,
         to_json_text(category.id), to_json_text(free));
    category.id = free;
  }
  for (Sample& sample : other.samples) {
    for (Object& object : sample.objects) object.category = new_index[object.category];
    dataset.samples.push_back(std::move(sample));
  }
}

void make_image_ids_unique(Dataset& dataset) {
  std::unordered_set<Id> taken;
  std::vector<Sample*> clashing;
  for (const Split split : {Split::kVal, Split::kTest, Split::kTrain, Split::kNone}) {
    for (Sample& sample : dataset.samples) {
      if (sample.split == split && !taken.insert(sample.id).second) clashing.push_back(&sample);
    }
  }
  int64_t last = 0;
  for (Sample* sample : clashing) sample->id = last = take_free_id(taken, last + 1);
}

bool has_split(const Dataset& dataset, Split split) {
  return std::ranges::find(dataset.samples, split, &Sample::split) != dataset.samples.end();
}

Dataset select(Dataset dataset, Split split) {
  std::erase_if(dataset.samples, [&](const Sample& sample) { return sample.split != split; });
  return dataset;
}

void hold_out_validation(Dataset& dataset) {
  std::vector<Sample*> candidates;
  for (Sample& sample : dataset.samples) {
    if (sample.split != Split::kNone && sample.split != Split::kTrain) continue;
    sample.split = name_hash(sample) < UINT64_MAX / 10 ? Split::kVal : Split::kTrain;
    candidates.push_back(&sample);
  }
  if (candidates.empty()) return;
  // A small set may have none under the threshold, or none over it.
  const auto [lowest, highest] = std::ranges::minmax(candidates, {}, [](const Sample* s) { return name_hash(*s); });
  lowest->split = Split::kVal;
  highest->split = Split::kTrain;
}

bool has_objects(const Dataset& dataset) {
  return std::ranges::any_of(dataset.samples,
                             [](const Sample& sample) { return !std::ranges::all_of(sample.objects, &Object::crowd); });
}

std::string fingerprint(const Dataset& dataset) {
  uint64_t sum = 0;
  for (const Sample& sample : dataset.samples) sum += name_hash(sample);
  return fmt::format("{:016x}", sum);
}

}  // namespace detr
