#include <c10/util/Exception.h>

#include "base/log.h"
#include "base/resources.h"
#include "detr/process.h"
#include "tools/command_line.h"
#include "tools/package/native/calls.h"

namespace detr::package {
namespace {

void log_in_python(LogLevel level, std::string_view text) {
  if (level == LogLevel::kProgress) return;
  const py::gil_scoped_acquire acquired;
  try {
    const char* method = level == LogLevel::kInfo ? "info" : "warning";
    py::module_::import("logging")
        .attr("getLogger")("detr_cpp")
        .attr(level == LogLevel::kError ? "error" : method)("%s", text_of(text));
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("logging for detr_cpp");
  }
}

void raise_in_python(std::exception_ptr failure) {
  const auto set = [](py::handle type, const std::exception& error) { py::set_error(type, text_of(describe(error))); };
  try {
    std::rethrow_exception(std::move(failure));
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Error& error) {
    set(py::module_::import("detr_cpp._native").attr("Error"), error);
  } catch (const c10::ValueError& error) {
    set(PyExc_ValueError, error);
  } catch (const c10::Error& error) {
    set(PyExc_RuntimeError, error);
  }
}

int run_program(const std::vector<fs::path>& arguments) {
  std::vector<const char*> words = {"detr"};
  for (const fs::path& argument : arguments) words.push_back(argument.c_str());
  set_log_sink({});
  return cli::run_command_line(static_cast<int>(words.size()), words.data());
}

}  // namespace
}  // namespace detr::package

PYBIND11_MODULE(_native, module) {
  using namespace detr::package;
  module.attr("Error") = py::reinterpret_steal<py::object>(PyErr_NewExceptionWithDoc(
      "detr_cpp.Error", "Bad input. The message names the file, the fault and the remedy.", PyExc_ValueError, nullptr));
  py::register_local_exception_translator(raise_in_python);
  detr::set_log_sink(log_in_python);
  module.def("set_resources",
             [](const fs::path& fonts, const fs::path& certificates) { detr::set_resources({fonts, certificates}); });
  module.def("run_program", run_program, Released());
  bind_detectors(module);
  bind_lists(module);
  bind_operations(module);
  bind_tables(module);
}
