// The ratio of Python's difflib.SequenceMatcher, which GriTS was published with. It is not symmetric, and not the
// longest common subsequence.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace detr {

// The second text, prepared for many comparisons.
class IndexedText {
 public:
  explicit IndexedText(std::u32string text);

  // From 0 to 1; two empty texts give 1.
  [[nodiscard]] double similarity_to(std::u32string_view first) const;

 private:
  struct Window {
    int first_from, first_to, second_from, second_to;
  };
  struct Block {
    int in_first, in_second, size;
  };

  [[nodiscard]] Block longest_block(std::u32string_view first, const Window& window) const;

  static constexpr uint32_t kBuckets = 64;

  std::u32string text_;
  // Chains of the places whose characters share a bucket, last place first; -1 ends one.
  std::array<int, kBuckets> last_{};
  std::vector<int> previous_;
  uint64_t buckets_used_ = 0;
  std::array<uint8_t, 128> places_{};  // of each ASCII character in a short text, as bits
};

}  // namespace detr
