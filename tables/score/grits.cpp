#include "tables/score/grits.h"

#include <optional>

#include "base/messages.h"
#include "base/unicode.h"
#include "tables/score/alignment.h"
#include "tables/score/text_similarity.h"

namespace detr {
namespace {

constexpr size_t kMostTextBytes = 200000;

struct Shape {
  int rows, columns;
};

// The pairs of lines, in order, whose rewards [true line][predicted line] have the largest sum. Ties prefer a pair,
// then skipping a true line.
std::vector<std::pair<int, int>> best_pairs(const std::vector<double>& rewards, int true_lines, int predicted_lines) {
  std::vector<double> sums(static_cast<size_t>(true_lines + 1) * (predicted_lines + 1));
  const auto sum = [&](int t, int p) -> double& { return sums[(t * (predicted_lines + 1)) + p]; };
  const auto paired = [&](int t, int p) { return sum(t - 1, p - 1) + rewards[((t - 1) * predicted_lines) + p - 1]; };
  for (int t = 1; t <= true_lines; ++t) {
    for (int p = 1; p <= predicted_lines; ++p) sum(t, p) = std::max({paired(t, p), sum(t - 1, p), sum(t, p - 1)});
  }
  std::vector<std::pair<int, int>> pairs;
  for (int t = true_lines, p = predicted_lines; t > 0 && p > 0;) {
    if (sum(t, p) == paired(t, p)) {
      pairs.emplace_back(--t, --p);
    } else {
      --(sum(t, p) == sum(t - 1, p) ? t : p);
    }
  }
  return pairs;
}

// For each true line and each predicted one, how well their slots can be paired.
struct LineRewards {
  std::vector<double> of_rows, of_columns;
};

// `reward` takes two slots' numbers. Each pair of slots is visited once and not stored: the alignments of all pairs of
// columns advance side by side.
template <typename Reward>
LineRewards all_line_rewards(Shape truth, Shape predicted, const Reward& reward) {
  const auto column_pairs = static_cast<size_t>(truth.columns) * predicted.columns;
  std::vector<double> of_rows;
  std::vector<double> block(column_pairs);
  std::vector<std::vector<double>> above(predicted.rows + 1, std::vector<double>(column_pairs));
  std::vector<std::vector<double>> sums = above;
  for (int t = 0; t < truth.rows; ++t) {
    std::swap(above, sums);
    for (int p = 0; p < predicted.rows; ++p) {
      double* next = block.data();
      for (int i = t * truth.columns; i < (t + 1) * truth.columns; ++i) {
        for (int j = p * predicted.columns; j < (p + 1) * predicted.columns; ++j) *next++ = reward(i, j);
      }
      of_rows.push_back(best_sum_within({truth.columns, predicted.columns, kMostLines},
                                        [&](int i, int j) { return block[(i * predicted.columns) + j]; }));
      for (size_t k = 0; k < column_pairs; ++k)
        sums[p + 1][k] = std::max({above[p][k] + block[k], above[p + 1][k], sums[p][k]});
    }
  }
  return {std::move(of_rows), std::move(sums.back())};
}

// The rewards of the rows that a best pairing can hold, and 0 for the others. Nothing if that is too many to save time.
template <typename Reward>
std::optional<std::vector<double>> likely_row_rewards(Shape truth, Shape predicted, const Reward& reward) {
  constexpr double kWidestBand = 0.45;
  std::vector<double> rewards(static_cast<size_t>(truth.rows) * predicted.rows, -1);
  const auto of_rows = [&](int t, int p) {
    double& known = rewards[(t * predicted.rows) + p];
    if (known < 0)
      known = best_sum_of(truth.columns, predicted.columns, [&](int i, int j) { return reward(t, i, p, j); });
    return known;
  };
  Band band{truth.rows, predicted.rows, 0};
  for (bool enough = false; !enough;) {
    if (band.share() > kWidestBand) return {};
    const Band needed =
        band.wide_enough_for(best_sum_within(band, of_rows), std::min(truth.columns, predicted.columns));
    enough = needed.slack <= band.slack;
    band.slack = std::min(needed.slack, (4 * band.slack) + 1);
  }
  std::ranges::replace(rewards, -1, 0);
  return rewards;
}

// Large tables that are alike are aligned near the diagonal, with the same result.
template <typename Reward>
LineRewards line_rewards(Shape truth, Shape predicted, const Reward& reward) {
  const auto by_rows = [&](int t, int i, int p, int j) {
    return reward((t * truth.columns) + i, (p * predicted.columns) + j);
  };
  const auto by_columns = [&](int t, int i, int p, int j) { return by_rows(i, t, j, p); };
  auto of_rows = likely_row_rewards(truth, predicted, by_rows);
  auto of_columns =
      of_rows ? likely_row_rewards({truth.columns, truth.rows}, {predicted.columns, predicted.rows}, by_columns)
              : std::nullopt;
  if (of_rows && of_columns) return {std::move(*of_rows), std::move(*of_columns)};
  return all_line_rewards(truth, predicted, reward);
}

// Rows are paired by how well their slots can be, and columns likewise.
template <typename Reward>
double score(Shape truth, Shape predicted, const Reward& reward) {
  const auto [of_rows, of_columns] = line_rewards(truth, predicted, reward);
  const std::vector<std::pair<int, int>> columns = best_pairs(of_columns, truth.columns, predicted.columns);
  double total = 0;
  for (const auto& [true_row, row] : best_pairs(of_rows, truth.rows, predicted.rows)) {
    for (const auto& [true_column, column] : columns) {
      total += reward((true_row * truth.columns) + true_column, (row * predicted.columns) + column);
    }
  }
  return 2 * total / ((truth.rows * truth.columns) + (predicted.rows * predicted.columns));
}

struct Corners {
  double x0, y0, x1, y1;

