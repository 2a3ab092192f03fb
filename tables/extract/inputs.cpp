// From what a user names to the images and pages that are to be read.
#include <charconv>
#include <climits>
#include <ranges>

#include "base/messages.h"
#include "base/threads.h"
#include "base/workers.h"
#include "tables/extraction.h"
#include "tables/page/pages.h"

namespace detr {
namespace {

// Opens PDFs in workers to count their pages. A password that was typed is tried on later files too.
class PdfOpener {
 public:
  explicit PdfOpener(const PageChoice& choice) : choice_(choice), password_(choice.password) {}

  [[nodiscard]] std::vector<JobResult> try_all(std::span<const fs::path* const> files) const {
    if (!files.empty()) start_pdfium();
    Jobs jobs{files.size(), choice_.workers > 0 ? choice_.workers : usual_threads(), choice_.timeout};
    jobs.work = [&](size_t i) {
      try {
        return kOpened + std::to_string(Document(*files[i], password_).pages());
      } catch (const Locked& error) {
        return kLocked + std::string(error.what());
      } catch (const Error& error) {
        return kUnreadable + std::string(error.what());
      }
    };
    std::vector<JobResult> results;
    run_in_workers(jobs, [&](size_t /*job*/, JobResult result) { results.push_back(std::move(result)); });
    return results;
  }

  // `tried` is of the password that was given.
  std::shared_ptr<const Document> open(const fs::path& file, JobResult tried) {
    std::string password = choice_.password;
    while (tried.bytes.starts_with(kLocked)) {
      if (password == password_) {
        const std::string typed = choice_.ask_password ? choice_.ask_password(file) : "";
        if (typed.empty()) throw Locked(tried.bytes.substr(1));
        password_ = typed;
      }
      password = password_;
      tried = try_all(std::array{&file})[0];
    }
    if (!tried.mishap.empty()) throw Error(tried.error_of(file.string()));
    if (tried.bytes.starts_with(kUnreadable)) throw Error(tried.bytes.substr(1));
    return std::make_shared<const Document>(file, password, std::stoi(tried.bytes.substr(1)));
  }

 private:
  static constexpr char kOpened = 'o', kLocked = 'l', kUnreadable = 'u';

  const PageChoice& choice_;
  std::string password_;
};

bool is_unopened(const InputPage& input) { return !input.file.empty() && !input.fault && !input.document; }

// A file that cannot even be looked at gets its error later.
bool is_unopened_pdf(const InputPage& input) try {
  return is_unopened(input) && is_pdf_file(input.file);
} catch (const Error&) {
  return false;
}

void append_pages(const fs::path& file, const std::shared_ptr<const Document>& document,
                  const std::vector<Range>& ranges, std::vector<InputPage>& pages) {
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

std::vector<InputPage> list_inputs(const std::vector<fs::path>& inputs, const GivenWords& words) {
  std::vector<InputPage> files;
  for (const fs::path& input : inputs) {
    try {
      for (fs::path& file : words.any() ? list_images({input}) : list_images_and_pdfs(input))
        files.push_back({std::move(file)});
    } catch (const Error&) {
      files.push_back({.file = input, .fault = std::current_exception()});
    }
  }
  return files;
}

std::vector<InputPage> pages_of(std::vector<InputPage> inputs, const PageChoice& choice, const GivenWords& words) {
  const std::vector<Range> ranges = choice.pages.empty() ? std::vector<Range>() : parse_pages(choice.pages);
  if (words.any()) return inputs;
  std::vector<const fs::path*> pdfs;
  for (const InputPage& input : inputs) {
    if (is_unopened_pdf(input)) pdfs.push_back(&input.file);
  }
  PdfOpener opener(choice);
  std::vector<JobResult> tried = opener.try_all(pdfs);
  std::vector<InputPage> pages;
  pages.reserve(inputs.size());
  for (size_t pdf = 0; InputPage& input : inputs) {
    try {
      if (pdf < pdfs.size() && pdfs[pdf] == &input.file) {
        append_pages(input.file, opener.open(input.file, std::move(tried[pdf++])), ranges, pages);
      } else if (is_unopened(input) && is_document(input.file)) {
        append_pages(input.file, std::make_shared<const Document>(input.file), ranges, pages);
      } else {
        pages.push_back(std::move(input));
      }
    } catch (const Error&) {
      pages.push_back({.file = input.file, .fault = std::current_exception()});
    }
  }
  return pages;
}

std::vector<InputPage> list_pages(const std::vector<fs::path>& inputs, const PageChoice& choice,
                                  const GivenWords& words) {
  return pages_of(list_inputs(inputs, words), choice, words);
}

std::vector<fs::path> files_of(std::span<const InputPage> pages) {
  std::vector<fs::path> files;
  for (const InputPage& input : pages) {
    if (input.page == 0 || files.empty() || files.back() != input.file) files.push_back(input.file);
  }
  return files;
}

}  // namespace detr
