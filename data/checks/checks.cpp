#include "data/checks/checks.h"

#include "base/parallel.h"
#include "data/annotations/load.h"
#include "data/checks/accounts.h"
#include "data/data.h"

namespace detr {
namespace {

// Of the recipes tatr-structure and detector.
constexpr size_t kTableTransformerQueries = 125, kDetectorQueries = 150;

}  // namespace

CheckedDataset check_dataset(const fs::path& path, const CheckOptions& options) {
  const LoadOptions load{
      .bad_boxes = policy_of(options.strict), .threads = threads_or_cores(options.threads), .masks = true};
  BoxRepair repair(load.bad_boxes, /*lists_all=*/true);
  Dataset dataset;
  Layout layout{};
  repair.attempt([&] {
    layout = recognise_layout(path);
    dataset = read_layout(layout, load, repair);
  });
  for (const std::string& line : layout.notes) note("{}", line);
  Findings findings = repair.findings();
  findings.warnings.insert(findings.warnings.begin(), layout.warnings.begin(), layout.warnings.end());
  if (dataset.samples.empty() && findings.errors.empty()) {
    findings.errors.push_back(path.string() + ": the data set lists no images.");
  }
  check_files(dataset, load.threads, findings);
  const bool tables = find_category(dataset.categories, {0, "table row"}) >= 0;
  const size_t usual_queries = tables ? kTableTransformerQueries : queries_for(dataset, kDetectorQueries);
  for (const auto& lines : {check_labels(dataset).lines(), unused_classes(dataset)}) {
    findings.warnings.insert(findings.warnings.end(), lines.begin(), lines.end());
  }
  const std::string crowded = too_few_queries(dataset, options.queries > 0 ? options.queries : usual_queries);
  if (!crowded.empty()) findings.warnings.push_back(crowded);
  CheckedDataset checked{std::move(dataset), std::move(findings.errors), std::move(findings.warnings)};
  if (!layout.parts.empty()) account_for_files(path, layout, checked);
  return checked;
}

}  // namespace detr
