// Every hand-made correction of what the models find, in the order in which they are made. docs/extraction.md says
// what each does, and what it is worth.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

namespace detr {

// The kinds of table that a correction may be made to.
enum TableKind : uint8_t {
  kLabelled = 1,  // from true boxes
  kGivenWords =
      2,          // from a model, with a user's words. These two keep to Table Transformer's conventions, to be scored
  kAsRead = 4,    // from a model, with the words of a PDF or of OCR
  kByLayout = 8,  // from a layout model
  kModelled = kGivenWords | kAsRead,
  kAnyTable = kLabelled | kModelled,
};

// clang-format off
#define DETR_CORRECTIONS(X)                                        \
  X(kReadByLayout,        "read-by-layout",         kAsRead)       \
  X(kBelieveTags,         "believe-tags",           kByLayout)     \
  X(kFindRuledGrids,      "find-ruled-grids",       kModelled)     \
  X(kAvoidNeighbours,     "avoid-neighbours",       kModelled)     \
  X(kPadTightCrops,       "pad-tight-crops",        kModelled)     \
  X(kIgnoreLeaders,       "ignore-leaders",         kModelled)     \
  X(kDropWordlessLines,   "drop-wordless-lines",    kAnyTable)     \
  X(kAddMissedRows,       "add-missed-rows",        kAnyTable)     \
  X(kSplitAtGutters,      "split-at-gutters",       kModelled)     \
  X(kMoveEdgesOffWords,   "move-edges-off-words",   kModelled)     \
  X(kSplitStackedFigures, "split-stacked-figures",  kAsRead)       \
  X(kDivideAtRules,       "divide-at-rules",        kModelled)     \
  X(kJoinUnruledLines,    "join-unruled-lines",     kModelled)     \
  X(kKeepRuledBlanks,     "keep-ruled-blanks",      kAsRead | kByLayout) \
  X(kCutSpansAtRules,     "cut-spans-at-rules",     kAsRead | kByLayout) \
  X(kMergeFramedSlots,    "merge-framed-slots",     kAsRead | kByLayout) \
  X(kKeepPhrasesWhole,    "keep-phrases-whole",     kAsRead)       \
  X(kFitRowHeaders,       "fit-row-headers",        kAsRead)       \
  X(kCentreColumnEdges,   "centre-column-edges",    kGivenWords)   \
  X(kPruneHeaderToATree,  "prune-header-to-a-tree", kLabelled | kGivenWords) \
  X(kJoinBrokenWords,     "join-broken-words",      kAsRead | kByLayout) \
  X(kDropCaptionRows,     "drop-caption-rows",      kAsRead)       \
  X(kDropSingleLines,     "drop-single-lines",      kModelled)     \
  X(kDropFaintTables,     "drop-faint-tables",      kModelled)
// clang-format on

#define DETR_ENUMERATOR(enumerator, name, kinds) enumerator,
enum Correction : uint8_t { DETR_CORRECTIONS(DETR_ENUMERATOR) kCorrectionCount };
#undef DETR_ENUMERATOR

class Corrections {
 public:
  // Those for that kind of table, less the named ones. Throws on a name that is none.
  explicit Corrections(TableKind kind, const std::vector<std::string>& without = {});

  [[nodiscard]] bool has(Correction correction) const { return made_[correction]; }

 private:
  std::bitset<kCorrectionCount> made_;
};

}  // namespace detr
