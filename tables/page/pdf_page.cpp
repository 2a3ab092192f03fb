#include "tables/page/pdf_page.h"

#include <algorithm>
#include <utility>

#include "tables/geometry.h"
#include "tables/page/glyphs.h"
#include "tables/page/marks.h"
#include "tables/page/overprints.h"
#include "tables/page/raised.h"
#include "tables/page/tags.h"

namespace detr {
namespace {

constexpr int kFewestPrintedMarks = 8;

cv::Rect2d as_rect(const Box& box) { return {box.x, box.y, box.w, box.h}; }

// Text that is clipped runs up to its cell's edge. Ending it a little sooner keeps it apart from the next cell's.
void end_cut_text(std::vector<Letter>& letters) {
  while (letters.back().is_blank()) letters.pop_back();
  const Letter last = letters.back();
  const double end = last.box.br().x - (0.6 * last.box.height);
  for (auto letter = letters.rbegin();
       letter != letters.rend() && letter->object == last.object && last.direction.x > 0.99; ++letter) {
    if (letter->box.br().x <= end) break;
    for (cv::Rect2d* box : {&letter->box, &letter->ink})
      *box = {std::min(box->x, end), box->y, std::max(end - box->x, 0.01), box->height};
  }
  letters.push_back({.code = U' ', .object = last.object});
}

bool touch(const Letter& before, const Letter& next) {
  return before.direction.x > 0.99 && next.origin.x > before.origin.x &&
         std::abs(next.origin.y - before.origin.y) < 0.05 * before.size &&
         next.ink.x - before.ink.br().x < 0.15 * before.size;
}

// A space goes with the letter before it.
std::vector<Letter> letters_where(std::span<const Letter> all, const std::function<bool(size_t)>& is_kept) {
  std::vector<Letter> kept;
  size_t last = all.size();  // the last letter that was kept
  bool keeping = false;
  int run = 0;  // of letters that were kept of this object
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].is_blank()) {
      if (keeping) kept.push_back(all[i]);
    } else if (is_kept(i)) {
      // PDFium sees gaps where only the font changes, as for a ligature, and round a copy.
      const bool follows = last < i && (!keeping || touch(all[last], all[i]));
      while (follows && kept.back().object < 0) kept.pop_back();
      run = last < i && all[last].object == all[i].object ? run + 1 : 1;
      kept.push_back(all[last = i]);
      keeping = true;
    } else if (std::exchange(keeping, false) && run > 2 && all[last].object == all[i].object) {
      end_cut_text(kept);
    }
  }
  return kept;
}

class PdfPage final : public Page {
 public:
  explicit PdfPage(PdfContent content) : content_(std::move(content)), glance_side_(kSideToGlance * sheets()) {
    const std::vector<Letter> letters = content_.letters();
    sight_ = look_at(content_, letters, glance_side_);
    const bool is_scan = std::ranges::any_of(content_.objects(), [&](const PdfObject& object) {
      return object.type == pdfium::kImage && 2 * object.box.area() > size().area();
    });
    const std::vector<int> drawn = sight_.contrast;
    hide_copies(letters, sight_);
    const std::set<int> watermarks = find_watermarks(letters, sight_, is_scan);
    if (!watermarks.empty()) {
      content_.show_text([&](int object) { return !watermarks.contains(object); });
      sight_.whole.release();
    }
    if (sight_.whole.empty()) sight_.whole = content_.draw(glance_side_);
    std::vector<Letter> seen = letters_where(
        letters, [&](size_t i) { return sight_.contrast[i] > 0 && !watermarks.contains(letters[i].object); });
    for (const Letter& letter : seen) {
      if (letter.direction.x < -0.9) upside_down_.push_back(letter.origin);
    }
    check_glyphs(seen, content_);
    words_ = words_of_letters(with_raised_text_marked(std::move(seen)));
    // OCR programs leave their text undrawn, or lay the whole scan over it. Any other that is covered stays out.
    add_hidden_text(letters_where(
        letters, [&](size_t i) { return drawn[i] == 0 && (is_scan || content_.is_never_drawn(letters[i])); }));
    std::ranges::move(content_.typed_words(), std::back_inserter(words_));
    std::erase_if(words_, [&](const Word& word) {
      return !cv::Rect2d({}, size())
                  .contains(cv::Point2d(word.box.x + (word.box.w / 2), word.box.y + (word.box.h / 2)));
    });
  }

  [[nodiscard]] cv::Size2d size() const override { return content_.size(); }
  [[nodiscard]] std::vector<Word> words() const override { return words_; }

  [[nodiscard]] cv::Mat picture(double long_side) const override {
    return long_side == glance_side_ ? sight_.whole : content_.draw(long_side);
  }

  [[nodiscard]] cv::Mat without_text() const override {
    const auto hidden = std::ranges::count(words_, std::optional(kHiddenText), &Word::confidence);
    return 2 * hidden > std::ssize(words_) ? cv::Mat() : sight_.without_text.pixels;
  }

  [[nodiscard]] bool is_upside_down() const override { return upside_down_.size() > 2 * words_.size(); }

  [[nodiscard]] std::vector<std::vector<Cell>> tagged_tables() const override {
    return read_table_tags(content_.page(), content_.objects());
  }

  // Print may also be drawn as outlines, or be a scan in many strips.
  [[nodiscard]] bool may_have_print() const override {
    const auto could_hold_a_table = [&](const PdfObject& object) {
      return object.type == pdfium::kImage && object.box.area() > 0.005 * size().area();
    };
    return std::ranges::any_of(content_.objects(), could_hold_a_table) ||
           count_printed_marks({{}, size()}, sight_.without_text) >= kFewestPrintedMarks;
  }

  [[nodiscard]] Besides besides_words(const Box& area) const override {
    Besides found{find_marks(content_, sight_.without_text, as_rect(area), words_)};
    int64_t printed = 0;
    for (const PdfObject& object : content_.objects()) {
      const cv::Rect2d part = object.box & as_rect(area);
      if (object.type == pdfium::kImage && part.area() > 0.01 * area_of(area))
        printed += count_printed_marks(part, sight_.without_text);
    }
    const auto own = std::ranges::count_if(words_, [&](const Word& word) { return share_in(word.box, area) > 0.5; });
    found.has_print = printed >= kFewestPrintedMarks && 2 * printed > own;
    found.upside_down =
        std::ranges::count_if(upside_down_, [&](cv::Point2d place) { return as_rect(area).contains(place); }) > 2 * own;
    if (found.has_print) found.marks.clear();
    return found;
  }

 private:
  void add_hidden_text(const std::vector<Letter>& letters) {
    const std::vector<Word> seen = words_;
    for (Word& word : words_of_letters(letters)) {
      const auto overlaps = [&](const Word& other) {
        return std::max(share_in(word.box, other.box), share_in(other.box, word.box)) > 0.3;
      };
      if (!lies_on_print(word.box, sight_.without_text) || std::ranges::any_of(seen, overlaps)) continue;
      word.confidence = kHiddenText;
      words_.push_back(std::move(word));
    }
  }

  PdfContent content_;
  double glance_side_;
  Sight sight_;
  std::vector<Word> words_;
  std::vector<cv::Point2d> upside_down_;  // where such letters are
};

}  // namespace

std::unique_ptr<Page> as_seen(PdfContent content) { return std::make_unique<PdfPage>(std::move(content)); }

}  // namespace detr
