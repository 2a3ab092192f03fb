// Serves a review's page, to this machine and to whoever has its address.
#pragma once

#include <memory>
#include <string>

namespace detr {
class Review;
}

namespace detr::cli {

class ReviewServer {
 public:
  // It listens from here on, on other threads. Port 0 is any free one.
  ReviewServer(Review& review, int port);
  ~ReviewServer();

  [[nodiscard]] std::string address() const;

  // Leads to the address, once. It is for a browser's command line, which other users can read.
  [[nodiscard]] std::string invitation() const;

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace detr::cli
