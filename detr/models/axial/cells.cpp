#include "detr/models/axial/cells.h"

#include "detr/models/axial/cuts.h"
#include "detr/models/axial/line_layers.h"

namespace detr {
namespace {

// Along each axis a cell is read in three zones: its far edge, and its two halves.
constexpr int64_t kZones = 3;

constexpr int kBlocks = 3;

constexpr double kNever = -20;
constexpr double kFirstLinkLogit = -2;
constexpr double kLeastLogChance = -8;
constexpr int64_t kChances = 4;

// Added to a box's log chance, which is where its logit starts.
constexpr double kHeadStart = 2;

// [B, bands * zones, tokens]: the weights of a mean over each zone.
at::Tensor zone_weights(const Bands& bands, int64_t tokens) {
  const at::Tensor from = bands.from * tokens;
  const at::Tensor to = bands.to * tokens;
  const at::Tensor middle = (from + to) / 2;
  const at::Tensor starts = at::stack({to - 1, from, middle}, 2).flatten(1).unsqueeze(-1);
  const at::Tensor ends = at::stack({to + 1, middle, to}, 2).flatten(1).unsqueeze(-1);
  const at::Tensor positions = at::arange(tokens, from.options());
  const at::Tensor overlap = (ends.minimum(positions + 1) - starts.maximum(positions)).clamp_min_(0);
  return overlap / overlap.sum(-1, /*keepdim=*/true).clamp_min_(1e-3);
}

// What a band's tokens and size tell each of its cells.
struct BandReader {
  BandReader(Scope scope, int64_t width, int64_t channels)
      : norm(scope / "norm", width), read(scope / "read", (kZones * width) + 1, channels) {}

  at::Tensor operator()(const at::Tensor& tokens, const Bands& bands, const at::Tensor& zones) const {
    const at::Tensor size = ((bands.to - bands.from) * tokens.size(1)).log1p_().unsqueeze(-1);
    return read(at::cat({zone_means(zones, norm(tokens)).view({size.size(0), size.size(1), -1}), size}, -1));
  }

  TokenNorm norm;
  Dense read;
};

// The run of linked cells that begins at each cell, along the last axis.
struct Runs {
  at::Tensor last;                // its last cell
  at::Tensor begins, log_chance;  // the logs of the chances that a run begins here, and that it ends there
};

// `links` are the logits of joining the next cell. Where `forced`, the first is taken whatever it says.
Runs follow(const at::Tensor& links, const at::Tensor& forced) {
  const int64_t count = links.size(-1);
  const at::Tensor index = at::arange(count, links.options().dtype(at::kLong)).expand_as(links);
  const at::Tensor stops = std::get<0>(at::where(links > 0, count - 1, index).flip(-1).cummin(-1)).flip(-1);
  const at::Tensor last = stops.gather(-1, (index + forced).clamp_max_(count - 1));
  const at::Tensor joins = at::log_sigmoid(links);
  const at::Tensor parts = joins - links;
  const at::Tensor before = joins.cumsum(-1) - joins;
  return {last, at::constant_pad_nd(parts, {1, -1}), (before + parts).gather(-1, last) - before};
}

class CellStage {
 public:
  CellStage(Scope scope, const AxialOptions& options, int64_t channels, int64_t classes)
      : look_(scope / "look", kZones * kZones * options.stem_channels, channels),
        rows_(scope / "rows", options.width, channels),
        columns_(scope / "columns", options.width, channels),
        norm_(scope / "norm", channels),
        link_(Dense(scope / "link", channels, 2).with_bias(kFirstLinkLogit)),
        judge_(scope / "judge", channels + kChances, channels),
        label_(class_layer(scope / "label", channels, classes)) {
    for (int i = 0; i < kBlocks; ++i) {
      const Scope block = scope / ("block" + std::to_string(i));
      const TokenNorm norm(block / "norm", channels);
      blocks_.emplace_back(norm, two_layers(block / "mix", 7 * channels, 2 * channels, channels));
    }
  }

