#include "data/annotations/html_file.h"

#include <libxml/HTMLparser.h>

#include <algorithm>
#include <array>

#include "base/messages.h"
#include "base/unicode.h"

namespace detr {
namespace {

constexpr size_t kLargestHtml = size_t{256} << 20U;

std::string_view view_of(const xmlChar* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

// These recurse no deeper than the 256 levels that libxml2 accepts.
void append_text(const xmlNode* parent, const std::function<bool(HtmlElement)>& left_out, std::string& text) {
  constexpr std::array<std::string_view, 8> kBreaking = {"br", "p", "div", "li", "tr", "td", "th", "hr"};
  for (const xmlNode* node = parent->children; node != nullptr; node = node->next) {
    const std::string_view name = view_of(node->name);
    if (node->type == XML_TEXT_NODE) text += view_of(node->content);
    if (node->type != XML_ELEMENT_NODE || name == "script" || name == "style") continue;
    if (left_out && left_out(HtmlElement(node))) continue;
    const char* gap = std::ranges::find(kBreaking, name) != kBreaking.end() ? " " : "";
    append_text(node, left_out, text += gap);
    text += gap;
  }
}

void collect(const xmlNode* parent, const std::function<bool(HtmlElement)>& wanted, std::vector<HtmlElement>& found) {
  for (const xmlNode* node = parent->children; node != nullptr; node = node->next) {
    if (node->type != XML_ELEMENT_NODE) continue;
    if (wanted(HtmlElement(node))) {
      found.emplace_back(node);
    } else {
      collect(node, wanted, found);
    }
  }
}

}  // namespace

std::string_view HtmlElement::name() const { return view_of(node_->name); }

std::string HtmlElement::attribute(const char* name) const {
  const std::unique_ptr<xmlChar, xmlFreeFunc> value(xmlGetProp(node_, reinterpret_cast<const xmlChar*>(name)), xmlFree);
  return std::string(view_of(value.get()));
}

std::string HtmlElement::text(const std::function<bool(HtmlElement)>& left_out) const {
  std::string text;
  append_text(node_, left_out, text);
  return single_spaced(text);
}

long HtmlElement::line() const { return xmlGetLineNo(node_); }

std::vector<HtmlElement> HtmlElement::find(const std::function<bool(HtmlElement)>& wanted) const {
  std::vector<HtmlElement> found;
  collect(node_, wanted, found);
  return found;
}

HtmlFile::HtmlFile(std::string_view text, const std::string& name) {
  if (text.size() > kLargestHtml)
    throw InputError("{}: expected at most {} bytes of HTML, found {}.", name, kLargestHtml, text.size());
  const std::string valid = as_utf8(text);
  const std::unique_ptr<htmlParserCtxt, decltype(&htmlFreeParserCtxt)> parser(htmlNewParserCtxt(), htmlFreeParserCtxt);
  document_.reset(
      htmlCtxtReadMemory(parser.get(), valid.data(), static_cast<int>(valid.size()), nullptr, "UTF-8",
                         HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC),
      xmlFreeDoc);
  const xmlError* fault = xmlCtxtGetLastError(parser.get());
  if (fault != nullptr && fault->level == XML_ERR_FATAL) {
    throw InputError("{}:{}: cannot read this HTML: {}.", name, fault->line,
                     single_spaced(fault->message != nullptr ? fault->message : ""));
  }
  if (!document_ || xmlDocGetRootElement(document_.get()) == nullptr)
    throw InputError("{}: expected HTML, found no element.", name);
}

HtmlElement HtmlFile::root() const { return HtmlElement(xmlDocGetRootElement(document_.get())); }

}  // namespace detr
