#include "tables/page/ppocr.h"

#if __has_include(<onnxruntime_cxx_api.h>)

#define ORT_API_MANUAL_INIT
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "base/files.h"
#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/characters.h"
#include "tables/page/installed.h"

namespace detr {
namespace {

constexpr int kLineHeight = 48;
constexpr int kWidestLine = 100 * kLineHeight;

// It is large, so it is loaded only for the first scan.
Ort::Env start_onnx_runtime() {
  void* library = dlopen(onnx_runtime_library().c_str(), RTLD_NOW | RTLD_LOCAL);
  auto* entry =
      library != nullptr ? reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase")) : nullptr;
  const OrtApi* api = entry != nullptr ? entry()->GetApi(ORT_API_VERSION) : nullptr;
  if (api == nullptr) {
    throw InputError("{}: expected ONNX Runtime 1.{} or later.\nInstall it, or name a language to use Tesseract.",
                     onnx_runtime_library(), ORT_API_VERSION);
  }
  Ort::InitApi(api);
  return {ORT_LOGGING_LEVEL_ERROR};
}

class Recogniser {
 public:
  Recogniser() : environment_(start_onnx_runtime()) {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1).DisableMemPattern();  // pages are shared out among our own threads
    session_ = Ort::Session(environment_, ppocr_model().c_str(), options);
    const auto listed =
        session_.GetModelMetadata().LookupCustomMetadataMapAllocated("character", Ort::AllocatorWithDefaultOptions());
    for (const std::string_view letter : split(listed ? listed.get() : "", "\n")) letters_.emplace_back(letter);
    letters_.emplace_back(" ");
    output_ = session_.GetOutputNames().at(0);
  }

  // Each step across the line gives a letter, the same one again, or none.
  std::vector<Word> read(const cv::Mat& line) {
    const int width = std::clamp(line.cols * kLineHeight / line.rows, kLineHeight / 3, kWidestLine);
    cv::Mat pixels;
    cv::resize(line, pixels, {width, kLineHeight}, 0, 0, line.rows > kLineHeight ? cv::INTER_AREA : cv::INTER_CUBIC);
    cv::Mat1f planes;
    cv::repeat(pixels, 3, 1).convertTo(planes, CV_32F, 2.0 / 255, -1);
    const std::array<int64_t, 4> shape = {1, 3, kLineHeight, width};
    const Ort::Value input = Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault),
                                                      planes[0], planes.total(), shape.data(), shape.size());
    const std::array names = {"x", output_.c_str()};
    const std::vector<Ort::Value> outputs = session_.Run({}, names.data(), &input, 1, &names[1], 1);
    const std::vector<int64_t> sides = outputs[0].GetTensorTypeAndShapeInfo().GetShape();
    const double pitch = line.cols / static_cast<double>(sides[1]);
    std::vector<Word> words;
    bool in_word = false;
    for (int64_t step = 0, before = 0; step < sides[1]; ++step) {
      const std::span scores(outputs[0].GetTensorData<float>() + (step * sides[2]), sides[2]);
      const int64_t best = std::ranges::max_element(scores) - scores.begin();
      if (std::exchange(before, best) == best || best == 0) continue;
      const std::string& letter = letters_.at(best - 1);
      const double x = static_cast<double>(step) * pitch;
      if (!std::exchange(in_word, letter != " ") && in_word)
        words.push_back({{x - pitch, 0, 0, 1.0 * line.rows}, "", {}, 1});
      if (!in_word) continue;
      Word& word = words.back();
      word.text += letter;
      word.box.w = x + (2 * pitch) - word.box.x;
      word.confidence = std::min<double>(word.confidence.value_or(1), scores[best]);
    }
    return words;
  }

 private:
  Ort::Env environment_;
  Ort::Session session_{nullptr};
  std::string output_;
  std::vector<std::string> letters_;
};

// It may give a Latin word the wide brackets, commas and stars of Chinese.
std::string with_narrow_signs(const std::string& text) {
  std::u32string codes = code_points(text);
  if (codes.find('*') != std::u32string::npos) std::ranges::replace(codes, U'★', U'*');
  const auto is_wide_sign = [](char32_t code) { return code >= 0xFF01 && code <= 0xFF5E; };
  if (std::ranges::any_of(codes, [&](char32_t code) { return is_of_unspaced_script(code) && !is_wide_sign(code); }))
    return text;
  for (char32_t& code : codes) code -= is_wide_sign(code) ? 0xFF01 - '!' : 0;
  return utf8_of(codes);
}

}  // namespace

bool has_ppocr() {
  const auto is_installed = [](const fs::path& file) { return file.has_parent_path() && is_file(file); };
  return !is_tesseract_asked_for() && is_installed(ppocr_model()) && is_installed(onnx_runtime_library());
}

std::vector<std::vector<Word>> read_by_ppocr(std::span<const cv::Mat> lines) {
  static auto* const recogniser = new Recogniser;  // never destroyed: its library may end first
  std::vector<std::vector<Word>> read;
  for (const cv::Mat& line : lines) {
    std::vector<Word>& words = read.emplace_back(recogniser->read(line));
    int64_t letters = 0;
    for (const Word& word : words) letters += std::ssize(code_points(word.text));
    for (Word& word : words) {
      word.text = with_narrow_signs(word.text);
      // It passes over the letters of scripts that it does not know.
      if ((letters + 1) * line.rows < line.cols) word.confidence = 0;
    }
  }
  return read;
}

}  // namespace detr

#else

bool detr::has_ppocr() { return false; }

std::vector<std::vector<detr::Word>> detr::read_by_ppocr(std::span<const cv::Mat> /*lines*/) {
  throw Error("this build has no ONNX Runtime.");
}

#endif
