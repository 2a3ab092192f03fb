// Work on many images, of which none may cost the others their results.
#pragma once

#include "base/in_order.h"
#include "tools/common.h"

namespace detr::cli {

// Takes the images' results from any thread, and passes them on in the images' order as soon as it can.
class FolderRun {
 public:
  explicit FolderRun(const std::vector<fs::path>& images) : images_(images.begin(), images.end()), unit_("images") {}

  // `unit` is what they are, such as "images".
  FolderRun(std::vector<std::string> names, std::string unit) : images_(std::move(names)), unit_(std::move(unit)) {}

  // False if `work` throws. That is then image i's result, and is reported in its turn.
  bool attempt(size_t i, const std::function<void()>& work);

  // `report` prints or writes image i's result. If it throws, the run ends.
  void deliver(size_t i, std::function<void()> report, bool failed = false);

  // Calls `work`, which gives each image a result, and then `close`, unless no image had a good one. It does so after
  // Ctrl-C too. Throws if it was interrupted, or an image failed.
  void run(const std::function<void()>& work, const std::function<void()>& close);

 private:
  std::vector<std::string> images_;
  std::string unit_;
  InOrder in_order_;
  size_t reported_ = 0, failed_ = 0;
};

}  // namespace detr::cli
