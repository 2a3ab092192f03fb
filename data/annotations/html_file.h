// HTML as people and programs really write it, read by libxml2. Nothing that it refers to is fetched.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): libxml2's names
struct _xmlDoc;
struct _xmlNode;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace detr {

class HtmlElement {
 public:
  explicit HtmlElement(const _xmlNode* node) : node_(node) {}

  [[nodiscard]] std::string_view name() const;                  // in lower case, as are those of attributes
  [[nodiscard]] std::string attribute(const char* name) const;  // empty if it is missing
  [[nodiscard]] long line() const;

  // As a browser shows it, on one line.
  [[nodiscard]] std::string text(const std::function<bool(HtmlElement)>& left_out = {}) const;

  // The elements below this one that `wanted` accepts, in order. It does not look within those.
  [[nodiscard]] std::vector<HtmlElement> find(const std::function<bool(HtmlElement)>& wanted) const;

 private:
  const _xmlNode* node_;
};

class HtmlFile {
 public:
  HtmlFile(std::string_view text, const std::string& name);
  [[nodiscard]] HtmlElement root() const;

 private:
  std::shared_ptr<_xmlDoc> document_;
};

}  // namespace detr
