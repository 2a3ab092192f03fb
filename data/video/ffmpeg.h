// The program ffmpeg, which fails here at its first complaint: it would pass over damage, and end as if all were well.
#pragma once

#include <deque>
#include <span>

#include "base/files.h"
#include "data/programs.h"

namespace detr {

// A name that ffmpeg can take for nothing but a local file.
std::string ffmpeg_name(const fs::path& file);

class Ffmpeg {
 public:
  // Filters after which each frame's time goes to `next_time`.
  static const std::string_view kTellTimes;

  // An error says `failure`, then ffmpeg's reason, then `remedy`. `input` is as start_program takes it.
  Ffmpeg(const std::vector<std::string>& arguments, std::FILE* input, std::string failure, std::string remedy);

  // Fills `bytes` from its output. False if that has ended, and ffmpeg has done well.
  bool read(std::span<uint8_t> bytes);

  // In seconds, of the frame that was last read.
  double next_time();

  // Waits for its end.
  void finish();

  [[noreturn]] void fail(std::string_view reason) const;

 private:
  // Until it has printed something. True if that is output.
  bool wait();
  void take_messages();

  reproc::process process_;
  int open_ = reproc::event::out | reproc::event::err;
  std::string failure_, remedy_, messages_;
  std::deque<double> times_;
};

}  // namespace detr
