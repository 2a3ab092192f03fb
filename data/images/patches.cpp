#include "data/images/patches.h"

#include <algorithm>
#include <string_view>

namespace detr {
namespace {

// Disjoint sets of patches. One that has been joined to another has no area.
class Patches {
 public:
  int add(const Patch& patch) {
    parents_.push_back(static_cast<int>(patches_.size()));
    patches_.push_back(patch);
    return parents_.back();
  }

  void grow(int index, const Patch& part) {
    Patch& whole = patches_[root(index)];
    whole = {std::min(whole.left, part.left), std::min(whole.top, part.top), std::max(whole.right, part.right),
             std::max(whole.bottom, part.bottom), whole.area + part.area};
  }

  void join(int kept, int other) {
    const int joined = root(other);
    if (joined == root(kept)) return;
    grow(kept, patches_[joined]);
    patches_[joined].area = 0;
    parents_[joined] = root(kept);
  }

  std::vector<Patch> take() {
    std::erase_if(patches_, [](const Patch& patch) { return patch.area == 0; });
    return std::move(patches_);
  }

 private:
  int root(int index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  std::vector<Patch> patches_;
  std::vector<int> parents_;
};

struct Run {
  int left, right, patch;
};

}  // namespace

std::vector<Patch> find_patches(const cv::Mat& ink) {
  constexpr char kInk = '\xFF';
  Patches patches;
  std::vector<Run> above;
  std::vector<Run> runs;
  for (int y = 0; y < ink.rows; ++y) {
    const std::string_view line(ink.ptr<char>(y), ink.cols);
    auto first = above.begin();
    for (size_t start = line.find(kInk); start != std::string_view::npos;) {
      const size_t end = std::min(line.find_first_not_of(kInk, start), line.size());
      const Patch part{static_cast<int>(start), y, static_cast<int>(end), y + 1, static_cast<int>(end - start)};
      while (first != above.end() && first->right < part.left) ++first;
      const auto touches = [&](auto run) { return run != above.end() && run->left <= part.right; };
      if (touches(first)) {
        patches.grow(first->patch, part);
        for (auto run = first + 1; touches(run); ++run) patches.join(first->patch, run->patch);
      }
      runs.push_back({part.left, part.right, touches(first) ? first->patch : patches.add(part)});
      start = line.find(kInk, end);
    }
    above.swap(runs);
    runs.clear();
  }
  return patches.take();
}

}  // namespace detr
