// What is installed is enough for a program: the command line is one.
#include "base/files.h"
#include "base/text.h"
#include "detr/tables.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

// By the rule of cmake/install.cmake.
bool is_installed(const fs::path& header) { return read_text(header).starts_with("// Public API"); }

std::vector<fs::path> includes_of(const fs::path& file) {
  std::vector<fs::path> headers;
  const std::string text = read_text(file);
  for (const std::string_view line : lines_of(text)) {
    if (!line.starts_with("#include")) continue;
    const fs::path header = split(line, "\"<>").at(1);
    if (is_file(header)) headers.push_back(header);
  }
  return headers;
}

TEST(PublicHeaders, AreAllThatTheCommandLineIncludes) {
  int seen = 0;
  for (const fs::path& file : list_folder("tools")) {
    const bool is_code = file.extension() == ".cpp" || file.extension() == ".h";
    if (!is_code || file.filename().string().starts_with("bench_")) continue;
    for (const fs::path& header : includes_of(file)) {
      EXPECT_TRUE(header.parent_path() == "tools" || is_installed(header)) << file << " includes " << header;
      ++seen;
    }
  }
  EXPECT_GT(seen, 20);
}

TEST(PublicHeaders, IncludeOnlyEachOther) {
  int seen = 0;
  for (const char* folder : {"base", "data", "detr", "kernels", "matcher"}) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const fs::path& file = entry.path();
      if (file.extension() != ".h" || !is_installed(file)) continue;
      for (const fs::path& header : includes_of(file))
        EXPECT_TRUE(is_installed(header)) << file << " includes " << header;
      ++seen;
    }
  }
  EXPECT_GT(seen, 10);
}

TEST(WriteTables, WritesWhatReadTableReads) {
  const Table table({{{0, 1}, {0, 1}, "a<b"}, {{1, 2}, {1, 2}, "c, \"d\""}}, "made");
  const std::vector<ExtractedTable> tables = {{.table = table, .source = "a&b.png"}, {.table = table}};
  const TemporaryFolder folder;
  for (const auto& [name, format] :
       {std::pair{"a.html", TableFormat::kHtml}, {"a.csv", TableFormat::kCsv}, {"new/a.json", TableFormat::kJson}}) {
    write_tables(folder / name, std::span(tables).first(1), format);
    EXPECT_EQ(to_csv(read_table(folder / name)), to_csv(table)) << name;
  }
  EXPECT_THAT(format_tables(tables, TableFormat::kHtml), testing::HasSubstr("<h2>a&amp;b.png</h2>"));
  EXPECT_THAT(format_tables(tables, TableFormat::kJson), testing::HasSubstr(R"("file":"a&b.png")"));
  EXPECT_EQ(format_tables(tables, TableFormat::kMarkdown), to_markdown(table) + '\n' + to_markdown(table));
}

}  // namespace
}  // namespace detr::test
