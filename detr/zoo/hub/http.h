// The two requests that a download needs, through libcurl.
#pragma once

#include <map>
#include <string>

#include "base/files.h"

namespace detr::hub {

struct Request {
  std::string url;
  std::string token;     // goes to the url's own host, port and scheme alone
  long timeout_seconds;  // for connecting, and for any silence
};

struct Response {
  long status = 0;                             // 0 if there was no whole answer
  std::string fault;                           // why not
  std::map<std::string, std::string> headers;  // by their names in lower case

  [[nodiscard]] std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  [[nodiscard]] bool is_passing_fault() const { return status == 0 || status == 408 || status == 429 || status >= 500; }
  [[nodiscard]] std::string describe() const;
};

// Follows no redirect.
Response head(const Request& request);

// Continues `file` from where it ends, and follows redirects. On a terminal it shows progress under `label`.
Response append_to_file(const Request& request, const fs::path& file, const std::string& label);

}  // namespace detr::hub
