// Takes the place of all that needs libtorch, in the program `detr` and the Python package.
#include <atomic>
#include <opencv2/core/utility.hpp>

#include "base/files.h"
#include "base/own_process.h"
#include "base/threads.h"
#include "detr/api/internals.h"
#include "predict/builtin.h"
#include "predict/onnx_model.h"
#include "predict/onnx_session.h"

namespace detr {
namespace {

std::atomic<int>& chosen_threads() {
  static std::atomic<int> threads = [] {
    cv::setNumThreads(1);  // images are shared out among our own threads, and OpenCV's would only fight them
    return usual_threads();
  }();
  return threads;
}

}  // namespace

void set_up_process(int threads) {
  take_over_process();
  set_thread_count(threads > 0 ? threads : thread_count());
}

int thread_count() { return chosen_threads(); }

void set_thread_count(int threads) { chosen_threads() = threads; }

void for_each_image(size_t count, const std::function<void(size_t)>& work) { share_out(count, thread_count(), work); }

std::string describe(const std::exception& error) { return describe_failure(error); }

void require_runnable(const std::string& model, const std::string& device) {
  if (is_onnx_file(model)) return;
  if (!device.empty() && device != "cpu") throw NeedsLibtorch("the device " + device);
  if (has_onnx_runtime() && builtin_model(model)) return;
  const bool exists = builtin_model(model) || model.starts_with("hf:") || is_file(model) || is_folder(model);
  throw NeedsLibtorch(model + (exists ? ": this model" : ": there is no such folder or file. A model's folder"));
}

Runner load_runner(const std::string& model, const std::string& device) {
  require_runnable(model, device);
  return onnx_runner(model, device);
}

Config::Config(const std::string& /*name_or_file*/, const std::vector<std::string>& /*settings*/) {
  throw NeedsLibtorch("a recipe");
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the other library's needs its recipe
cv::Mat Config::draw_augmented(const Sample& /*sample*/, const std::vector<Category>& /*categories*/,
                               uint64_t /*seed*/) const {
  throw NeedsLibtorch("a recipe");
}

}  // namespace detr
