#include "predict/onnx.h"

#include <fmt/ranges.h>

#include <atomic>

#include "base/files.h"
#include "base/forks.h"
#include "base/messages.h"
#include "base/threads.h"
#include "data/images/prepare.h"
#include "data/words/features.h"
#include "predict/builtin.h"
#include "predict/detections.h"
#include "predict/onnx_inputs.h"
#include "predict/onnx_model.h"

namespace detr {
namespace {

// The built-in models' sessions last as long as the process, so that the workers of every call share them. They have
// one thread, as our own operators do.
struct LastingSessions {
  std::mutex mutex;
  std::map<std::string, OnnxSession> by_model;
};

LastingSessions& lasting_sessions() {
  static auto* const sessions = new LastingSessions;  // never destroyed: their library may end first
  return *sessions;
}

const OnnxSession& lasting_session(const std::string& model, const BuiltinModel& builtin) {
  const NoFork working;
  const std::scoped_lock lock(lasting_sessions().mutex);
  return lasting_sessions().by_model.try_emplace(model, model, builtin.graph, builtin.weights).first->second;
}

class OnnxNetwork {
 public:
  OnnxNetwork(const std::string& model, std::function<int()> threads)
      : source_(model),
        threads_(std::move(threads)),
        builtin_(builtin_model(model).value_or(BuiltinModel())),
        file_(builtin_.weights.empty() ? read_bytes(model) : ""),
        of_file_(model, file_),
        session_(builtin_.weights.empty() ? of_file_ : lasting_session(model, builtin_)) {}

  [[nodiscard]] std::string_view graph() const { return builtin_.weights.empty() ? file_ : builtin_.graph; }

  [[nodiscard]] std::vector<OnnxTensor> run(OnnxInputs inputs, const OnnxInputs& more,
                                            std::span<const char* const> outputs) const {
    inputs.insert(inputs.end(), more.begin(), more.end());
    const int threads = sharing_out() || !builtin_.weights.empty() ? 1 : threads_();
    return session_.run(inputs, {outputs.begin(), outputs.end()}, threads);
  }

  // The file may have been changed by another tool.
  [[nodiscard]] std::span<const float> checked(const OnnxTensor& output, const std::vector<int64_t>& sizes) const {
    const auto* floats = std::get_if<0>(&output.values);
    if (output.sizes == sizes && floats != nullptr && floats->data() != nullptr) return *floats;
    throw InputError("{}: expected an output of float32 {}, found {}.\nExport the model again.", source_, sizes,
                     output.sizes);
  }

