#include "detr/train/replay.h"

#include <cmath>

#include "base/messages.h"
#include "data/synth/synth.h"
#include "tables/grid/labels.h"

namespace detr {
namespace {

// Rendering them takes a few seconds.
constexpr size_t kMostReplayed = 2000;
constexpr size_t kReplayedForEachImage = 32;

void take_classes_of(const Dataset& train, Dataset& rendered) {
  const std::vector<int> own = match_categories(rendered.categories, train);
  for (Sample& sample : rendered.samples) {
    for (Object& object : sample.objects) object.category = own[object.category];
    std::erase_if(sample.objects, [](const Object& object) { return object.category < 0; });
  }
}

// Goes round the samples as often as it takes.
void append_repeated(std::vector<Sample>& all, const std::vector<Sample>& samples, double count) {
  for (int64_t i = 0; i < std::lround(count); ++i) all.push_back(samples[i % std::ssize(samples)]);
}

}  // namespace

void add_replay(TrainingData& data, double share) {
  if (share == 0) return;
  require_table_parts(data.train.categories, "train.replay: the data set");
  const auto own_count = static_cast<double>(data.train.samples.size());
  Dataset rendered;
  try {
    const size_t count = std::min(kReplayedForEachImage * data.train.samples.size(), kMostReplayed);
    rendered = synth::render_tables(count, {"all", "article", "article", "article"}, thread_count());
  } catch (const InputError& error) {
    warn("train.replay is left out, since no tables can be rendered: {}", error.what());
    return;
  }
  take_classes_of(data.train, rendered);
  const double total = std::max(own_count / (1 - share), static_cast<double>(rendered.samples.size()) / share);
  const std::vector<Sample> own = std::exchange(data.train.samples, {});
  append_repeated(data.train.samples, own, total * (1 - share));
  append_repeated(data.train.samples, rendered.samples, total * share);
  data.images_an_epoch = std::lround(own_count / (1 - share));
}

}  // namespace detr
