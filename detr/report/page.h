// A report's web page: one file, with no script and nothing to fetch.
#pragma once

#include <fmt/format.h>

#include "base/text.h"

namespace detr {

inline std::string web_page(std::string_view title, std::string_view body) {
  constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 sans-serif; max-width: 1280px; margin: 2em auto; padding: 0 1em; color: #222 }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(480px, 100%), 1fr)); gap: 1em; align-items: start }
svg { width: 100%; height: auto }
img { max-width: 100%; justify-self: start; border: 1px solid #ccc }
table { border-collapse: collapse; justify-self: start }
td, th { padding: .25em .8em; text-align: right; border-bottom: 1px solid #ddd }
td:first-child, th:first-child { text-align: left }
td, h1, h3 { overflow-wrap: anywhere }
.bar { height: 1em; background: #0072b2 }
.cells td, .cells th { border: 1px solid #ccc; text-align: left; font-size: 13px }
.cells { overflow-x: auto }
.differs { background: #ffd9c2 }
)";
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{0}</title><style>{1}</style></head><body>\n"
      "<h1>{0}</h1>\n{2}</body></html>\n",
      html_escaped(title), kStyle, body);
}

}  // namespace detr
