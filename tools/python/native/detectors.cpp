#include <pybind11/functional.h>
#include <torch/csrc/utils/pybind.h>

#include "detr/detr.h"
#include "detr/network.h"
#include "tools/package/native/calls.h"

namespace detr::package {
namespace {

// The step, the images seen, the share done, the loss, and any scores as JSON.
using Callback = std::function<bool(int64_t, int64_t, double, double, std::string)>;

std::string run_training(Training training, const std::string& config, const std::vector<std::string>& settings,
                         const Callback& callback) {
  if (callback) {
    training.callback = [&](const Progress& now) {
      return callback(now.step, now.images_seen, now.share_done, now.loss,
                      now.validation != nullptr ? now.validation->json() : "null");
    };
  }
  std::string result;
  run_interruptibly([&] {
    training.config = Config(config, settings);
    result = train(training).json(training.out);
  });
  return result;
}

std::string run_evaluation(const Detector& detector, const Evaluation& evaluation) {
  std::string result;
  run_interruptibly([&] { result = evaluate(detector, evaluation).json(); });
  return result;
}

// For each image, a row for each detection: its corners, its score and its class. And each image's messages.
py::tuple predict(const Detector& detector, const std::vector<Picture::Given>& images,
                  const std::vector<GivenWords>& words, double threshold) {
  const std::vector<Picture> pictures(images.begin(), images.end());
  std::vector<std::vector<Detection>> found(pictures.size());
  White white;
  std::vector<std::vector<Message>> messages(pictures.size());
  const auto read = [&](size_t i) -> std::optional<ImageAndWords> {
    const HeldMessages held(messages[i]);
    try {
      const cv::Mat image = pictures[i].read(detector.colour(), white);
      return ImageAndWords{image, words.at(i).read_and_check(pictures[i].file(), image)};
    } catch (const Error& error) {
      log_message(LogLevel::kError, error.what());
      return {};
    }
  };
  run_interruptibly([&] {
    if (pictures.size() != 1) {
      white = Picture::white_among(pictures);
      detector.detect_each(
          pictures.size(), read, [&](size_t i, std::vector<Detection> own) { found[i] = std::move(own); }, threshold);
    } else if (const std::optional<ImageAndWords> only = read(0)) {  // it has all the threads
      found[0] = detector.detect(only->image, threshold, only->words);
    }
  });
  std::vector<py::array_t<double>> arrays;
  for (const std::vector<Detection>& detections : found) {
    double* next = arrays.emplace_back(std::vector<py::ssize_t>{std::ssize(detections), 6}).mutable_data();
    for (const auto& [box, score, category, image] : detections) {
      next = std::ranges::copy(std::array{box.x, box.y, box.x + box.w, box.y + box.h, score, 1.0 * category}, next).out;
    }
  }
  py::list said;
  for (const std::vector<Message>& own : messages) said.append(listed(own));
  return py::make_tuple(arrays, said);
}

Pixels prepared(const Detector& detector, const Picture::Given& image) {
  const Picture picture(image);
  cv::Mat input;
  run_interruptibly([&] { input = detector.prepare(picture.read(detector.colour())).clone(); });
  return Pixels(std::vector<py::ssize_t>{input.rows, input.cols, input.channels()}, input.data);
}

}  // namespace

void bind_detectors(py::module_& module) {
  using ListedWords = std::vector<std::pair<std::string, std::array<double, 4>>>;  // each one's text and corners
  py::class_<GivenWords>(module, "Words")
      .def(py::init([](const std::variant<std::monostate, ListedWords, fs::path>& given, int page, double scale) {
        GivenWords words{{}, page, scale};
        if (const auto* path = std::get_if<fs::path>(&given)) words.source = *path;
        if (const auto* all = std::get_if<ListedWords>(&given)) {
          std::vector<Word>& own = words.source.emplace<1>();
          for (const auto& [text, box] : *all)
            own.push_back({{box[0], box[1], box[2] - box[0], box[3] - box[1]}, text});
        }
        return words;
      }));
  const py::class_<Predictor> predictor(module, "Predictor");
  py::class_<Detector, Predictor>(module, "Detector")
      .def(py::init([](const fs::path& model, const std::string& device) {
        std::optional<Detector> loaded;
        run_interruptibly([&] { loaded.emplace(model.string(), device); });
        return std::move(loaded).value();
      }))
      .def("classes",
           [](const Detector& detector) {
             py::list classes;
             for (const Category& category : detector.classes())
               classes.append(py::make_tuple(category.id, text_of(category.name)));
             return classes;
           })
      .def("predict", predict)
      .def("prepare", prepared)
      .def(
          "raw_outputs",
          [](const Detector& detector, const at::Tensor& images) {
            const Outputs outputs = raw_outputs(detector, images);
            return std::pair(outputs.logits, outputs.boxes);
          },
          Released())
      .def("save", &Detector::save, Released())
      .def(
          "export",
          [](const Detector& detector, const fs::path& out, bool pth, bool overwrite) {
            detector.export_to(pth ? ExportFormat::kPth : ExportFormat::kHuggingFace, out, overwrite);
          },
          Released());

  module.def("train",
             [](const fs::path& config, const std::vector<std::string>& settings, const std::vector<fs::path>& data,
                const std::vector<double>& weights, const fs::path& out, std::tuple<double, int64_t, int64_t> length,
                const fs::path& init, uint64_t seed, const std::string& device,
                std::array<bool, 3> resume_overwrite_strict, const Callback& callback) {
               Training training{
                   .data = data, .out = out, .init = init.string(), .seed = seed, .device = device, .weights = weights};
               std::tie(training.minutes, training.epochs, training.steps) = length;
               std::tie(training.resume, training.overwrite, training.strict) = std::tuple_cat(resume_overwrite_strict);
               return run_training(training, config.string(), settings, callback);
             });
  module.def(
      "evaluate", [](const Detector& detector, const std::vector<fs::path>& data, const std::string& split, bool words,
                     bool grits, double threshold, int max_detections, const fs::path& save_detections, bool strict,
                     const fs::path& report, const std::optional<Detector>& baseline) {
        return run_evaluation(
            detector,
            {data, {}, split, words, grits, threshold, max_detections, save_detections, strict, report, baseline});
      });
}

}  // namespace detr::package
