#include "base/unicode.h"

#include "tests/support/files.h"

namespace detr::test {
namespace {

using namespace std::string_literals;

TEST(Unicode, EachByteThatIsNotUtf8IsWindows1252) {
  EXPECT_EQ(as_utf8("Größe 😀, Gr\xF6\xDF"
                    "e \x80\x96\x81"),
            "Größe 😀, Größe €–\uFFFD");
  // Too long a form, a surrogate, past U+10FFFF, and cut off.
  EXPECT_EQ(code_points("\xC0\xAF \xED\xA0\x80 \xF5\x80\x80\x80 \xE2\x82"), U"À¯ í\u00A0€ õ€€€ â‚");
}

TEST(Unicode, TextOfAnyLengthIsKept) {
  std::string text;
  for (int i = 0; i < 20000; ++i) text += "a😀é";
  EXPECT_EQ(as_utf8(text + "\xE9" + text), text + "é" + text);
  EXPECT_EQ(as_utf8(""), "");
}

TEST(Unicode, Utf16IsReadWithOrWithoutItsMark) {
  const TemporaryFolder folder;
  const auto read = [&](const std::string& bytes) {
    write_file(folder / "a.txt", bytes);
    return read_text(folder / "a.txt");
  };
  const std::string little = "x\0\xE9\0\x3D\xD8\0\xDE"s;
  const std::string big = "\0x\0\xE9\xD8\x3D\xDE\0"s;
  for (const std::string& bytes : {little, big, "\xFF\xFE" + little, "\xFE\xFF" + big, little + "\n"}) {
    EXPECT_EQ(read(bytes), "xé😀");
  }
  EXPECT_EQ(read("x\0\x3D\xD8y\0\x3D\xD8"s), "x\uFFFDy\uFFFD");
}

}  // namespace
}  // namespace detr::test
