#include "detr/zoo/hub/hub.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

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
constexpr long kNotFound = 404, kTooManyRequests = 429;
constexpr double kLongestWait = 300;  // in seconds: the hub counts requests over five minutes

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

// Such as a branch, a tag, a commit or refs/pr/1.
bool is_revision(std::string_view name) {
  return !name.empty() && !name.ends_with('/') && std::ranges::all_of(split(name, "/"), is_plain);
}

// From a header such as: RateLimit: "resolvers";r=0;t=55. It comes with other answers too, which need no waiting.
std::optional<double> seconds_to_wait(const Response& response) {
  const std::string limit = response.header("ratelimit");
  for (const std::string_view part : split(limit, ";,")) {
    if (response.status == kTooManyRequests && trimmed(part).starts_with("t="))
      return parse_number(trimmed(part).substr(2));
  }
  return parse_number(response.header("retry-after"));
}

std::string sha256_of(const fs::path& file) {
  const std::string bytes = read_bytes(file);
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// Why a download is not the file that was described, or an empty text. A large file's ETag is its SHA-256.
std::string fault_of(const fs::path& file, std::optional<double> size, const std::string& etag) {
  if (size && static_cast<double>(fs::file_size(file)) != *size) {
    return fmt::format("expected {} bytes, found {}", *size, fs::file_size(file));
  }
  if (etag.size() != size_t{2} * SHA256_DIGEST_LENGTH) return "";
  const std::string found = sha256_of(file);
  return found == lower_case(etag) ? "" : fmt::format("expected the SHA-256 {}, found {}", etag, found);
}

std::string remedy_for(const Response& answer) {
  const std::string code = answer.header("x-error-code");
  if (code == "RevisionNotFound") return "The repository has no such branch, tag or commit. Check what follows the @.";
  if (code == "GatedRepo") return "The model is gated. Ask for access on its page, and set HF_TOKEN.";
  if (code == "EntryNotFound") return "The repository has no such file, so it is not a model that transformers saved.";
  if (answer.status == kTooManyRequests)
    return "The hub's rate limit is reached. Try again later, or set HF_TOKEN for a higher one.";
  return answer.is_passing_fault() ? "Check the network and HF_ENDPOINT, and try again: what has arrived is kept."
                                   : "Check the name. A private or gated model needs HF_TOKEN.";
}

Response with_retries(const std::string& what, int tries, const std::function<Response()>& attempt) {
  for (int failures = 1;; ++failures) {
    Response response = attempt();
    if (!response.is_passing_fault() || failures == tries) return response;
    const double wait = std::clamp(seconds_to_wait(response).value_or(0.125 * (1 << failures)), 0.0, kLongestWait);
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
    return fmt::format("{}/{}/resolve/{}/{}", endpoint_, id_, fmt::join(split(revision, "/"), "%2F"), name);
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
    throw InputError("hf:{}: cannot get {} from {}: {}.\n{}", id_, name, endpoint_, answer.describe(),
                     remedy_for(answer));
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
        const std::string fault = is_there(response) ? fault_of(partial, size, etag) : "";
        if (fault.empty()) return response;
        fs::remove(partial);
        return Response{.fault = fault};
      });
      if (!is_there(last)) refuse(name, last);
    });
  }

  bool fetch_if_there(const std::string& commit, const std::string& name) const {  // NOLINT(modernize-use-nodiscard)
    if (is_file(cache_.snapshot(commit) / name)) return true;
    const Response answer = ask(commit, name, kTries);
    const std::string code = answer.header("x-error-code");
    if (answer.status == kNotFound && (code.empty() || code == "EntryNotFound")) return false;
    fetch(commit, name, answer);
    return true;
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
      !hub::is_revision(revision)) {
    throw InputError("{}: expected hf:OWNER/NAME or hf:OWNER/NAME@REVISION, such as hf:facebook/detr-resnet-50.",
                     excerpt(name));
  }
  return hub::Repository(id, revision).locate();
}

}  // namespace detr
