#include "predict/onnx_session.h"

#define ORT_API_MANUAL_INIT
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include "base/installed.h"
#include "base/messages.h"

namespace detr {
namespace {

// The newest whose functions are called.
constexpr uint32_t kRuntimeVersion = 20;

Ort::Env start_onnx_runtime() {
  const std::string file = onnx_runtime_library();
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  auto* entry =
      library != nullptr ? reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase")) : nullptr;
  const OrtApi* api = entry != nullptr ? entry()->GetApi(kRuntimeVersion) : nullptr;
  if (api == nullptr) {
    throw InputError("{}: expected ONNX Runtime 1.{} or later.\nInstall it, and name its library in DETR_ONNXRUNTIME.",
                     file, kRuntimeVersion);
  }
  Ort::InitApi(api);
  Ort::Env environment(ORT_LOGGING_LEVEL_FATAL);  // its errors are thrown as well
  environment.DisableTelemetryEvents();
  return environment;
}

const Ort::Env& onnx_environment() {
  static const auto* const environment = new Ort::Env(start_onnx_runtime());  // its library may end before we do
  return *environment;
}

Ort::Value borrowed(const OnnxTensor& tensor) {
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return std::visit(
      [&]<typename Number>(std::span<const Number> values) {
        return Ort::Value::CreateTensor(memory, const_cast<Number*>(values.data()), values.size(), tensor.sizes.data(),
                                        tensor.sizes.size());
      },
      tensor.values);
}

OnnxTensor floats_in(Ort::Value given) {
  const auto value = std::make_shared<Ort::Value>(std::move(given));
  const Ort::TensorTypeAndShapeInfo about = value->GetTensorTypeAndShapeInfo();
  if (about.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
    throw Ort::Exception("an output is not float32", ORT_INVALID_GRAPH);
  std::vector<int64_t> sizes(about.GetDimensionsCount());
  Ort::ThrowOnError(Ort::GetApi().GetDimensions(about, sizes.data(), sizes.size()));
  return {sizes, std::span<const float>(value->GetTensorMutableData<float>(), about.GetElementCount()), value};
}

}  // namespace

struct OnnxSession::Loaded {
  Ort::Session session;
  std::string first_output = session.GetOutputNameAllocated(0, Ort::AllocatorWithDefaultOptions()).get();
};

bool has_onnx_runtime() { return true; }

OnnxSession::Loaded& OnnxSession::loaded(int threads) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Loaded>& made = by_threads_[threads];
  if (made) return *made;
  const Ort::Env& environment = onnx_environment();
  Ort::SessionOptions options;
  // A pattern would be kept for each shape, and the arena would keep what the largest image took.
  options.SetIntraOpNumThreads(threads).DisableMemPattern().DisableCpuMemArena();
  options.AddConfigEntry("session.force_spinning_stop", "1");
  if (!shared_weights_.empty()) {
    options.AddExternalInitializersFromFilesInMemory({kSharedWeightsFile}, {const_cast<char*>(shared_weights_.data())},
                                                     {shared_weights_.size()});
  }
  made = std::make_shared<Loaded>(Ort::Session(environment, graph_.data(), graph_.size(), options));
  return *made;
}

std::vector<OnnxTensor> OnnxSession::run(const OnnxInputs& inputs, std::vector<const char*> outputs, int threads) const
    try {
  Loaded& model = loaded(threads);
  if (outputs.empty()) outputs.push_back(model.first_output.c_str());
  std::vector<const char*> names;
  std::vector<Ort::Value> values;
  for (const auto& [name, tensor] : inputs) {
    names.push_back(name);
    values.push_back(borrowed(tensor));
  }
  std::vector<OnnxTensor> results;
  for (Ort::Value& value :
       model.session.Run({}, names.data(), values.data(), names.size(), outputs.data(), outputs.size()))
    results.push_back(floats_in(std::move(value)));
  return results;
} catch (const Ort::Exception& error) {
  if (std::string_view(error.what()).find("bad_alloc") != std::string_view::npos) throw std::bad_alloc();
  throw InputError("{}: ONNX Runtime cannot run this model: {}\nCopy or export it again.", source_, error.what());
}

}  // namespace detr
