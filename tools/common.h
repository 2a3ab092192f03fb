// The options and output that commands share.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/log.h"
#include "detr/process.h"

namespace detr::cli {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Ends a command with status 1, when it has printed its errors itself.
struct AlreadyReported : std::exception {};

// A regular file, or a link to one.
bool is_existing_file(const fs::path& path);

// To standard output, without the control characters that could drive a terminal. Both throw if that fails.
void print_result(const std::string& output);
void print_json_text(const std::string& output);

// On one line. File names may have bytes that are not UTF-8, which are replaced.
std::string json_line(const Json& value);

struct CommonOptions {
  int threads = 0;
  std::string device;
  bool json = false;
  bool strict = false;

  // To standard output: `object` with --json, else `text`.
  void print(const Json& object, const std::string& text) const;
};

// Adds --threads and --json, and has the command call `action` once the runtime is started.
CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description, CommonOptions& options,
                      std::function<void()> action);

CLI::Option* add_model_option(CLI::App& command, const std::string& name, std::string& model,
                              const std::string& purpose = "The model");
CLI::Option* add_tiles_option(CLI::App& command, int& tiles);  // as Predictor::with_tiles takes it
void add_device_option(CLI::App& command, CommonOptions& options);
void add_strict_option(CLI::App& command, CommonOptions& options);
void add_bench_options(CLI::App& command, double& seconds, fs::path& plot);

// Accepts numbers from `least` to `most`, and unlike CLI::Range, not NaN.
CLI::Validator between(double least, double most);

// Accepts the names of splits, and "all".
CLI::Validator a_split();

}  // namespace detr::cli
