#include <opencv2/core.hpp>
#include <unordered_map>

#include "base/parallel.h"
#include "data/checks/checks.h"
#include "data/images/image.h"
#include "data/words/words.h"

namespace detr {
namespace {

struct Verdict {
  std::string error;
  std::vector<std::string> warnings;
  std::string words_file;
  size_t picture = 0;  // a hash of the pixels; 0 if they are unknown, or all alike
};

std::string orientation_fault(const Sample& sample) {
  const std::optional<ImageHeader> header = read_image_header(sample.path);
  if (!header || header->orientation == 1) return {};
  const bool unturned = header->orientation >= 5 && header->width != header->height &&
                        (header->width > header->height) == (sample.width > sample.height);
  return fmt::format(
      "{} has EXIF orientation {}, and is used {}.\nCheck its boxes with `detr data show`, or save it without EXIF.",
      sample.path, header->orientation,
      unturned ? "as it is stored, since its annotated size shows that it was labelled so" : "turned upright");
}

Verdict judge(const Sample& sample) {
  Verdict verdict;
  try {
    if (sample.path.empty()) {
      throw InputError("the image \"{}\" is annotated but was not found.\nPut it in images/, or remove its annotation.",
                       sample.name);
    }
    const cv::Mat image = read_image(sample, Colour::kGrey);
    if (cv::countNonZero(image != image.data[0]) > 0) {
      verdict.picture = std::hash<std::string_view>()({image.ptr<char>(), image.total()});
    }
    verdict.warnings = {orientation_fault(sample), later_pages_fault(sample.path)};
    if (const fs::path words = words_file_of(sample.path); is_file(words)) {
      verdict.words_file = words.string();
      if (!words_lie_on_ink(image, read_words(words))) {
        verdict.warnings.push_back(
            fmt::format("{}: most of its words do not lie on the text of {}.\nGive this image's words, in its pixels.",
                        words.string(), sample.path));
      }
    }
    std::erase(verdict.warnings, "");
  } catch (const InputError& error) {
    verdict.error = error.what();
  }
  return verdict;
}

}  // namespace

void check_files(const Dataset& dataset, int threads, Findings& findings) {
  std::vector<Verdict> verdicts(dataset.samples.size());
  parallel_each(verdicts.size(), threads, [&](size_t i) { verdicts[i] = judge(dataset.samples[i]); });

  std::unordered_map<size_t, const Sample*> first_with;
  std::unordered_map<std::string, const Sample*> owner_of;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    if (!verdicts[i].error.empty()) findings.errors.push_back(verdicts[i].error);
    std::ranges::copy(verdicts[i].warnings, std::back_inserter(findings.warnings));
    const Sample& owner = *owner_of.try_emplace(verdicts[i].words_file, &sample).first->second;
    if (!verdicts[i].words_file.empty() && owner.path != sample.path) {
      findings.warnings.push_back(
          fmt::format("{} and {} both take their words from {}.\nGive the images different names.", owner.path,
                      sample.path, verdicts[i].words_file));
    }
    const Sample& first = *first_with.try_emplace(verdicts[i].picture, &sample).first->second;
    if (verdicts[i].picture == 0 || first.path == sample.path)
      continue;  // check_labels names a file that is used twice
    findings.warnings.push_back(fmt::format(
        "{} is a duplicate of {}{}", sample.path, first.path,
        first.split == sample.split
            ? ".\nRemove one."
            : fmt::format(
                  ": the same image is in two splits, {} and {}, which flatters the scores.\nRemove it from one.",
                  split_name(first.split), split_name(sample.split))));
  }
}

}  // namespace detr
