#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "data/base/messages.h"
#include "data/images/draw.h"
#include "data/images/image.h"
#include "data/images/prepare.h"
#include "detr/eval/evaluate.h"
#include "detr/hub/hub.h"
#include "detr/runtime.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct Options : CommonOptions {
  std::string model;
  fs::path draw;
  std::vector<fs::path> inputs;
  double threshold = 0.5;
  const CLI::Option* words_option = nullptr;
  std::string words;  // a file, a folder, or empty for the usual places
};

struct Result {
  fs::path file, picture, words;
  cv::Size size;
  std::vector<Detection> detections;
  std::string fault;
};

std::vector<Result> list_images(const std::vector<fs::path>& inputs) {
  std::vector<Result> results;
  for (const fs::path& input : inputs) {
    const size_t before = results.size();
    for (const fs::path& file : is_folder(input) ? list_folder(input) : std::vector{input}) {
      if (file == input || is_image_name(file)) results.push_back({file});
    }
    if (results.size() == before) {
      throw InputError("{}: there are no JPEG, PNG, TIFF, WebP or BMP images directly in this folder.", input.string());
    }
  }
  return results;
}

// No picture may replace another, or an input.
void name_pictures(std::vector<Result>& results, const fs::path& folder) {
  make_folder(folder);
  std::set<fs::path> taken;
  for (const Result& result : results) taken.insert(fs::weakly_canonical(result.file));
  for (Result& result : results) {
    const std::string stem = result.file.stem().string();
    result.picture = folder / (stem + ".png");
    for (int number = 2; !taken.insert(fs::weakly_canonical(result.picture)).second; ++number) {
      result.picture = folder / fmt::format("{}-{}.png", stem, number);
    }
  }
}

void find_words(std::vector<Result>& results, const fs::path& given) {
  const bool one_file = !given.empty() && !is_folder(given);
  if (one_file && results.size() > 1) {
    throw InputError("--words {}: expected a folder of STEM_words.json files for these {} images.", given.string(),
                     results.size());
  }
  for (Result& result : results) result.words = one_file ? given : words_file_of(result.file, given);
}

void predict(const Model& model, double threshold, Result& result) {
  const cv::Mat page = read_image(result.file, colour_for(model.card().preprocessing));
  result.size = page.size();
  result.detections = detect(model, page, result.words.empty() ? std::vector<Word>() : read_words(result.words));
  std::erase_if(result.detections, [&](const Detection& detection) { return detection.score < threshold; });
  result.detections.shrink_to_fit();
  if (result.picture.empty()) return;
  write_image(result.picture,
              draw_detections(read_image(result.file, Colour::kBgr), result.detections, model.card().classes));
}

Json json_of(const Result& result, const std::vector<Category>& classes) {
  Json detections = Json::array();
  for (const auto& [box, score, category, image] : result.detections) {
    detections.push_back({{"category_id", Json::parse(to_json_text(classes[category].id))},
                          {"label", classes[category].name},
                          {"score", score},
                          {"bbox", {box.x, box.y, box.w, box.h}}});
  }
  return {{"file", result.file.string()},
          {"width", result.size.width},
          {"height", result.size.height},
          {"detections", detections}};
}

std::string text_of(const Result& result, const std::vector<Category>& classes) {
  std::string text = fmt::format("{}: {} x {}, {} detections\n", result.file.string(), result.size.width,
                                 result.size.height, result.detections.size());
  if (!result.detections.empty()) text += "  score       x       y   width  height  class\n";
  for (const auto& [box, score, category, image] : result.detections) {
    text += fmt::format("{:7.3f}{:8.1f}{:8.1f}{:8.1f}{:8.1f}  {}\n", score, box.x, box.y, box.w, box.h,
                        classes[category].name);
  }
  return text;
}

void run(const Options& options) {
  const Model model = Model::load(locate_model(options.model), choose_device(options.device));
  std::vector<Result> results = list_images(options.inputs);
  if (options.words_option->count() > 0) {
    require_word_encoder(model);
    find_words(results, options.words);
  }
  if (!options.draw.empty()) name_pictures(results, options.draw);
  // One bad file among thousands must not cost the others their results.
  for_each_image(results.size(), [&](size_t i) {
    try {
      predict(model, options.threshold, results[i]);
    } catch (const InputError& error) {
      results[i].fault = error.what();
    }
  });

  Json images = Json::array();
  std::string text;
  std::vector<std::string> faults;
  for (const Result& result : results) {
    if (!result.fault.empty()) {
      faults.push_back(result.fault);
    } else if (options.json) {
      images.push_back(json_of(result, model.card().classes));
    } else {
      text += text_of(result, model.card().classes);
    }
  }
  if (faults.size() < results.size()) options.print({{"images", std::move(images)}}, text);
  if (faults.empty()) return;
  for (size_t i = 0; i + 1 < faults.size(); ++i) print_message("error: ", faults[i]);
  throw InputError("{}", faults.back());
}

}  // namespace

void add_predict(CLI::App& parent) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = add_command(parent, "predict", "Find objects in images", *options, [options] { run(*options); });
  command.add_option("images", options->inputs, "Image files, or folders of them")->required()->type_name("IMAGE|DIR");
  add_model_option(command, "--model", options->model)->required();
  command.add_option("--threshold", options->threshold, "The lowest score to report (default: 0.5)")
      ->check(between(0, 1));
  command.add_option("--draw", options->draw, "Also draw each image's detections into this folder")->type_name("DIR");
  options->words_option = command
                              .add_option("--words", options->words,
                                          "Give the model words: a file, a folder, or alone for words/ near each image")
                              ->expected(0, 1)
                              ->type_name("[FILE|DIR]");
  add_device_option(command, *options);
}

}  // namespace detr::cli
