#include <nlohmann/json.hpp>
#include <utility>

#include "data/data.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

// Of each, on a terminal or in a log. --all and --json have them all.
constexpr size_t kMostShown = 200;

struct DataCheckFlags : CommonOptions {
  fs::path path;
  size_t queries = 0;
  bool all = false;
};

// Faults of one kind have one remedy, which is their last line. Of a fault without one, only names in quotes may
// differ.
std::string kind_of(const std::string& fault) {
  if (const size_t line = fault.rfind('\n'); line != std::string::npos) return fault.substr(line);
  const size_t quote = fault.find('"');
  return quote == std::string::npos ? fault : fault.substr(0, quote) + fault.substr(fault.rfind('"'));
}

std::vector<std::string> each_kind_once(const std::vector<std::string>& faults) {
  std::map<std::string, size_t> counts;
  for (const std::string& fault : faults) ++counts[kind_of(fault)];
  std::vector<std::string> lines;
  for (const std::string& fault : faults) {
    const size_t count = std::exchange(counts[kind_of(fault)], 0);
    if (count > 0)
      lines.push_back(count == 1 ? fault : fmt::format("{}\n{} more like it: --all lists them.", fault, count - 1));
  }
  return lines;
}

void show(LogLevel level, std::string_view kind, const std::vector<std::string>& lines, bool all) {
  const size_t shown = all ? lines.size() : std::min(lines.size(), kMostShown);
  for (size_t i = 0; i < shown; ++i) log_message(level, lines[i]);
  if (lines.size() > shown)
    log_message(LogLevel::kInfo, fmt::format("{} more {}s are listed by --all.", lines.size() - shown, kind));
}

size_t count_left_out(const FileAccount& account) {
  size_t count = 0;
  for (const auto& [reason, files] : account.left_out) count += files.size();
  return count;
}

std::string text_of_account(std::string_view kind, const FileAccount& account) {
  const size_t left_out = count_left_out(account);
  return fmt::format("{} {} files: {} used, {} left out\n", account.used + left_out, kind, account.used, left_out);
}

Json json_of_account(const FileAccount& account) {
  const size_t left_out = count_left_out(account);
  return {
      {"seen", account.used + left_out}, {"used", account.used}, {"left_out", left_out}, {"reasons", account.left_out}};
}

void run(const DataCheckFlags& options) {
  const CheckedDataset findings = check_dataset(options.path, {options.queries, options.strict, thread_count()});
  const Dataset& dataset = findings.usable;
  std::vector<int64_t> counts(dataset.categories.size());
  std::map<std::string_view, int64_t> splits;
  int64_t objects = 0;
  int64_t masks = 0;
  for (const Sample& sample : dataset.samples) {
    ++splits[split_name(sample.split)];
    objects += std::ssize(sample.objects);
    for (const Object& object : sample.objects) {
      ++counts[object.category];
      masks += find_mask(object.fields) != nullptr ? 1 : 0;
    }
  }

  std::string text = fmt::format("{} images with {} usable objects{}\n", dataset.samples.size(), objects,
                                 masks > 0 ? fmt::format(", of which {} have masks", masks) : "");
  for (const auto& [name, count] : splits) text += fmt::format("{:>10}  images in {}\n", count, name);
  std::map<std::string, int64_t> classes;
  for (size_t i = 0; i < counts.size(); ++i) {
    classes[dataset.categories[i].name] += counts[i];
    text += fmt::format("{:>10}  {}\n", counts[i], dataset.categories[i].name);
  }
  text += text_of_account("image", findings.image_files) + text_of_account("label", findings.label_files);
  text += fmt::format("{} errors, {} warnings\n", findings.errors.size(), findings.warnings.size());
  show(LogLevel::kWarning, "warning", options.all ? findings.warnings : each_kind_once(findings.warnings), options.all);
  show(LogLevel::kError, "error", findings.errors, options.all);
  options.print({{"images", dataset.samples.size()},
                 {"objects", objects},
                 {"masks", masks},
                 {"classes", classes},
                 {"splits", splits},
                 {"image_files", json_of_account(findings.image_files)},
                 {"label_files", json_of_account(findings.label_files)},
                 {"errors", findings.errors},
                 {"warnings", findings.warnings}},
                text);
  if (!findings.errors.empty()) throw AlreadyReported();
}

}  // namespace

void add_data_check(CLI::App& parent) {
  const auto options = std::make_shared<DataCheckFlags>();
  CLI::App& command = add_command(parent, "check", "Find the bad files and labels of a data set", *options,
                                  [options] { run(*options); });
  command.add_option("path", options->path, "A data set's folder or a COCO file")->required()->type_name("PATH");
  command
      .add_option("--queries", options->queries,
                  "Warn of images with more objects (default: 125 for tables, else what `detector` would have)")
      ->check(between(1, 1e9));
  command.add_flag("--all", options->all, "List every warning, and not only the first of each kind");
  add_strict_option(command, *options);
}

}  // namespace detr::cli
