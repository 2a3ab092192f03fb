#include "tables/page/tesseract.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <opencv2/imgcodecs.hpp>

#include "base/installed.h"
#include "base/messages.h"
#include "base/text.h"
#include "tables/page/child_process.h"
#include "tables/page/ppocr.h"
#include "tables/tables.h"

namespace detr {
namespace {

constexpr const char* kTesseractRemedy =
    "Reading text from a picture needs Tesseract. Set DETR_TESSERACT to one that works, or use --ocr never. With pip, "
    "detr-cpp[ocr] reads the Latin script, Chinese and Japanese without it, if no --language is given.";

std::string run_tesseract(std::vector<std::string> arguments, std::string_view input = {}) try {
  constexpr std::chrono::seconds kPatience{30};  // it prints after each line of text
  arguments.insert(arguments.begin(), tesseract_program());
  return output_of(arguments, {"OMP_THREAD_LIMIT=1"}, input, kPatience);  // pages are shared out among our own threads
} catch (const Error& error) {
  throw InputError("{}\n{}", error.what(), kTesseractRemedy);
}

}  // namespace

std::vector<std::vector<Word>> recognise_lines(std::span<const cv::Mat> lines, const std::string& language,
                                               LineMode mode) {
  enum TsvColumn : uint8_t {
    kLevel,
    kPage,
    kBlock,
    kParagraph,
    kLine,
    kWord,
    kLeft,
    kTop,
    kWidth,
    kHeight,
    kConfidence,
    kText,
    kFields
  };
  std::vector<std::vector<Word>> words(lines.size());
  if (lines.empty()) return words;
  std::vector<uint8_t> pages;
  cv::imencodemulti(".tif", std::vector(lines.begin(), lines.end()), pages,
                    {cv::IMWRITE_TIFF_COMPRESSION, cv::IMWRITE_TIFF_COMPRESSION_NONE});
  const std::string table =
      run_tesseract({"stdin", "stdout", "-l", language, "--dpi", "300", "--psm", std::to_string(static_cast<int>(mode)),
                     "-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0"},
                    {reinterpret_cast<const char*>(pages.data()), pages.size()});
  const std::vector<std::string_view> rows = lines_of(table);
  const auto answered = std::ranges::count_if(rows, [](std::string_view row) { return row.starts_with("1\t"); });
  if (answered != std::ssize(lines) || !table.ends_with('\n')) {
    throw InputError("{}: its output is cut off, at line {} of {}.\n{}", tesseract_program(), answered, lines.size(),
                     kTesseractRemedy);
  }
  for (const std::string_view line : rows) {
    const std::vector<std::string_view> fields = split(line, "\t");
    if (fields.size() != kFields || !parse_number(fields[kPage]) || trimmed(fields[kText]).empty()) continue;
    const auto number = [&](TsvColumn field) { return parse_number(fields[field]).value_or(0); };
    words.at(static_cast<size_t>(number(kPage)) - 1)
        .push_back({.box = {number(kLeft), number(kTop), number(kWidth), number(kHeight)},
                    .text = std::string(trimmed(fields[kText])),
                    .confidence = std::clamp(number(kConfidence) / 100, 0.0, 1.0)});
  }
  return words;
}

double least_confidence(const std::vector<Word>& words) {
  return words.empty() ? -1 : std::ranges::min(words, {}, &Word::confidence).confidence.value_or(0);
}

std::vector<std::string> installed_languages() {
  const std::string listing = run_tesseract({"--list-langs"});
  const std::vector<std::string_view> lines = lines_of(listing);
  return {lines.begin() + (lines.empty() ? 0 : 1), lines.end()};
}

void require_ocr(const std::string& language) {
  if (language == "auto" && has_ppocr()) return;
  const std::vector<std::string> known = installed_languages();
  const std::vector<std::string_view> wanted = split(language == "auto" ? "eng" : std::string_view(language), "+");
  if (!wanted.empty() &&
      std::ranges::all_of(wanted, [&](std::string_view name) { return std::ranges::count(known, name) > 0; }))
    return;
  throw InputError("--language: expected Tesseract's names, joined by +, and found \"{}\".\nIt has {}.", language,
                   fmt::join(known, " "));
}

}  // namespace detr
