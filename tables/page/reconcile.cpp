#include "tables/page/reconcile.h"

#include <map>

#include "data/characters.h"
#include "tables/geometry.h"
#include "tables/page/glyphs.h"

namespace detr {
namespace {

constexpr double kSureReading = 0.85;

bool share_a_place(const Word& a, const Word& b) {
  return std::max(share_in(a.box, b.box), share_in(b.box, a.box)) > 0.3;
}

// OCR is least sure of case and of punctuation.
std::string bare_text(std::string_view text) {
  std::string bare = case_folded(text);
  std::erase_if(bare, [](char letter) { return letter >= 0 && letter < 127 && std::isalnum(letter) == 0; });
  return bare;
}

// The two sources may divide words differently, so they are compared by groups that overlap.
struct Passage {
  std::vector<Word> own, read;

  [[nodiscard]] bool is_sure() const {
    return !read.empty() && std::ranges::all_of(read, [](const Word& word) { return word.confidence >= kSureReading; });
  }
  [[nodiscard]] bool agrees() const { return text_of(own) == text_of(read); }
  [[nodiscard]] bool has_a_wrong_figure() const {
    return is_sure() && !agrees() && text_of(own).find_first_of("0123456789") != std::string::npos;
  }
  [[nodiscard]] bool is_trusted() const {
    return std::ranges::none_of(own, [](const Word& word) { return word.confidence.has_value(); });
  }

  static std::string text_of(std::vector<Word> words) {
    std::ranges::sort(words, {}, [](const Word& word) { return word.box.x; });
    std::string text;
    for (const Word& word : words) text += bare_text(word.text);
    return text;
  }
};

std::vector<Passage> passages_of(std::vector<Word> own, const std::vector<Word>& read) {
  std::vector<Passage> passages;
  passages.reserve(own.size());
  for (Word& word : own) passages.push_back({{std::move(word)}});
  for (const Word& word : read) {
    Passage joined{{}, {word}};
    std::erase_if(passages, [&](const Passage& passage) {
      if (std::ranges::none_of(passage.own, [&](const Word& other) { return share_a_place(word, other); }))
        return false;
      std::ranges::copy(passage.own, std::back_inserter(joined.own));
      std::ranges::copy(passage.read, std::back_inserter(joined.read));
      return true;
    });
    passages.push_back(std::move(joined));
  }
  return passages;
}

}  // namespace

std::vector<Word> reconciled(std::vector<Word> own, const std::vector<Word>& read, bool adds_print) {
  std::vector<Passage> passages = passages_of(std::move(own), read);
  std::map<std::optional<double>, int> agreement;  // for each kind of doubt, how far the sure readings bear it out
  for (const Passage& passage : passages) {
    if (!passage.own.empty() && passage.is_sure()) agreement[passage.own[0].confidence] += passage.agrees() ? 1 : -2;
  }
  std::vector<Word> words;
  for (Passage& passage : passages) {
    if (passage.own.empty()) {
      // Specks, and a picture's details, are read with little confidence.
      if (adds_print && passage.read[0].confidence > 0.3) words.push_back(passage.read[0]);
      continue;
    }
    const std::optional<double> doubt = passage.own[0].confidence;
    if (doubt == kHiddenText && passage.read.empty()) continue;  // it lies on no print after all
    const bool lies = agreement[doubt] < 0 || (agreement[doubt] == 0 && doubt == kDoubtedFont);
    const bool gives_way = !passage.is_trusted() && (lies || passage.has_a_wrong_figure());
    for (Word& word : passage.own) word.confidence.reset();
    std::ranges::move(gives_way ? passage.read : passage.own, std::back_inserter(words));
  }
  return words;
}

}  // namespace detr
