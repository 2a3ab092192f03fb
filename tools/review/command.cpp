#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "detr/detr.h"
#include "tables/review/review.h"
#include "tools/commands.h"
#include "tools/reading.h"
#include "tools/review/server.h"

namespace detr::cli {
namespace {

struct ReviewFlags : CommonOptions {
  std::vector<fs::path> inputs;
  fs::path out, password_file;
  std::string model, detector;
  PageChoice choice;
  ExtractOptions extraction{.ocr = Ocr::kAuto};
  PointingFlags pointing;
  int port = 0;
  bool no_browser = false;
};

// In a session of its own, so that Ctrl-C here does not close it.
void open_browser(std::string address) {
  std::string program = "xdg-open";
  const std::array<char*, 3> arguments = {program.data(), address.data(), nullptr};
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
  if (posix_spawnp(nullptr, program.c_str(), &streams, &attributes, arguments.data(), environ) != 0)
    log_message(LogLevel::kInfo, "There is no xdg-open to start a browser, so open the address yourself.");
  posix_spawn_file_actions_destroy(&streams);
  posix_spawnattr_destroy(&attributes);
}

// One of several threads reads no pages, which leaves a core for the browser. It ends by throwing Interrupted.
void work_in_background(Review& review) {
  constexpr std::chrono::milliseconds kIdle(200);
  constexpr std::chrono::seconds kPauseBeforePictures(3);
  const auto threads = static_cast<size_t>(thread_count());
  std::atomic<size_t> next = 0;
  for_each_image(threads, [&](size_t thread) {
    const auto step = [&](size_t) {
      const size_t page = thread > 0 || threads == 1 ? next++ : review.pages();
      page < review.pages() ? review.read(page) : std::this_thread::sleep_for(kIdle);
      if (thread == 0) review.write_pictures(kPauseBeforePictures);
    };
    for (;;) for_each_image(1, step);  // which looks out for Ctrl-C
  });
}

void serve(Review& review, const ReviewFlags& options) {
  const ReviewServer server(review, options.port);
  options.print({{"address", server.address()}}, server.address() + "\n");
  log_message(LogLevel::kInfo,
              fmt::format("Each change is saved in {} at once. Ctrl-C ends the review.", options.out.string()));
  if (!options.no_browser) open_browser(server.invitation());
  work_in_background(review);
}

void run(ReviewFlags options) {
  if (!options.password_file.empty()) options.choice.password = read_password(options.password_file);
  options.extraction.pointing = options.pointing.parse(options.inputs);
  Review review(options.inputs, options.choice, {options.model, options.detector, options.extraction},
                torch_backend(options.device), options.out);
  const DeferredInterrupts deferred;
  try {
    serve(review, options);
  } catch (const Interrupted&) {
    review.write_pictures({});
    throw;
  }
}

}  // namespace

void add_review(CLI::App& parent) {
  const auto options = std::make_shared<ReviewFlags>();
  CLI::App& command = add_command(parent, "review", "Look at extracted tables in a browser, and correct them", *options,
                                  [options] { run(*options); });
  command.add_option("documents", options->inputs, "PDF, TIFF and image files, or folders of them")
      ->required()
      ->type_name("IMAGE|PDF|DIR");
  command.add_option("--out", options->out, "Keeps the corrections, which are also a data set")
      ->required()
      ->type_name("DIR");
  add_model_option(command, "--model", options->model, "As for `extract`");
  add_model_option(command, "--detector", options->detector, "As for `extract`");
  add_pages_option(command, options->choice.pages);
  add_pointing_options(command, options->pointing);
  command.add_option("--password-file", options->password_file, "Its first line opens locked PDFs")->type_name("FILE");
  command.add_option("--language", options->extraction.language, "For OCR, as in `extract` (default: auto)")
      ->type_name("LANG");
  command.add_option("--port", options->port, "On 127.0.0.1 (default: a free one)")->check(between(0, 65535));
  command.add_flag("--no-browser", options->no_browser, "Only print the address");
  add_device_option(command, *options);
}

}  // namespace detr::cli
