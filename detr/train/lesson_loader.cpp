#include "detr/train/lesson_loader.h"

#include <numeric>

#include "tables/extract/labelled_pages.h"

namespace detr {

GraphLesson lesson_of_pages(const Dataset& pages, uint64_t seed, int64_t first, int64_t end) {
  const auto count = static_cast<uint64_t>(pages.samples.size());
  GraphLesson lesson;
  for (auto place = static_cast<uint64_t>(first); std::cmp_less(place, end); ++place) {
    // A stride that shares no factor with the count visits each page once an epoch, and needs no list.
    Random of_epoch{seed, place / count};
    auto stride = static_cast<uint64_t>(of_epoch.uniform(0.55, 0.7) * static_cast<double>(count));
    while (std::gcd(stride, count) != 1) ++stride;
    const LabelledPage& page = LabelledPage::of(pages.samples[((place % count * stride) + (place / count)) % count]);
    Random of_page{seed, place, 1};
    add_to_lesson(lesson, page.phrases, page.labels, of_page);
  }
  return lesson;
}

}  // namespace detr
