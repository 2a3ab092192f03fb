#include "tools/command_line.h"

int main(int argc, char** argv) { return detr::cli::run_command_line(argc, argv); }
