// Public API: for a program whose main work is this library's. Link detr::detr. detr.h includes it.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <string>

#include "base/error.h"
#include "base/interrupts.h"

namespace detr {

// Optional, and for the start of a program that does little else, before any use of libtorch. It sets libtorch's
// threads (0: one a core, within a container's quota), has tensors come from a malloc that keeps freed memory, which
// speeds a step, and lets `train` save a checkpoint on Ctrl-C or SIGTERM.
void set_up_process(int threads = 0);

// libtorch's, and so the library's.
int thread_count();
void set_thread_count(int threads);

// Calls work(i) for each i below `count`, one image to a thread: that beats sharing each small operation. Once a call
// has thrown no more are begun, and the exception is passed on.
void for_each_image(size_t count, const std::function<void(size_t)>& work);

// Whether it is "cpu", "cuda" or "cuda:N". The machine need not have it.
bool is_device(const std::string& value);

// An exception's message for a user: without libtorch's stack trace, and with a remedy if memory ran out.
std::string describe(const std::exception& error);

// The program `detr` and the Python package are this library without libtorch, so that they start quickly and install
// anywhere. Given this, they turn to the whole library.
class NeedsLibtorch : public Error {
 public:
  // Such as "training".
  explicit NeedsLibtorch(const std::string& what)
      : Error(what +
              " needs libtorch, and this installation has only what runs the built-in models and .onnx files.\n"
              "With pip, install detr-cpp[train]. Otherwise put the program detr-torch beside detr.") {}
};

// Throws NeedsLibtorch if there is none, unless ONNX Runtime can run that model on that device.
void require_runnable(const std::string& model, const std::string& device);

}  // namespace detr
