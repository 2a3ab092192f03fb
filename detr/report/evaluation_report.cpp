#include "detr/report/evaluation_report.h"

#include <set>

#include "data/images/draw.h"
#include "data/words/words.h"
#include "detr/report/detector_sections.h"
#include "detr/report/page.h"
#include "detr/report/pictures.h"

namespace detr {
namespace {

constexpr std::string_view kEvaluationTitle = "Errors on labelled images";
constexpr size_t kWorstShown = 20;
constexpr size_t kChangesShown = 8;
constexpr size_t kMostRowsListed = 5000;

std::string list_of_errors(const ImageScores& image) {
  std::string text;
  for (const auto& [kind, count] : image.errors) {
    text += (text.empty() ? "" : "; ") + html_escaped(kind) + (count > 1 ? fmt::format(" ({})", count) : "");
  }
  return text;
}

std::string errors_section(const Scores& scores) {
  const std::map<std::string, int64_t> now = count_errors(scores);
  std::map<std::string, int64_t> before = scores.baseline ? count_errors(*scores.baseline) : now;
  std::vector<std::pair<std::string, int64_t>> kinds(now.begin(), now.end());
  for (const auto& [kind, count] : before) {
    if (!now.contains(kind)) kinds.emplace_back(kind, 0);
  }
  if (kinds.empty()) return "<h2>Errors by kind</h2>\n<p>There are none.</p>\n";
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
  std::string html = fmt::format("<h2>Errors by kind</h2>\n<table><tr><th>kind</th><th>count</th>{}</tr>\n",
                                 scores.baseline ? "<th>baseline</th>" : "");
  for (const auto& [kind, count] : kinds) {
    html += fmt::format("<tr><td>{}</td><td>{}</td>{}</tr>\n", html_escaped(kind), count,
                        scores.baseline ? fmt::format("<td>{}</td>", before[kind]) : "");
  }
  return html + "</table>\n";
}

std::string doubts_section(const Scores& scores) {
  std::string html;
  size_t count = 0;
  for (const ImageScores& image : scores.per_image) {
    for (const std::string& doubt : image.doubtful_labels) {
      if (++count <= kMostRowsListed)
        html += fmt::format("<li>{}: {}</li>\n", html_escaped(image.file), html_escaped(doubt));
    }
  }
  if (count == 0) return {};
  return fmt::format(
      "<h2>Labels that may be wrong</h2>\n<details{}><summary>{} doubts</summary><ul>\n{}</ul></details>\n",
      count <= kWorstShown ? " open" : "", count, html);
}

// A cell is marked if the other table has none with its text and size.
std::string marked_cells(const Table& table, const Table& other) {
  const auto likeness = [](const Cell& cell) { return std::tuple(cell.text, cell.rows.size(), cell.columns.size()); };
  std::multiset<std::tuple<std::string, int, int>> unmatched;
  for (const Cell& cell : other.cells()) unmatched.insert(likeness(cell));
  std::vector<std::string> rows(table.rows());
  for (const Cell& cell : table.cells()) {
    const bool differs = unmatched.extract(likeness(cell)).empty();
    rows[cell.rows.first] += fmt::format(R"(<{0} rowspan="{1}" colspan="{2}"{3}>{4}</{0}>)",
                                         cell.column_header ? "th" : "td", cell.rows.size(), cell.columns.size(),
                                         differs ? R"( class="differs")" : "", html_escaped(cell.text));
  }
  std::string html = "<div class=\"cells\"><table>\n";
  for (const std::string& row : rows) html += "<tr>" + row + "</tr>\n";
  return html + "</table></div>\n";
}

// The labels, and beside them what each of `models` found.
std::string side_by_side(const Dataset& truth, size_t index,
                         std::initializer_list<std::pair<std::string_view, const ModelResults*>> models) {
  const Sample& sample = truth.samples[index];
  const cv::Mat page = read_image(sample, Colour::kBgr);
  const ModelResults& last = *std::rbegin(models)->second;
  const std::vector<Word> words = last.table_of ? read_words(words_file_of(sample.path)) : std::vector<Word>();
  const Table labelled =
      last.table_of ? table_of_labels(sample, require_table_parts(truth.categories, sample.name), words) : Table();
  std::string html =
      fmt::format("<h3>{}</h3>\n<div class=\"pair\"><div><p><b>Labels</b></p>{}{}</div>\n", html_escaped(sample.name),
                  picture_of_boxes(page, as_detections(sample.objects), truth, "labels"),
                  last.table_of ? marked_cells(labelled, last.table_of(index, words)) : "");
  for (const auto& [title, results] : models) {
    const ImageScores& image = results->scores.per_image[index];
    html +=
        fmt::format("<div><p><b>{}: {:.3f}</b> {}</p>{}{}</div>\n", title, image.score, list_of_errors(image),
                    picture_of_boxes(page, detections_in(index, results->detections, results->threshold), truth, title),
                    last.table_of ? marked_cells(results->table_of(index, words), labelled) : "");
  }
  return html + "</div>\n";
}

std::string changes_section(const Dataset& truth, const ModelResults& results, const ModelResults& before) {
  std::string html;
  for (const int sign : {-1, 1}) {
    const std::vector<size_t> most =
        heaviest(truth.samples.size(), kChangesShown, [&](size_t i) { return sign * change_of(results.scores, i); });
    html +=
        fmt::format("<h2>What got {}</h2>\n{}", sign < 0 ? "worse" : "better", most.empty() ? "<p>Nothing.</p>\n" : "");
    for (const size_t i : most) html += side_by_side(truth, i, {{"Baseline", &before}, {"Model", &results}});
  }
  return html;
}

std::string images_section(const Scores& scores) {
  std::string html = fmt::format("<h2>Each image</h2>\n<table><tr><th>image</th><th>score</th>{}<th>errors</th></tr>\n",
                                 scores.baseline ? "<th>change</th>" : "");
  for (const size_t i :
       heaviest(scores.per_image.size(), kMostRowsListed, [&](size_t k) { return 2 - scores.per_image[k].score; })) {
    const ImageScores& image = scores.per_image[i];
    html += fmt::format("<tr><td>{}</td><td>{:.3f}</td>{}<td>{}</td></tr>\n", html_escaped(image.file), image.score,
                        scores.baseline ? fmt::format("<td>{:+.3f}</td>", change_of(scores, i)) : "",
                        list_of_errors(image));
  }
  return html + "</table>\n" +
         (scores.per_image.size() > kMostRowsListed ? "<p>These are the worst. --json has all.</p>\n" : "");
}

}  // namespace

std::string evaluation_report(const Dataset& truth, const ModelResults& results, const ModelResults& before) {
  const Scores& scores = results.scores;
  std::string html = fmt::format("<pre>{}</pre>\n<p>An image's score is {}. A box counts from a score of {:g}.</p>\n",
                                 html_escaped(scores.text()),
                                 results.table_of ? "its GriTS-Con" : "the F1 of its boxes", results.threshold);
  const Tally counts = tally(truth, results.detections, results.threshold);
  html += errors_section(scores) + detector_sections(truth, results.detections, scores, counts, results.threshold) +
          doubts_section(scores);
  if (scores.baseline) html += changes_section(truth, results, before);
  const std::vector<size_t> worst =
      heaviest(truth.samples.size(), kWorstShown, [&](size_t i) { return 1 - scores.per_image[i].score; });
  html += fmt::format("<h2>The worst images</h2>\n{}", worst.empty() ? "<p>None has a mistake.</p>\n" : "");
  for (const size_t i : worst) html += side_by_side(truth, i, {{"Model", &results}});
  return web_page(kEvaluationTitle, html + images_section(scores));
}

bool is_evaluation_report(const fs::path& file) {
  return read_start(file, 256).find(fmt::format("<title>{}</title>", kEvaluationTitle)) != std::string::npos;
}

}  // namespace detr
