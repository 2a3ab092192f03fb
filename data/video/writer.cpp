// Frames go to ffmpeg in IVF, the simplest container that gives each a time of its own.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/images/drawing_file.h"
#include "data/video.h"
#include "data/video/ffmpeg.h"

namespace detr {
namespace {

using OwnedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr int kTicksASecond = 60000;  // the usual frame rates divide it, 29.97 too

std::string little_endian(uint64_t number, unsigned bytes) {
  std::string text;
  for (unsigned i = 0; i < bytes; ++i) text += static_cast<char>(number >> (8 * i));
  return text;
}

cv::Size with_even_sides(cv::Size size) { return {size.width + (size.width % 2), size.height + (size.height % 2)}; }

}  // namespace

VideoWriter::VideoWriter(const fs::path& file, cv::Size size, fs::path source)
    : file_(real_path(file)),
      partial_(file_.parent_path() / fmt::format(".{}.{}.partial", fnv1a(file_.native()), getpid())),
      source_(std::move(source)),
      size_(size) {
  make_folder(file_.parent_path());
  std::array<int, 2> ends{};  // unlike a pipe, a socket need not raise SIGPIPE
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw InputError("{}: cannot write the video: {}.", file.string(), std::generic_category().message(errno));
  const OwnedFile input(fdopen(ends[1], "r"), std::fclose);
  socket_ = OwnedFile(fdopen(ends[0], "w"), std::fclose);
  if (!input || !socket_) throw std::bad_alloc();
  ffmpeg_ = std::make_unique<Ffmpeg>(
      std::vector<std::string>{// clang-format off
            "-copyts", "-f", "ivf", "-i", "pipe:0",
            "-fps_mode", "passthrough", "-enc_time_base", fmt::format("1:{}", kTicksASecond),
            "-bf", "0",  // with reordered frames, an uneven video's length is wrong
            "-preset", "veryfast", "-q:v", "3",  // the first is for H.264, and the second for an ffmpeg without it
            "-vf", "setparams=colorspace=smpte170m:range=tv",  // as OpenCV converts
            "-f", "mp4", "-y", ffmpeg_name(partial_)},
      // clang-format on
      input.get(), file.string() + ": cannot write the video", "Check the path, its permissions and the free space.");
}

VideoWriter::~VideoWriter() {
  ffmpeg_.reset();
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void VideoWriter::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(fileno(socket_.get()), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno != EINTR) {
      shutdown(fileno(socket_.get()), SHUT_WR);
      ffmpeg_->finish();
      ffmpeg_->fail("it ended early");
    }
  }
}

void VideoWriter::add(const cv::Mat& image, double time) {
  if (image.size() != size_ || image.type() != CV_8UC3)
    throw InputError("{}: expected a BGR frame of {} x {}.", file_.string(), size_.width, size_.height);
  const cv::Size even = with_even_sides(size_);
  if (last_tick_ < 0) {
    send("DKIF" + little_endian(0, 2) + little_endian(32, 2) + "I420" + little_endian(even.width, 2) +
         little_endian(even.height, 2) + little_endian(kTicksASecond, 4) + little_endian(1, 4) + little_endian(0, 8));
  }
  cv::Mat planes;
  cv::copyMakeBorder(image, planes, 0, even.height - size_.height, 0, even.width - size_.width, cv::BORDER_REPLICATE);
  cv::cvtColor(planes, planes, cv::COLOR_BGR2YUV_I420);
  last_tick_ = std::max<int64_t>(std::llround(time * kTicksASecond), last_tick_ + 1);
  send(little_endian(planes.total(), 4) + little_endian(last_tick_, 8));
  send({planes.ptr<char>(), planes.total()});
}

void VideoWriter::finish() {
  shutdown(fileno(socket_.get()), SHUT_WR);
  ffmpeg_->finish();
  append_bytes(partial_, mark_for_video(partial_, source_));
  rename_file(partial_, file_);
}

}  // namespace detr
