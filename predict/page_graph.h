// What a layout model is asked, and what it answers: docs/layout.md. A node is a phrase of a page.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace detr {

inline constexpr int kNodeFeatures = 96;
inline constexpr int kPairFeatures = 56;
inline constexpr int kTokensANode = 8;
inline constexpr int kTokenKinds = 2048;

// The places of the logits. Those for columns and rows are in the order of Axis.
enum NodeQuestion : uint8_t { kSpansColumns, kSpansRows, kIsInTable, kIsHeader, kNodeQuestions };
enum PairQuestion : uint8_t { kShareAColumn, kShareARow, kShareATable, kPairQuestions };

struct NodePairs {
  std::vector<int64_t> first, second;
  std::vector<float> features;  // [pairs, kPairFeatures]

  [[nodiscard]] int64_t size() const { return std::ssize(first); }
};

struct PageGraph {
  std::vector<float> features;  // [nodes, kNodeFeatures]
  std::vector<int64_t> tokens;  // [nodes, kTokensANode]
  NodePairs edges;              // from each node in turn to its neighbours, of which it is one itself

  [[nodiscard]] int64_t size() const { return std::ssize(tokens) / kTokensANode; }
};

struct GraphReading {
  std::vector<float> logits;                                // [nodes, kNodeQuestions]
  std::function<std::vector<float>(const NodePairs&)> ask;  // gives [pairs, kPairQuestions]
};

// Safe to call from several threads.
struct LayoutModel {
  std::function<GraphReading(const PageGraph&)> read;
};

// Pages with the right answers: 1 for yes, 0 for no, and -1 where there is none.
struct GraphLesson {
  PageGraph graph;
  NodePairs pairs;
  std::vector<float> node_answers, pair_answers;
};

}  // namespace detr
