#include "tools/reading.h"

#include <fstream>

namespace detr::cli {
namespace {

// What the library refuses is a wrong call.
std::function<void(const std::string&)> checked_by(std::function<void(const std::string&)> parse) {
  return [parse = std::move(parse)](const std::string& text) {
    try {
      parse(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
}

}  // namespace

Pointing PointingFlags::parse(std::vector<fs::path>& inputs) const {
  std::vector<std::string> all = areas;
  const auto is_area = [&](const fs::path& input) {
    return !areas.empty() && std::ranges::count(input.native(), ',') == 3 &&
           input.native().find_first_not_of("0123456789.,- ") == std::string::npos;
  };
  std::ranges::copy_if(inputs, std::back_inserter(all), is_area);
  std::erase_if(inputs, is_area);
  if (inputs.empty()) throw CLI::RequiredError("A file or a folder");
  return parse_pointing(all, columns, template_file);
}

void add_pointing_options(CLI::App& command, PointingFlags& flags) {
  CLI::Option* area =
      command.add_option("--area", flags.areas, "Where a table is, from the top left: a PDF's points, or pixels")
          ->type_name("X,Y,W,H")
          ->allow_extra_args(false)
          ->each(checked_by([](const std::string& text) { parse_pointing({text}); }));
  CLI::Option* columns = command.add_option("--columns", flags.columns, "The edges between columns, in the same units")
                             ->type_name("X,X,...")
                             ->each(checked_by([](const std::string& text) { parse_pointing({}, text); }));
  command.add_option("--template", flags.template_file, "Areas and columns by page, as `review` or Tabula saves them")
      ->type_name("FILE")
      ->excludes(area, columns);
}

void add_pages_option(CLI::App& command, std::string& pages) {
  command.add_option("--pages", pages, "Of each document, such as 1,4-7 or 10- (default: all)")
      ->each(checked_by(parse_pages));
}

std::string read_password(const fs::path& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string line;
  if (!std::getline(std::ifstream(file), line)) {
    throw Error(fmt::format("--password-file {}: expected a file with the password on its first line.", file.string()));
  }
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  return line.substr(0, line.find('\r'));
}

}  // namespace detr::cli
