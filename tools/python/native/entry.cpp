// The one function that Python calls: detr_cpp/_library.py.
#include <atomic>
#include <bit>
#include <csignal>

#include "base/json.h"
#include "base/log.h"
#include "base/resources.h"
#include "tools/command_line.h"
#include "tools/python/native/calls.h"

namespace detr::package {
namespace {

// Gives 1 for yes, 0 for no, and -1 if it raised an exception.
using Listener = int (*)(const char* json);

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

Json set_up(const Json& request, const Emit& /*emit*/) {
  const auto path = [&](const char* name) { return path_of(request.at("resources").value(name, Json::array())); };
  set_resources({path("fonts"), path("pdfium"), path("onnx_runtime"), path("ppocr"), path("tesseract")});
  set_log_sink(
      [log = std::bit_cast<Listener>(request.at("log").get<uintptr_t>())](LogLevel level, std::string_view text) {
        if (level != LogLevel::kProgress) log(json_text({static_cast<int>(level), text}).c_str());
      });
  return {};
}

// Gives the exit status, or null if the library with libtorch is to run it.
Json run_program(const Json& request, const Emit& emit) {
  struct HandedOver {};
  const std::vector<fs::path> arguments = paths_of(request.at("arguments"));
  std::vector<const char*> words = {"detr"};
  for (const fs::path& argument : arguments) words.push_back(argument.c_str());
  set_log_sink({});
  try {
    return cli::run_command_line(static_cast<int>(words.size()), words.data(), [&] {
      if (emit({})) throw HandedOver();  // past the program's own handlers
    });
  } catch (const HandedOver&) {
    return {};
  }
}

Json answer(const std::string& name, const Json& request, Listener listener) {
  static const Calls calls = [] {
    Calls all = {{"set_up", set_up}, {"run_program", run_program}};
    for (const auto add : {add_detector_calls, add_table_calls, add_training_calls}) add(all);
    return all;
  }();
  if (!calls.contains(name)) throw NeedsLibtorch(name);
  if (request.contains("threads")) set_thread_count(request["threads"]);
  std::optional<OwnCtrlC> handler;
  if (request.value("hears_ctrl_c", false)) handler.emplace();
  return calls.at(name)(request, [listener](const Json& event) {
    const int said = listener(json_text(event).c_str());
    if (said < 0) throw Abandoned();
    return said > 0;
  });
}

// The name of Python's exception.
const char* kind_of_failure() try { throw; } catch (const Interrupted&) {
  return "KeyboardInterrupt";
} catch (const NeedsLibtorch&) {
  return "NeedsLibtorchError";
} catch (const Error&) {
  return "Error";
} catch (const Json::exception&) {
  return "TypeError";
} catch (const std::bad_alloc&) {
  return "MemoryError";
} catch (...) {
  return "RuntimeError";
}

}  // namespace
}  // namespace detr::package

// The reply lasts until this thread's next call.
extern "C" [[gnu::visibility("default")]] const char* detr_call(const char* name, const char* request,
                                                                detr::package::Listener listener) {
  using namespace detr::package;
  Json reply;
  bool hears_ctrl_c = false;
  try {
    const Json given = Json::parse(request);
    hears_ctrl_c = given.value("hears_ctrl_c", false);
    reply["result"] = answer(name, given, listener);
  } catch (const std::exception& error) {
    reply = {{"failure", kind_of_failure()}, {"message", detr::describe(error)}};
  }
  reply["ctrl_c"] = hears_ctrl_c && ctrl_c_was_pressed.exchange(false);
  thread_local std::string text;
  text = detr::json_text(reply);
  return text.c_str();
}