  bool operator==(const Corners&) const = default;
};

// As published: over the rectangle that encloses both, not their union.
double box_similarity(const Corners& a, const Corners& b) {
  const double width = std::min(a.x1, b.x1) - std::max(a.x0, b.x0);
  const double height = std::min(a.y1, b.y1) - std::max(a.y0, b.y0);
  if (width <= 0 || height <= 0) return a == b ? 1 : 0;
  return width * height /
         ((std::max(a.x1, b.x1) - std::min(a.x0, b.x0)) * (std::max(a.y1, b.y1) - std::min(a.y0, b.y0)));
}

// What is compared of each slot.
struct Slots {
  explicit Slots(const Table& table) : shape{table.rows(), table.columns()} {
    for (int row = 0; row < shape.rows; ++row) {
      for (int column = 0; column < shape.columns; ++column) {
        const Cell& cell = table.at(row, column);
        const double x = column;
        const double y = row;
        spans.push_back({cell.columns.first - x, cell.rows.first - y, cell.columns.end - x, cell.rows.end - y});
        boxes.push_back({cell.box.x, cell.box.y, cell.box.x + cell.box.w, cell.box.y + cell.box.h});
        texts.push_back(code_points(cell.text));
      }
    }
  }

  Shape shape;
  std::vector<Corners> spans, boxes;
  std::vector<std::u32string> texts;
};

}  // namespace

Grits grits(const Table& truth, const Table& predicted) {
  if (truth.cells().empty() && predicted.cells().empty()) return {1, 1, 1};
  if (truth.cells().empty() || predicted.cells().empty()) return {};
  const Slots a(truth);
  const Slots b(predicted);
  const bool same_shape = truth.rows() == predicted.rows() && truth.columns() == predicted.columns();
  const auto of_boxes = [&](const std::vector<Corners>& first, const std::vector<Corners>& second) {
    if (same_shape && first == second) return 1.0;
    return score(a.shape, b.shape, [&](int i, int j) { return box_similarity(first[i], second[j]); });
  };
  Grits result{of_boxes(a.spans, b.spans), 1, of_boxes(a.boxes, b.boxes)};
  if (!same_shape || a.texts != b.texts) {
    const std::vector<IndexedText> indexed(b.texts.begin(), b.texts.end());
    result.con = score(a.shape, b.shape, [&](int i, int j) { return indexed[j].similarity_to(a.texts[i]); });
  }
  return result;
}

void check_text_size(const Table& table, const std::string& source) {
  size_t bytes = 0;
  for (const Cell& cell : table.cells()) bytes += cell.text.size() * cell.rows.size() * cell.columns.size();
  if (bytes <= kMostTextBytes) return;
  throw InputError("{}: expected at most {} bytes of text over all slots, found {}.\nSplit the table.", source,
                   kMostTextBytes, bytes);
}

}  // namespace detr
