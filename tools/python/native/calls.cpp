#include "tools/package/native/calls.h"

#include <atomic>
#include <csignal>
#include <opencv2/imgproc.hpp>

#include "detr/process.h"

namespace detr::package {
namespace {

std::atomic<bool> ctrl_c_was_pressed{false};

// Python runs a handler only between two of its own instructions, which may be hours away.
class OwnCtrlC {
 public:
  OwnCtrlC() {
    struct sigaction own{};
    own.sa_handler = [](int) {
      ctrl_c_was_pressed = true;
      interrupt();
    };
    own.sa_flags = SA_RESTART;
    sigaction(SIGINT, &own, &before_);
  }
  ~OwnCtrlC() { sigaction(SIGINT, &before_, nullptr); }
  OwnCtrlC(const OwnCtrlC&) = delete;
  OwnCtrlC& operator=(const OwnCtrlC&) = delete;

 private:
  DeferredInterrupts ends_the_request_;
  struct sigaction before_{};
};

bool hears_ctrl_c() {
  const py::module_ threading = py::module_::import("threading");
  return threading.attr("current_thread")().is(threading.attr("main_thread")()) &&
         PyCallable_Check(py::module_::import("signal").attr("getsignal")(SIGINT).ptr()) != 0;
}

}  // namespace

void run_interruptibly(const std::function<void()>& work) {
  const bool hears = hears_ctrl_c();
  std::exception_ptr failure;
  try {
    std::optional<OwnCtrlC> handler;
    if (hears) handler.emplace();
    const py::gil_scoped_release released;
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  if (hears && ctrl_c_was_pressed.exchange(false)) {
    PyErr_SetInterrupt();
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  if (failure) std::rethrow_exception(failure);
}

py::str text_of(std::string_view bytes) { return py::bytes(bytes).attr("decode")("utf-8", "replace"); }

Picture::Picture(const Given& given) {
  const auto* array = std::get_if<py::array>(&given);
  if (array == nullptr) {
    file_ = std::get<fs::path>(given);
    return;
  }
  const auto side = [&](int axis) { return static_cast<int>(array->shape(axis)); };
  const int depth = std::array{CV_8U, CV_16U, CV_32F}.at(array->itemsize() / 2);
  pixels_ = cv::Mat(side(0), side(1), CV_MAKETYPE(depth, side(2)), const_cast<void*>(array->data()));
}

cv::Mat Picture::read(Colour colour, White white) const {
  if (pixels_.empty()) return read_image(file_, colour, white);
  if (pixels_.channels() == 1) return in_8_bits(pixels_, white);
  cv::Mat turned;
  cv::cvtColor(pixels_, turned, pixels_.channels() == 3 ? cv::COLOR_RGB2BGR : cv::COLOR_RGBA2BGRA);
  return in_8_bits(turned, white);
}

White Picture::white_among(const std::vector<Picture>& pictures) {
  std::vector<fs::path> files(pictures.size());
  std::ranges::transform(pictures, files.begin(), &Picture::file);
  White white = find_white(files);
  for (const Picture& picture : pictures) white.value = std::max(white.value, white_of(picture.pixels_));
  return white;
}

py::list listed(const std::vector<Message>& messages) {
  py::list all;
  for (const auto& [level, text] : messages) all.append(py::make_tuple(static_cast<int>(level), text_of(text)));
  return all;
}

}  // namespace detr::package
