#include "tools/command_line.h"

#include <sstream>

#include "tools/commands.h"
#include "tools/common.h"

namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;
constexpr int kInterrupted = 130;

// Such as "detr data convert": as far as the arguments named a command.
std::string command_called(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  return chosen.empty() ? app.get_name() : app.get_name() + " " + command_called(*chosen[0]);
}

int parse_and_run(int argc, const char* const* argv) {
  CLI::App app("Trains and runs DETR-style detectors, first of all for table structure.", "detr");
  app.set_version_flag("--version", "detr " DETR_VERSION);
  app.require_subcommand(1);
#ifdef DETR_WITH_OPENCV
  detr::cli::add_train(app);
  detr::cli::add_eval(app);
  detr::cli::add_predict(app);
  detr::cli::add_extract(app);
#ifdef DETR_WITH_REVIEW
  detr::cli::add_review(app);
#endif
  detr::cli::add_grits(app);
  detr::cli::add_export(app);
  CLI::App& data =
      *app.add_subcommand("data", "Check, draw, convert, align and render data sets")->require_subcommand(1);
  detr::cli::add_data_check(data);
  detr::cli::add_data_show(data);
  detr::cli::add_data_convert(data);
  detr::cli::add_data_align(data);
  detr::cli::add_data_synth(data);
#endif
  detr::cli::add_bench(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream help;
    app.exit(request, help);
    detr::cli::print_result(help.str());
  } catch (const CLI::ParseError& error) {
    // A misspelt option or command explains a missing one better than the other way round.
    const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
    detr::log_message(
        detr::LogLevel::kError,
        fmt::format("{}\nSee `{} --help`.", unknown.empty() ? error.what() : "unknown argument " + unknown[0],
                    command_called(app)));
    return kWrongCall;
  }
  return 0;
}

}  // namespace

int detr::cli::run_command_line(int argc, const char* const* argv, const std::function<void()>& hand_over) {
  try {
    try {
      return parse_and_run(argc, argv);
    } catch (const detr::NeedsLibtorch&) {
      hand_over();
      throw;
    }
  } catch (const detr::Interrupted&) {
    return kInterrupted;
  } catch (const detr::cli::AlreadyReported&) {
    return kFailure;
  } catch (const std::exception& error) {
    detr::log_message(detr::LogLevel::kError, detr::describe(error));
    return kFailure;
  }
}