 private:
  std::string source_;
  std::function<int()> threads_;
  BuiltinModel builtin_;
  std::string file_;
  OnnxSession of_file_;
  const OnnxSession& session_;
};

std::vector<Detection> detect_by(const OnnxNetwork& network, const OnnxCard& card, const cv::Mat& image,
                                 const std::vector<Word>& words) {
  if (card.architecture == kLayoutArchitecture) throw Error(kLayoutTakesNoPicture);
  const cv::Mat input = prepare_image(in_colour(image, colour_for(card.preprocessing), "detect"), card.preprocessing);
  WordBatch encoded;
  if (card.word_features > 0)
    encoded = encode_words({{{words, {0, 0, 1.0 * image.cols, 1.0 * image.rows}}}}, card.word_features);
  const std::vector<OnnxTensor> outputs =
      network.run(picture_inputs({&input, 1}, card, std::move(encoded)), {}, picture_outputs(card));
  const int64_t queries = outputs[1].sizes.size() > 1 ? outputs[1].sizes[1] : 0;
  std::vector<FieldValues> fields;
  for (const std::string& name : card.fields) {
    const OnnxTensor& output = outputs[2 + fields.size()];
    const auto side = [&](size_t axis) {
      return output.sizes.size() == 4 ? std::max<int64_t>(output.sizes[axis], 1) : 1;
    };
    fields.push_back(name == kMaskField
                         ? FieldValues{network.checked(output, {1, queries, side(2), side(3)}), side(2), side(3)}
                         : FieldValues{network.checked(output, {1, queries})});
  }
  return detections_of(network.checked(outputs[0], {1, queries, std::ssize(card.classes) + (card.softmax ? 1 : 0)}),
                       network.checked(outputs[1], {1, queries, 4}), card, image.cols, image.rows, fields);
}

// Each call gives the half of the graph that it does not need the least that there can be.
GraphReading read_graph(const std::shared_ptr<const OnnxNetwork>& network, int64_t width, const PageGraph& graph) {
  static const PageGraph one_node{std::vector<float>(kNodeFeatures),
                                  std::vector<int64_t>(kTokensANode),
                                  {{0}, {0}, std::vector<float>(kPairFeatures)}};
  const auto copy_of = [](std::span<const float> values) { return std::vector(values.begin(), values.end()); };
  const std::vector<float> zeros(width);
  const std::vector<OnnxTensor> nodes = network->run(
      node_inputs(graph), pair_inputs({{1, width}, zeros}, one_node.edges), std::span(kLayoutOutputs).first(2));
  return {copy_of(network->checked(nodes[0], {graph.size(), kNodeQuestions})),
          [network, copy_of, encoded = nodes[1]](const NodePairs& pairs) {
            const std::vector<OnnxTensor> answers =
                network->run(node_inputs(one_node), pair_inputs(encoded, pairs), std::span(kLayoutOutputs).last(1));
            return copy_of(network->checked(answers[0], {pairs.size(), kPairQuestions}));
          }};
}

}  // namespace

bool is_onnx_file(const std::string& model) { return extension_of(model) == ".onnx" && !is_folder(model); }

OnnxModel load_onnx(const std::string& model, const std::function<int()>& threads) {
  if (!builtin_model(model) && !is_onnx_file(model)) {
    throw InputError(
        "{}: expected builtin, builtin-pages, builtin-layout or an .onnx file.\nMake one with `detr export --to onnx`.",
        model);
  }
  const auto network = std::make_shared<const OnnxNetwork>(model, threads);
  const auto card = std::make_shared<const OnnxCard>(read_onnx_card(metadata_of(network->graph(), model), model));
  std::shared_ptr<const LayoutModel> layout;
  if (card->architecture == kLayoutArchitecture) {
    layout = std::make_shared<LayoutModel>(std::bind_front(read_graph, network, card->encoded_width));
  }
  const auto detect = [network, card](const cv::Mat& image, const std::vector<Word>& words) {
    return detect_by(*network, *card, image, words);
  };
  Predictor predictor(card, detect, layout);
  predictor.allow_forks();
  return {card, predictor};
}

void prepare_onnx_for_workers() try {
  const NoFork loading;
  preload_onnx_runtime();
  // A program that extracts only once would wait for models that its pages may not need.
  static std::atomic<bool> was_called{false};
  if (!was_called.exchange(true)) return;
  const std::scoped_lock lock(lasting_sessions().mutex);
  for (const auto& [model, session] : lasting_sessions().by_model) session.prepare();
} catch (const std::exception&) {
  return;  // running the model will say what is wrong
}

Predictor onnx_predictor(const std::string& model, int threads) {
  return load_onnx(model, [count = threads > 0 ? threads : usual_threads()] { return count; }).predictor;
}

Backend onnx_backend(int threads) {
  if (threads <= 0) threads = usual_threads();
  const auto load = [threads, loaded = std::map<std::string, Predictor>()](const std::string& model) mutable {
    if (!loaded.contains(model)) loaded.emplace(model, onnx_predictor(model, threads));
    return loaded.at(model);
  };
  return {load, [threads](size_t count, const std::function<void(size_t)>& work) { share_out(count, threads, work); },
          describe_failure, threads};
}

}  // namespace detr
