#include "tools/extract_inputs.h"

#include <charconv>
#include <climits>
#include <ranges>

#include "data/data.h"

namespace detr::cli {
namespace {

void append_pages(const fs::path& file, const std::vector<Range>& ranges, const std::string& password,
                  std::vector<InputPage>& pages) {
  const auto document = std::make_shared<const Document>(file, password);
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
  log_message(LogLevel::kWarning, fault);
}

}  // namespace

std::string InputPage::name() const {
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
  throw CLI::ValidationError(
      fmt::format("--pages: expected pages counted from 1, such as 1,4-7 or 10-, found \"{}\"", text));
}

std::vector<fs::path> list_files(const std::vector<fs::path>& inputs) {
  std::vector<fs::path> files;
  for (const fs::path& input : inputs) std::ranges::move(list_images_and_pdfs(input), std::back_inserter(files));
  return files;
}

std::vector<InputPage> list_pages(const std::vector<fs::path>& files, const std::vector<Range>& ranges,
                                  const std::string& password) {
  std::vector<InputPage> pages;
  for (const fs::path& file : files) {
    try {
      if (is_document(file)) {
        append_pages(file, ranges, password, pages);
      } else {
        pages.push_back({file});
      }
    } catch (const Error&) {
      pages.push_back({.file = file, .fault = std::current_exception()});
    }
  }
  return pages;
}

}  // namespace detr::cli
