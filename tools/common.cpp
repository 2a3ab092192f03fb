#include "tools/common.h"

#include <climits>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <sstream>

#include "data/types.h"

namespace detr::cli {
namespace {

CLI::Validator accepting(const std::function<bool(const std::string&)>& accepts, const std::string& expected) {
  return {[=](const std::string& value) {
            return accepts(value) ? "" : fmt::format("expected {}, found \"{}\"", expected, value);
          },
          ""};
}

// Before the command has read or written anything, so that another program can begin it again.
void require_models_runnable(const CLI::App& command, const std::string& device) {
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_type_name().starts_with("MODEL")) continue;
    const std::string model = option->empty() ? "builtin" : option->as<std::string>();
    if (model != "none") require_runnable(model, device);
  }
}

}  // namespace

bool is_existing_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

void print_result(const std::string& output) {
  const std::string safe = printable(output);
  if (std::fwrite(safe.data(), 1, safe.size(), stdout) != safe.size() || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write the result to standard output: {}.", std::generic_category().message(errno)));
  }
}

// JSON writers escape only the control characters below the space.
void print_json_text(const std::string& output) {
  std::string escaped;
  for (const char byte : output) {
    const auto code = static_cast<unsigned char>(byte);
    const bool upper_control = code >= 0x80 && code < 0xA0 && escaped.ends_with('\xC2');
    if (upper_control) escaped.pop_back();
    if (upper_control || code == 0x7F) {
      escaped += fmt::format("\\u{:04x}", code);
    } else {
      escaped += byte;
    }
  }
  print_result(escaped);
}

std::string json_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void CommonOptions::print(const Json& object, const std::string& text) const {
  json ? print_json_text(json_line(object) + '\n') : print_result(text);
}

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description, CommonOptions& options,
                      std::function<void()> action) {
  CLI::App& command = *parent.add_subcommand(name, description);
  command.add_option("--threads", options.threads, "Threads to use (default: one a core, within a container's quota)")
      ->check(between(1, 1024));
  command.add_flag("--json", options.json, "Print the result as one JSON object");
  command.callback([&command, &options, action = std::move(action)] {
    require_models_runnable(command, options.device);
    set_up_process(options.threads);
    action();
  });
  return command;
}

CLI::Option* add_model_option(CLI::App& command, const std::string& name, std::string& model,
                              const std::string& purpose) {
  return command
      .add_option(name, model,
                  purpose + ": builtin, a run, a model or Hugging Face folder, hf:OWNER/NAME, or a .pth or .onnx file")
      ->type_name("MODEL")
      ->check(accepting([](const std::string& value) { return !value.empty(); }, "a model"));
}

CLI::Option* add_tiles_option(CLI::App& command, int& tiles) {
  const auto side_of = [](const std::string& text) { return std::strtol(text.c_str(), nullptr, 10); };
  const auto is_tiles = [=](const std::string& text) {
    return text == "auto" || text == "never" ||
           (text == std::to_string(side_of(text)) && side_of(text) >= kSmallestTile && side_of(text) <= INT_MAX);
  };
  const auto keep = [=, &tiles](const std::string& text) {
    tiles = text == "auto" ? kAutoTiles : static_cast<int>(side_of(text));
  };
  return command
      .add_option_function<std::string>("--tiles", keep,
                                        "Read a large picture in tiles too: auto (the default), never, or their side")
      ->type_name("auto|never|PIXELS")
      ->check(accepting(is_tiles, fmt::format("auto, never or at least {} pixels", kSmallestTile)));
}

void add_device_option(CLI::App& command, CommonOptions& options) {
  command.add_option("--device", options.device, "cpu or cuda[:N] (default: a GPU if there is one)")
      ->check(accepting(is_device, "cpu, cuda or cuda:N"));
}

void add_strict_option(CLI::App& command, CommonOptions& options) {
  command.add_flag("--strict", options.strict, "Make a bad annotation an error, not a warning");
}

void add_bench_options(CLI::App& command, double& seconds, fs::path& plot) {
  command.add_option("--seconds", seconds, fmt::format("Time spent on each figure (default: {})", seconds))
      ->check(between(0, 3600));
  command.add_option("--plot", plot, "Write SVG plots into this folder")->type_name("DIR");
}

CLI::Validator between(double least, double most) {
  return accepting(
      [=](const std::string& value) {
        std::istringstream text(value);
        double number = 0;
        return text >> number && (text >> std::ws).eof() && number >= least && number <= most;
      },
      fmt::format("a number from {} to {}", least, most));
}

CLI::Validator a_split() {
  return accepting([](const std::string& value) { return value == "all" || parse_split(value).has_value(); },
                   "train, val, test or all");
}

}  // namespace detr::cli
