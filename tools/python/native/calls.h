// What every call from Python needs. A request and its reply are JSON, so one library serves every Python.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "predict/given_words.h"

namespace detr::package {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Tells Python something while the call goes on, and gives its answer. Throws Abandoned if Python raised an exception.
using Emit = std::function<bool(const Json& event)>;
struct Abandoned : std::exception {};

using Calls = std::map<std::string, std::function<Json(const Json& request, const Emit& emit)>>;

void add_detector_calls(Calls& calls);
void add_table_calls(Calls& calls);
void add_training_calls(Calls& calls);  // none, in the library without libtorch

// A path is a list of bytes, since it need not be UTF-8.
fs::path path_of(const Json& bytes);
std::vector<fs::path> paths_of(const Json& list);

// By the number that "load" gave.
const Detector& detector_of(const Json& handle);

GivenWords words_of(const Json& given);

// Each as its LogLevel's number and its text.
Json listed(const std::vector<Message>& messages);

// A file, or an array [H, W, C] of grey, RGB or RGBA, in uint8, uint16 or float32, which Python keeps alive.
class Picture {
 public:
  explicit Picture(const Json& given);

  // Grey, BGR or BGRA.
  [[nodiscard]] cv::Mat read(Colour colour, White white = {}) const;

  static White white_among(const std::vector<Picture>& pictures);

  [[nodiscard]] const fs::path& file() const { return file_; }

 private:
  fs::path file_;
  cv::Mat pixels_;
};

}  // namespace detr::package
