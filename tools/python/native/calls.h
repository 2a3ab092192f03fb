// What every call from Python into the library needs.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <variant>

#include "predict/given_words.h"

namespace detr::package {

namespace py = pybind11;
namespace fs = std::filesystem;

void bind_detectors(py::module_& module);
void bind_lists(py::module_& module);
void bind_operations(py::module_& module);
void bind_tables(py::module_& module);

// For all that may log: the sink takes the GIL.
using Released = py::call_guard<py::gil_scoped_release>;

// Runs `work` without the GIL. In the main thread Ctrl-C ends it, and then reaches Python's own handler.
void run_interruptibly(const std::function<void()>& work);

// Bytes that are not UTF-8, which file names may have, are replaced.
py::str text_of(std::string_view bytes);

using Pixels = py::array_t<uint8_t, py::array::c_style>;

// A file, or an array [H, W, C] of grey, RGB or RGBA, in uint8, uint16 or float32.
class Picture {
 public:
  using Given = std::variant<py::array, fs::path>;

  explicit Picture(const Given& given);

  // Grey, BGR or BGRA. It needs no GIL, but the array must still be alive.
  [[nodiscard]] cv::Mat read(Colour colour, White white = {}) const;

  static White white_among(const std::vector<Picture>& pictures);

  [[nodiscard]] const fs::path& file() const { return file_; }

 private:
  fs::path file_;
  cv::Mat pixels_;
};

// Each as its LogLevel's number and its text, for _library.pass_on.
py::list listed(const std::vector<Message>& messages);

}  // namespace detr::package
