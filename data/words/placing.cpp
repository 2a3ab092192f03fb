#include "data/words/placing.h"

#include <algorithm>
#include <cmath>

#include "base/messages.h"
#include "base/text.h"
#include "data/images/image.h"
#include "data/images/ink.h"

namespace detr {
namespace {

// Rendering rounds a page's size, and `pdftoppm` up.
constexpr double kShapeTolerance = 0.02;

// Of the share of words on ink: what leaves no doubt, and the lead by which one choice beats another.
constexpr double kSure = 0.9, kClearLead = 0.05;

constexpr size_t kMostPagesTried = 30;

// `pdftoppm` names its images NAME-1.png or NAME-01.png.
class NumberedImage {
 public:
  explicit NumberedImage(const fs::path& image) : image_(image), start_(image.stem().string()) {
    digits_ = start_.size() - (start_.find_last_not_of("0123456789") + 1);
    number_ = static_cast<int64_t>(std::min(parse_number(start_.substr(start_.size() - digits_)).value_or(0), 1e9));
    start_.resize(start_.size() - digits_);
  }

  [[nodiscard]] int64_t number() const { return number_; }

  // The number of the first, if it is one of exactly `count` images in a row.
  [[nodiscard]] std::optional<int64_t> first_of(int64_t count) const {
    if (number_ == 0) return {};
    int64_t first = number_ <= count && exists(1) ? 1 : number_;
    while (first > 1 && number_ - first < count && exists(first - 1)) --first;
    const bool whole = number_ - first < count && exists(first + count - 1) && !exists(first + count);
    return whole ? std::optional(first) : std::nullopt;
  }

 private:
  [[nodiscard]] bool exists(int64_t number) const {
    return std::ranges::any_of(std::array{digits_, size_t{1}}, [&](size_t digits) {
      return is_file(image_.parent_path() /
                     fmt::format("{}{:0{}}{}", start_, number, digits, image_.extension().string()));
    });
  }

  fs::path image_;
  std::string start_;
  size_t digits_;
  int64_t number_;
};

std::vector<Word> scaled(std::vector<Word> words, const cv::Vec2d& by) {
  for (Word& word : words) word.box = {word.box.x * by[0], word.box.y * by[1], word.box.w * by[0], word.box.h * by[1]};
  return words;
}

class Placer {
 public:
  Placer(const std::vector<WordsPage>& pages, const fs::path& image, cv::Size size, const WordsRequest& request)
      : pages_(pages), image_(image), size_(size), request_(request) {}

  std::vector<Word> place() {
    const WordsPage& page = choose_page();
    const std::optional<cv::Vec2d> usual = usual_scale(page);
    if (!usual) {
      throw InputError(
          "{}: its page has another shape than {}, which is {} x {} pixels.\nGive the words of this very image, or the "
          "whole page with --detector, or --words-scale.{}",
          request_.file.string(), image_.string(), size_.width, size_.height,
          page.by_poppler ? " Give -cropbox to both pdftoppm and pdftotext, or to neither." : "");
    }
    return scaled(page.words, page.by_poppler ? best_scale(page).second : *usual);
  }

 private:
  // Nothing if the page has another shape than the image.
  [[nodiscard]] std::optional<cv::Vec2d> usual_scale(const WordsPage& page) const {
    if (request_.scale > 0) return cv::Vec2d::all(request_.scale);
    if (page.width < 1 || page.height < 1) return cv::Vec2d(1, 1);
    const auto is_like = [&](double shape) { return std::abs((shape / size_.aspectRatio()) - 1) <= kShapeTolerance; };
    if (is_like(page.width / page.height)) return cv::Vec2d(size_.width / page.width, size_.height / page.height);
    // `pdftotext` gives a turned page's words as they are shown, but its size as it is stored.
    if (!page.by_poppler || !is_like(page.height / page.width)) return {};
    return cv::Vec2d(size_.width / page.height, size_.height / page.width);
  }

  // `pdftotext -r` scales the words, and leaves the page's size in points. Gives the share of words on ink too.
  std::pair<double, cv::Vec2d> best_scale(const WordsPage& page) {
    const std::optional<cv::Vec2d> usual = usual_scale(page);
    if (!usual) return {};
    std::pair best(share(page, *usual), *usual);
    if (!page.by_poppler || request_.scale > 0) return best;
    constexpr double kPointsAnInch = 72;
    const double to_beat = std::max(best.first + kClearLead, kLeastShareOnInk);
    for (const double dpi : {kPointsAnInch * (*usual)[0], 150.0, 300.0, 200.0, 100.0, 96.0, 144.0, 600.0}) {
      if (best.first >= kSure) break;
      const cv::Vec2d scale = *usual * (kPointsAnInch / dpi);
      if (const double found = share(page, scale); found >= std::max(to_beat, best.first)) best = {found, scale};
    }
    return best;
  }

  double share(const WordsPage& page, const cv::Vec2d& scale) {
    if (grey_.empty() && is_file(image_)) grey_ = read_upright(image_, Colour::kGrey);
    return grey_.size() == size_ ? share_on_ink(grey_, scaled(page.words, scale), BoxFit::kTight) : 0;
  }

  const WordsPage& choose_page() {
    if (request_.page == 0 && pages_.size() == 1) return pages_[0];
    const NumberedImage named(image_);
    const int64_t number = request_.page > 0 ? request_.page : named.number();
    const auto numbered = std::ranges::find(pages_, number, &WordsPage::number);
    if (number > 0 && numbered != pages_.end() && (request_.page > 0 || numbered->by_poppler)) return *numbered;
    const int64_t count = std::ssize(pages_);
    if (request_.page > 0 && number <= count) return pages_[number - 1];
    if (request_.page == 0) {
      // With `pdftotext -f`, the file's first page is not the document's, and the file does not say so.
      if (const auto first = named.first_of(count)) return pages_[number - *first];
      if (const WordsPage* page = page_by_ink(number)) return *page;
    }
    throw InputError("{} has {} pages.\nSay which one {} is, with --page.", request_.file.string(), count,
                     image_.string());
  }

  // The page of that number, unless an earlier one clearly fits better. Without such a page, one must stand out.
  const WordsPage* page_by_ink(int64_t number) {
    const bool named = number >= 1 && number <= std::ssize(pages_);
    const size_t end = named ? number : pages_.size();
    std::vector<std::pair<double, const WordsPage*>> fits;
    for (size_t i = end; i > 0 && fits.size() < kMostPagesTried; --i) {
      fits.emplace_back(pages_[i - 1].words.empty() ? 0 : best_scale(pages_[i - 1]).first, &pages_[i - 1]);
      if (named && fits[0].first + kClearLead > 1) break;
    }
    const auto own = fits[0];
    fits.emplace_back(0, nullptr);
    std::ranges::stable_sort(fits, std::greater(), [](const auto& fit) { return fit.first; });
    if (fits[0].first >= std::max(kLeastShareOnInk, (named ? own : fits[1]).first + kClearLead)) return fits[0].second;
    return named ? own.second : nullptr;
  }

  const std::vector<WordsPage>& pages_;
  const fs::path& image_;
  cv::Size size_;
  const WordsRequest& request_;
  cv::Mat grey_;
};

}  // namespace

std::vector<Word> place_words(const std::vector<WordsPage>& pages, const fs::path& image, cv::Size size,
                              const WordsRequest& request) {
  return pages.empty() ? std::vector<Word>() : Placer(pages, image, size, request).place();
}

}  // namespace detr
