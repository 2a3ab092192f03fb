#include "data/video/ffmpeg.h"

#include <array>

#include "base/interrupts.h"
#include "base/messages.h"
#include "base/text.h"

namespace detr {
namespace {

constexpr std::string_view kInstallFfmpeg =
    "Video needs the program ffmpeg, 5.1 or later, on the PATH. Install it, as by `apt install ffmpeg` or `conda "
    "install -c conda-forge ffmpeg`.";

reproc::process start_ffmpeg(const std::vector<std::string>& arguments, std::FILE* input) {
  std::vector<std::string> command = {"ffmpeg", "-nostdin", "-loglevel", "error", "-xerror"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return start_program(command, {"AV_LOG_FORCE_NOCOLOR=1"}, input);
}

}  // namespace

std::string ffmpeg_name(const fs::path& file) { return "file:" + fs::absolute(file).string(); }

// They print "frame:N pts:MICROSECONDS ..." and "detr=1" among the errors.
const std::string_view Ffmpeg::kTellTimes =
    R"(settb=AVTB,metadata=add:key=detr:value=1,metadata=print:key=detr:direct=1:file='pipe\:2')";

Ffmpeg::Ffmpeg(const std::vector<std::string>& arguments, std::FILE* input, std::string failure, std::string remedy)
    : process_(start_ffmpeg(arguments, input)), failure_(std::move(failure)), remedy_(std::move(remedy)) {}

void Ffmpeg::fail(std::string_view reason) const {
  const bool is_unusable = reason.starts_with(kCannotBeRun) || reason.starts_with("Unrecognized option");
  // Such as "[h264 @ 0x55d0] ".
  while (reason.starts_with('[') && reason.find("] ") != std::string_view::npos)
    reason.remove_prefix(reason.find("] ") + 2);
  if (reason.ends_with('.')) reason.remove_suffix(1);
  throw InputError("{}: ffmpeg: {}.\n{}", failure_, reason, is_unusable ? kInstallFfmpeg : remedy_);
}

void Ffmpeg::take_messages() {
  std::array<uint8_t, 1U << 12U> buffer{};
  const auto [size, end] = process_.read(reproc::stream::err, buffer.data(), buffer.size());
  if (end) {
    open_ &= ~reproc::event::err;
    messages_ += '\n';
  } else {
    messages_.append(buffer.begin(), buffer.begin() + size);
  }
  for (size_t length = 0; (length = messages_.find('\n')) != std::string::npos; messages_.erase(0, length + 1)) {
    const std::string_view line = trimmed(std::string_view(messages_).substr(0, length));
    if (line.empty() || line == "detr=1") continue;
    if (!line.starts_with("frame:")) fail(line);
    const std::vector<std::string_view> parts = split(line, ":");
    const auto microseconds = parts.size() > 2 ? parse_number(parts[2].substr(0, parts[2].find(' '))) : std::nullopt;
    if (!microseconds) fail("a frame has no time");
    times_.push_back(*microseconds / 1e6);
  }
}

bool Ffmpeg::wait() {
  stop_if_interrupted();
  const auto [events, failure] = process_.poll(open_, reproc::milliseconds(100));
  if (failure && failure != std::errc::interrupted) fail(failure.message());
  if (failure) return false;
  if ((events & reproc::event::err) != 0) take_messages();
  return (events & reproc::event::out) != 0;
}

bool Ffmpeg::read(std::span<uint8_t> bytes) {
  while (!bytes.empty() && open_ != 0) {
    if (!wait()) continue;
    const auto [size, end] = process_.read(reproc::stream::out, bytes.data(), bytes.size());
    if (end) open_ &= ~reproc::event::out;
    if (!end) bytes = bytes.subspan(size);
  }
  if (bytes.empty()) return true;
  const int status = process_.wait(reproc::infinite).first;
  if (status != 0) fail(fmt::format("it ended with status {}", status));
  return false;
}

double Ffmpeg::next_time() {
  if (times_.empty()) fail("a frame has no time");  // it was printed before the frame, and so is read before its end
  const double time = times_.front();
  times_.pop_front();
  return time;
}

void Ffmpeg::finish() {
  for (std::array<uint8_t, 1> rest{}; read(rest);) {
  }
}

}  // namespace detr
