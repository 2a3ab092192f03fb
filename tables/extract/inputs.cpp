// From what a user names to the images and pages that are to be read.
#include <charconv>
#include <climits>
#include <ranges>

#include "base/messages.h"
#include "tables/extraction.h"
#include "tables/page/pages.h"

namespace detr {
namespace {

// A password that was typed is tried on later files too.
std::shared_ptr<const Document> open_document(const fs::path& file, PageChoice& choice) {
  for (;;) {
    try {
      return std::make_shared<const Document>(file, choice.password);
    } catch (const Locked&) {
      std::string typed = choice.ask_password ? choice.ask_password(file) : "";
      if (typed.empty()) throw;
      choice.password = std::move(typed);
    }
  }
}

void append_pages(const fs::path& file, const std::vector<Range>& ranges, PageChoice& choice,
                  std::vector<InputPage>& pages) {
  const std::shared_ptr<const Document> document = open_document(file, choice);
  const size_t before = pages.size();
  for (int page = 1; page <= document->pages(); ++page) {
    const auto holds = [&](Range range) { return range.meets({page, page + 1}); };
    if (ranges.empty() || std::ranges::any_of(ranges, holds)) pages.push_back({file, document, page});
  }
  const auto lies_beyond = [&](Range range) {
    return (range.end == INT_MAX ? range.first : range.end - 1) > document->pages();
  };
  if (std::ranges::none_of(ranges, lies_beyond)) return;
  const std::string fault =
      fmt::format("{}: --pages goes past its last page, which is {}.", file.string(), document->pages());
  if (pages.size() == before) throw Error(fault);
  warn("{}", fault);
}

}  // namespace

std::string InputPage::name() const {
  if (file.empty()) return "the image";
  return page == 0 ? file.string() : fmt::format("{}, page {}", file.string(), page);
}

std::vector<Range> parse_pages(const std::string& text) {
  const auto number = [&](std::string_view digits) {
    int page = 0;
    const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), page);
    return fault == std::errc() && end == digits.end() && page < INT_MAX - 1 ? page : 0;
  };
  std::string list = text;
  std::erase(list, ' ');
  std::vector<Range> ranges;
  for (const auto piece : std::views::split(list, ',')) {
    const std::string_view part(piece.begin(), piece.end());
    const size_t dash = part.find('-');
    const int first = number(part.substr(0, dash));
    const std::string_view last = part.substr(dash + 1);
    ranges.push_back({first, last.empty() ? INT_MAX : number(last) + 1});
  }
  if (!ranges.empty() && std::ranges::all_of(ranges, [](Range range) { return range.first > 0 && range.size() > 0; }))
    return ranges;
  throw InputError("--pages: expected pages counted from 1, such as 1,4-7 or 10-, found \"{}\".", text);
}

std::vector<InputPage> list_pages(const std::vector<fs::path>& inputs, const PageChoice& choice,
                                  const GivenWords& words) {
  const std::vector<Range> ranges = choice.pages.empty() ? std::vector<Range>() : parse_pages(choice.pages);
  PageChoice so_far = choice;
  std::vector<InputPage> pages;
  const auto attempt = [&](const fs::path& file, const auto& work) {
    try {
      work();
    } catch (const Error&) {
      pages.push_back({.file = file, .fault = std::current_exception()});
    }
  };
  for (const fs::path& input : inputs) {
    std::vector<fs::path> files;
    attempt(input, [&] { files = words.any() ? list_images({input}) : list_images_and_pdfs(input); });
    for (const fs::path& file : files) {
      attempt(file, [&] {
        !words.any() && is_document(file) ? append_pages(file, ranges, so_far, pages) : pages.push_back({file});
      });
    }
  }
  return pages;
}

std::vector<fs::path> files_of(std::span<const InputPage> pages) {
  std::vector<fs::path> files;
  for (const InputPage& input : pages) {
    if (input.page == 0 || files.empty() || files.back() != input.file) files.push_back(input.file);
  }
  return files;
}

}  // namespace detr
