#include "detr/zoo/hub/hub.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/messages.h"
#include "base/text.h"
#include "detr/config/model_card.h"
#include "detr/zoo/hub/cache.h"
#include "detr/zoo/hub/http.h"

namespace detr {
namespace hub {
namespace {

constexpr int kTries = 5;
constexpr int kMostRenamings = 5;
constexpr long kNotFound = 404;

bool is_on(std::initializer_list<const char*> names) {
  const std::string value = lower_case(environment(names));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

long timeout(const char* name) {
  return static_cast<long>(std::clamp(parse_number(environment({name})).value_or(10), 1.0, 86400.0));
}

std::string token() {
  if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  std::string text = environment({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const std::string given = environment({"HF_TOKEN_PATH"});
  const fs::path file = given.empty() ? home() / "token" : fs::path(given);
  if (text.empty() && is_file(file)) text = read_text(file);
  std::erase_if(text, [](char letter) { return static_cast<unsigned char>(letter) <= ' '; });
  return text;
}

// Names become parts of paths, whether a user or a server gives them.
bool is_plain(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !name.empty() && name.size() <= 128 && !name.starts_with('.') && std::ranges::all_of(name, is_allowed);
}

bool holds_a_model(const fs::path& folder) {
  return is_file(folder / kCardFile) && (is_file(folder / kWeightsFile) || is_file(folder / kOlderWeightsFile));
}

Response with_retries(const std::string& what, int tries, const std::function<Response()>& attempt) {
  for (int failures = 1;; ++failures) {
    Response response = attempt();
    if (!response.is_passing_fault() || failures == tries) return response;
    const double wait =
        std::clamp(parse_number(response.header("retry-after")).value_or(0.125 * (1 << failures)), 0.0, 60.0);
    note("{}: {}. Trying again in {} s.", what, response.describe(), wait);
    std::this_thread::sleep_for(std::chrono::duration<double>(wait));
  }
}

class Repository {
 public:
  Repository(const std::string& id, std::string revision) : id_(id), revision_(std::move(revision)), cache_(id) {
    if (endpoint_.empty()) endpoint_ = "https://huggingface.co";
    while (endpoint_.ends_with('/')) endpoint_.pop_back();
  }

  [[nodiscard]] fs::path locate() const {
    fs::path cached = cache_.snapshot_of(revision_);
    const bool usable = holds_a_model(cached);
    if (is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})) {
      if (usable) return cached;
      throw InputError(
          "hf:{}: offline mode is on, and the model is not in {}.\nUnset HF_HUB_OFFLINE, or give a folder.", id_,
          cache_.folder().string());
    }
    const Response config = ask(revision_, kCardFile, usable ? 1 : kTries);
    if (usable && !is_there(config)) {
      warn("hf:{}: {} from {}. Using the cached copy.", id_, config.describe(), endpoint_);
      return cached;
    }
    const std::string commit = config.header("x-repo-commit");
    fetch(commit, kCardFile, config);
    // Later files are asked for by commit, so that all are of one version.
    fetch_if_there(commit, "preprocessor_config.json");
    if (!holds_a_model(cache_.snapshot(commit)) && !fetch_if_there(commit, kWeightsFile) &&
        !fetch_if_there(commit, kOlderWeightsFile)) {
      throw InputError("hf:{}: the repository has neither {} nor {}.\nDownload its .pth file, and give that.", id_,
                       kWeightsFile, kOlderWeightsFile);
    }
    cache_.remember(revision_, commit);
    return cache_.snapshot(commit);
  }

 private:
  // A large file is a redirect to another host, which carries its description.
  static bool is_there(const Response& answer) { return answer.status >= 200 && answer.status < 400; }

  [[nodiscard]] std::string url_of(const std::string& revision, const std::string& name) const {
    return fmt::format("{}/{}/resolve/{}/{}", endpoint_, id_, revision, name);
  }

  [[nodiscard]] Response ask(const std::string& revision, const std::string& name, int tries) const {
    Request request{url_of(revision, name), token_, timeout("HF_HUB_ETAG_TIMEOUT")};
    const std::string origin = endpoint_.substr(0, endpoint_.find('/', endpoint_.find("//") + 2));
    for (int hops = 0;; ++hops) {
      Response answer = with_retries(fmt::format("hf:{}", id_), tries, [&] { return head(request); });
      const std::string next = answer.header("location");
      const bool renamed = is_there(answer) && next.starts_with('/') && answer.header("x-linked-etag").empty();
      if (!renamed || hops == kMostRenamings) return answer;
      request.url = origin + next;
    }
  }

  [[noreturn]] void refuse(const std::string& name, const Response& answer) const {
    const char* remedy = answer.is_passing_fault()
                             ? "Check the network and HF_ENDPOINT, and try again: what has arrived is kept."
                             : "Check the name. A private or gated model needs HF_TOKEN.";
    throw InputError("hf:{}: cannot get {} from {}: {}.\n{}", id_, name, endpoint_, answer.describe(), remedy);
  }

  void fetch(const std::string& commit, const std::string& name, const Response& answer) const {
    if (!is_there(answer)) refuse(name, answer);
    std::string etag = answer.header(answer.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag");
    if (etag.starts_with("W/")) etag.erase(0, 2);
    std::erase(etag, '"');
    if (!is_plain(etag) || !is_plain(commit)) {
      throw InputError(
          "hf:{}: {} gave no usable commit and ETag for {}, as a hub does.\nCheck HF_ENDPOINT and any proxy.", id_,
          endpoint_, name);
    }
    std::optional<double> size = parse_number(answer.header("x-linked-size"));
    if (!size && answer.status == 200) size = parse_number(answer.header("content-length"));
    cache_.add(commit, name, etag, [&](const fs::path& partial) {
      if (size.value_or(0) > 1e6) note("Downloading {} of hf:{}, {:.0f} MB.", name, id_, size.value_or(0) / 1e6);
      const Request request{url_of(commit, name), token_, timeout("HF_HUB_DOWNLOAD_TIMEOUT")};
      const Response last = with_retries(name, kTries, [&] {
        Response response = append_to_file(request, partial, name);
        if (!is_there(response) || !size || static_cast<double>(fs::file_size(partial)) == *size) return response;
        const std::string fault = fmt::format("expected {} bytes, found {}", *size, fs::file_size(partial));
        fs::remove(partial);
        return Response{.fault = fault};
      });
      if (!is_there(last)) refuse(name, last);
    });
  }

  bool fetch_if_there(const std::string& commit, const std::string& name) const {  // NOLINT(modernize-use-nodiscard)
    if (is_file(cache_.snapshot(commit) / name)) return true;
    const Response answer = ask(commit, name, kTries);
    if (answer.status != kNotFound) fetch(commit, name, answer);
    return answer.status != kNotFound;
  }

  std::string id_, revision_;
  Cache cache_;
  std::string endpoint_ = environment({"HF_ENDPOINT"}), token_ = token();
};

}  // namespace
}  // namespace hub

fs::path locate_model(const std::string& name) {
  if (!name.starts_with("hf:")) return name;
  const size_t at = std::min(name.find('@'), name.size());
  const std::string id = name.substr(3, at - 3);
  const std::string revision = at < name.size() ? name.substr(at + 1) : "main";
  const size_t slash = id.find('/');
  if (slash == std::string::npos || !hub::is_plain(id.substr(0, slash)) || !hub::is_plain(id.substr(slash + 1)) ||
      !hub::is_plain(revision)) {
    throw InputError("{}: expected hf:OWNER/NAME or hf:OWNER/NAME@REVISION, such as hf:facebook/detr-resnet-50.",
                     excerpt(name));
  }
  return hub::Repository(id, revision).locate();
}

}  // namespace detr