  Predictions operator()(const LineQueries& lines, const Encoding& encoding, bool fixed_shapes) const {
    const std::array counts = {encoding.rows.size(1), encoding.columns.size(1)};
    const std::vector<at::Tensor> scores = lines.logits.detach().amax(-1).sigmoid().split_with_sizes(counts, 1);
    const std::vector<at::Tensor> boxes = lines.boxes.detach().split_with_sizes(counts, 1);
    const Bands rows = find_bands(scores[0], boxes[0].select(-1, 1), boxes[0].select(-1, 3), fixed_shapes);
    const Bands columns = find_bands(scores[1], boxes[1].select(-1, 0), boxes[1].select(-1, 2), fixed_shapes);
    const at::Tensor real = rows.real.unsqueeze(2) & columns.real.unsqueeze(1);

    at::Tensor cells = read_cells(encoding.fine, lines.content.split_with_sizes(counts, 1), rows, columns);
    const at::Tensor shown = real.unsqueeze(-1).to(at::kFloat);
    // Each cell hears from its four neighbours, its row and its column. Those that are not real reach no other.
    for (const auto& [norm, mix] : blocks_) cells = cells + mix(with_surroundings(norm(cells), shown));
    cells = norm_(cells);

    const at::Tensor possible =
        at::stack({at::constant_pad_nd(real, {-1, 1}), at::constant_pad_nd(real, {0, 0, -1, 1})}, -1);
    Predictions found = propose(cells, at::where(possible, link_(cells), kNever), rows, columns);
    // Neither padding nor the last cell can begin a run.
    found.logits = at::where(possible.any(-1).flatten(1).unsqueeze(-1), found.logits, kNever).unsqueeze(0);
    return found;
  }

 private:
  [[nodiscard]] at::Tensor read_cells(const at::Tensor& map, const std::vector<at::Tensor>& tokens, const Bands& rows,
                                      const Bands& columns) const {
    const int64_t batch = map.size(0);
    const int64_t row_count = rows.real.size(1);
    const int64_t column_count = columns.real.size(1);
    const at::Tensor down = zone_weights(rows, map.size(1));
    const at::Tensor across = zone_weights(columns, map.size(2));
    const at::Tensor strips = zone_means(down, map.flatten(2)).view({batch, -1, map.size(2), map.size(3)});
    const at::Tensor zones = zone_means(across, strips.transpose(1, 2).flatten(2))
                                 .view({batch, column_count, kZones, row_count, -1})
                                 .permute({0, 3, 1, 2, 4})
                                 .flatten(3);
    // The root keeps a short word in a wide cell apart from none.
    return look_(zones.add(0.01).sqrt()) + rows_(tokens[0], rows, down).unsqueeze(2) +
           columns_(tokens[1], columns, across).unsqueeze(1);
  }

  [[nodiscard]] Predictions propose(const at::Tensor& cells, const at::Tensor& links, const Bands& rows,
                                    const Bands& columns) const {
    // One cell is no answer, so each takes its likelier link.
    const std::vector<at::Tensor> link = links.detach().unbind(-1);
    const at::Tensor goes_across = link[0] >= link[1];
    const Runs across = follow(link[0], goes_across);
    const Runs down = follow(link[1].mT(), ~goes_across.mT());
    const at::Tensor chances = at::stack({across.begins, across.log_chance, down.begins.mT(), down.log_chance.mT()}, -1)
                                   .clamp_min_(kLeastLogChance);
    const at::Tensor logits =
        label_(judge_(at::cat({cells, chances.exp()}, -1)).relu()) + chances.sum(-1, true).add(kHeadStart);

    const at::Tensor left = columns.from.unsqueeze(1).expand_as(link[0]);
    const at::Tensor top = rows.from.unsqueeze(2).expand_as(link[0]);
    const at::Tensor right = columns.to.unsqueeze(1).expand_as(left).gather(2, across.last);
    const at::Tensor bottom = rows.to.unsqueeze(2).expand_as(top).gather(1, down.last.mT());
    const at::Tensor boxes = at::stack(
        {(left + right) / 2, (top + bottom) / 2, (right - left).clamp_min_(1e-4), (bottom - top).clamp_min_(1e-4)}, -1);
    return {.logits = logits.flatten(1, 2),
            .boxes = boxes.flatten(1, 2).unsqueeze(0),
            .extras = {{kLinks, links},
                       {kColumnCentres, (columns.from + columns.to) / 2},
                       {kRowCentres, (rows.from + rows.to) / 2}}};
  }

  Dense look_;
  BandReader rows_, columns_;
  std::vector<std::pair<TokenNorm, Perceptron>> blocks_;
  TokenNorm norm_;
  Dense link_, judge_, label_;
};

}  // namespace

AxialCells make_axial_cells(Scope scope, const AxialOptions& options, int64_t classes) {
  return CellStage(scope, options, options.cell_channels, classes);
}

}  // namespace detr
