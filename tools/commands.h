// Each function adds one command, with its options and its action, to the program or to a group of commands.
#pragma once

#include <CLI/CLI.hpp>

namespace detr::cli {

// Of the commands that a program without libtorch only lists.
inline constexpr const char* kAboutTrain = "Train a detector";
inline constexpr const char* kAboutExport = "Write a model as ONNX, or for the Python code that published it";
inline constexpr const char* kAboutBench = "Time the fast paths";

void add_train(CLI::App& parent);
void add_eval(CLI::App& parent);
void add_predict(CLI::App& parent);
void add_extract(CLI::App& parent);
void add_review(CLI::App& parent);
void add_grits(CLI::App& parent);
void add_export(CLI::App& parent);
void add_data_check(CLI::App& parent);
void add_data_show(CLI::App& parent);
void add_data_convert(CLI::App& parent);
void add_data_align(CLI::App& parent);
void add_data_synth(CLI::App& parent);
void add_bench(CLI::App& parent);
void add_bench_matcher(CLI::App& parent);
void add_bench_kernels(CLI::App& parent);
void add_bench_step(CLI::App& parent);
void add_bench_eval(CLI::App& parent);
void add_bench_grits(CLI::App& parent);

}  // namespace detr::cli
