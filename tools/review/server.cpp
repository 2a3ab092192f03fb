#include "tools/review/server.h"

#include <httplib.h>
#include <sys/random.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "detr/process.h"
#include "tables/review/review.h"
#include "tools/review/page_files.h"

namespace detr::cli {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* kLoopback = "127.0.0.1";
constexpr size_t kLargestEdit = 100'000;

const std::map<std::string, std::string> kMediaTypes = {{".html", "text/html; charset=utf-8"},
                                                        {".css", "text/css; charset=utf-8"},
                                                        {".js", "text/javascript; charset=utf-8"}};

const std::map<std::string, TableFormat> kFormatsByEnding = {{"xlsx", TableFormat::kXlsx},
                                                             {"csv", TableFormat::kCsv},
                                                             {"html", TableFormat::kHtml},
                                                             {"md", TableFormat::kMarkdown},
                                                             {"json", TableFormat::kJson}};

// Nothing but the page's own files runs or loads, nothing goes elsewhere, and no document stays in a cache.
const httplib::Headers kGuards = {
    {"Content-Security-Policy",
     "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"}};

std::string new_token() {
  std::array<uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof(bits)) != 0) throw Error("the system gave no random numbers for the address.");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

// In a time that does not tell how much of it was right.
bool begins_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned differences = 0;
  for (size_t i = 0; i < secret.size(); ++i) differences |= static_cast<unsigned>(text[i] != secret[i]);
  return differences == 0;
}

size_t page_asked(const Request& request) { return std::stoul(request.matches[1]); }

void send_json(Response& response, const Json& value) { response.set_content(json_text(value), "application/json"); }

void send_download(Response& response, const Review::Download& download, const std::string& ending) {
  std::string name;
  for (const char byte : download.stem) name += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  response.set_header("Content-Disposition", fmt::format("attachment; filename*=UTF-8''{}.{}", name, ending));
  response.set_content(download.bytes, "application/octet-stream");
}

void send_fault(Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text, "text/plain; charset=utf-8");
}

void add_routes(httplib::Server& server, const std::string& root, Review& review) {
  const std::string page = root + R"(pages/(\d{1,9}))";
  const std::string tables = R"(tables\.(xlsx|csv|html|md|json))";
  server.Get(root + "pages", [&](const Request&, Response& response) { send_json(response, review.overview()); });
  server.Get(
      page, [&](const Request& request, Response& response) { send_json(response, review.view(page_asked(request))); });
  server.Post(page, [&](const Request& request, Response& response) {
    send_json(response,
              review.edit(page_asked(request), {parse_json_object(request.body, "The change"), "The change"}));
  });
  server.Get(page + "/picture", [&](const Request& request, Response& response) {
    response.set_content(review.jpeg(page_asked(request)), "image/jpeg");
  });
  server.Get(page + "/template", [&](const Request& request, Response& response) {
    send_download(response, review.layout_template(page_asked(request)), "json");
  });
  server.Get(page + "/" + tables, [&](const Request& request, Response& response) {
    const std::string ending = request.matches[2];
    send_download(response, review.tables(page_asked(request), kFormatsByEnding.at(ending)), ending);
  });
  server.Get(root + tables, [&](const Request& request, Response& response) {
    const std::string ending = request.matches[1];
    send_download(response, review.tables({}, kFormatsByEnding.at(ending)), ending);
  });
  for (const auto& file : page_files()) {
    server.Get(root + (file.first == "index.html" ? "" : file.first), [&file](const Request&, Response& response) {
      response.set_content(file.second.data(), file.second.size(), kMediaTypes.at(extension_of(file.first)));
    });
  }
  server.set_exception_handler([](const Request&, Response& response, const std::exception_ptr& fault) {
    try {
      std::rethrow_exception(fault);
    } catch (const std::exception& error) {
      send_fault(response, httplib::BadRequest_400, describe(error));
    }
  });
}

}  // namespace

class ReviewServer::Running {
 public:
  Running(Review& review, int port) : port_(port) {
    // The library's own choice, SO_REUSEPORT, would let another program take a share of the requests.
    server_.set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    server_.set_tcp_nodelay(true).set_keep_alive_timeout(1).set_payload_max_length(kLargestEdit);
    server_.set_default_headers(kGuards);
    server_.set_pre_routing_handler([this](const Request& request, Response& response) {
      using Answer = httplib::Server::HandlerResponse;
      return admits(request, response) ? Answer::Unhandled : Answer::Handled;
    });
    add_routes(server_, root_, review);
    if (port == 0) port_ = server_.bind_to_any_port(kLoopback);
    if (port == 0 ? port_ < 0 : !server_.bind_to_port(kLoopback, port))
      throw InputError("--port {}: it is in use, or not allowed.\nLeave it out, and a free one is taken.", port);
    listening_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  ~Running() { server_.stop(); }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  [[nodiscard]] std::string address(bool once) const {
    return fmt::format("http://{}:{}{}", kLoopback, port_, once ? invitation_ : root_);
  }

 private:
  // Or else it answers. Another site's page has its own Origin, or under a name that it points here, its own Host.
  bool admits(const Request& request, Response& response) {
    const std::string host = request.get_header_value("Host");
    const std::string port = port_ == 80 ? "" : fmt::format(":{}", port_);
    const bool is_own = (host == kLoopback + port || host == "localhost" + port) &&
                        request.get_header_value("Origin", ("http://" + host).c_str()) == "http://" + host;
    if (is_own && begins_with_secret(request.path, root_)) return true;
    if (is_own && begins_with_secret(request.path, invitation_) && !was_invited_.exchange(true)) {
      response.set_redirect(root_);
    } else {
      send_fault(response, httplib::Forbidden_403, "Open the whole address that `detr review` printed.\n");
    }
    return false;
  }

  int port_;
  std::string root_ = "/" + new_token() + "/", invitation_ = "/" + new_token();
  std::atomic<bool> was_invited_ = false;
  httplib::Server server_;
  std::jthread listening_;
};

ReviewServer::ReviewServer(Review& review, int port) : running_(std::make_unique<Running>(review, port)) {}
ReviewServer::~ReviewServer() = default;

std::string ReviewServer::address() const { return running_->address(false); }
std::string ReviewServer::invitation() const { return running_->address(true); }

}  // namespace detr::cli
