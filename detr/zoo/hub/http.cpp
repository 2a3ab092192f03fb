#include "detr/zoo/hub/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <fstream>
#include <memory>

#include "base/log.h"
#include "base/messages.h"
#include "base/text.h"

namespace detr::hub {
namespace {

constexpr long kMostRedirects = 10;
constexpr size_t kLongestReason = 300;

// Loaded for the first download, so that a program which makes none need not have it.
void* curl_symbol(const char* name) {
  static void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (void* symbol = library != nullptr ? dlsym(library, name) : nullptr) return symbol;
  throw InputError("a download needs libcurl.so.4, which cannot be loaded.\nInstall it, or give the model's folder.");
}

#define DETR_CURL(function) reinterpret_cast<decltype(&(function))>(curl_symbol(#function))

class Transfer {
 public:
  explicit Transfer(const Request& request) {
    if (!curl_) throw std::bad_alloc();
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, request.url.starts_with("https:") ? "https" : "http,https");
    set(CURLOPT_USERAGENT, "detr-cpp");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    set(CURLOPT_HEADERFUNCTION, note_header);
    set(CURLOPT_HEADERDATA, &response_);
    if (!request.token.empty()) {
      // libcurl withholds this from any other host that a redirect names.
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    for (const char* name : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
      if (const char* bundle = std::getenv(name); bundle != nullptr && *bundle != 0) set(CURLOPT_CAINFO, bundle);
    }
  }

  template <typename T>
  void set(CURLoption option, T value) {
    DETR_CURL(curl_easy_setopt)(curl_.get(), option, value);
  }

  Response perform() {
    code = DETR_CURL(curl_easy_perform)(curl_.get());
    if (code == CURLE_OK || code == CURLE_HTTP_RETURNED_ERROR) {
      DETR_CURL(curl_easy_getinfo)(curl_.get(), CURLINFO_RESPONSE_CODE, &response_.status);
    }
    response_.fault = DETR_CURL(curl_easy_strerror)(code);
    return response_;
  }

  CURLcode code = CURLE_OK;

 private:
  static size_t note_header(const char* data, size_t /*one*/, size_t size, void* response) {
    const std::string_view line(data, size);
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      static_cast<Response*>(response)->headers[lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
    }
    return size;
  }

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{DETR_CURL(curl_easy_init)(), DETR_CURL(curl_easy_cleanup)};
  Response response_;
};

size_t write_on(const char* data, size_t /*one*/, size_t size, void* stream) {
  return static_cast<std::ofstream*>(stream)->write(data, static_cast<std::streamsize>(size)) ? size : 0;
}

struct Progress {
  std::string label;
  curl_off_t before, shown = -1;
};

int show_progress(void* state, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  constexpr curl_off_t kMegabyte = 1'000'000;
  auto& progress = *static_cast<Progress*>(state);
  const curl_off_t megabytes = (progress.before + done) / kMegabyte;
  if (total > kMegabyte && std::exchange(progress.shown, megabytes) != megabytes) {
    log_message(LogLevel::kProgress,
                fmt::format("{}: {} of {} MB", progress.label, megabytes, (progress.before + total) / kMegabyte));
  }
  return 0;
}

}  // namespace

std::string Response::describe() const {
  if (status == 0) return fault;
  const std::string reason = header(headers.contains("x-error-message") ? "x-error-message" : "x-error-code");
  return fmt::format("HTTP status {}{}", status, reason.empty() ? "" : " (" + reason.substr(0, kLongestReason) + ")");
}

Response head(const Request& request) {
  Transfer transfer(request);
  transfer.set(CURLOPT_NOBODY, 1L);
  return transfer.perform();
}

Response append_to_file(const Request& request, const fs::path& file, const std::string& label) {
  std::ofstream stream(file, std::ios::binary | std::ios::app | std::ios::ate);
  Progress progress{label, std::max<curl_off_t>(stream.tellp(), 0)};
  Transfer transfer(request);
  transfer.set(CURLOPT_FOLLOWLOCATION, 1L);
  transfer.set(CURLOPT_MAXREDIRS, kMostRedirects);
  transfer.set(CURLOPT_FAILONERROR, 1L);
  transfer.set(CURLOPT_RESUME_FROM_LARGE, progress.before);
  transfer.set(CURLOPT_WRITEFUNCTION, write_on);
  transfer.set(CURLOPT_WRITEDATA, &stream);
  transfer.set(CURLOPT_NOPROGRESS, 0L);
  transfer.set(CURLOPT_XFERINFOFUNCTION, show_progress);
  transfer.set(CURLOPT_XFERINFODATA, &progress);
  Response response = transfer.perform();
  if (progress.shown >= 0) log_message(LogLevel::kProgress, "");
  stream.close();
  if (!stream) {
    throw InputError("{}: cannot write the file: {}.\nCheck the free space, or set HF_HOME to another folder.",
                     file.string(), std::generic_category().message(errno));
  }
  constexpr long kBadRange = 416;
  if (progress.before == 0 || (transfer.code != CURLE_RANGE_ERROR && response.status != kBadRange)) return response;
  fs::resize_file(file, 0);  // this server cannot continue
  return append_to_file(request, file, label);
}

}  // namespace detr::hub
