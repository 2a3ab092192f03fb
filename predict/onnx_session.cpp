#include "predict/onnx_session.h"

#define ORT_API_MANUAL_INIT
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include "base/forks.h"
#include "base/installed.h"
#include "base/messages.h"
#include "predict/own_operators.h"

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

// The C++ wrappers would call functions that are newer than kRuntimeVersion.
OnnxTensor view_of(const OrtValue* value) {
  const Ort::TensorTypeAndShapeInfo about = Ort::ConstValue(value).GetTensorTypeAndShapeInfo();
  OnnxTensor tensor{std::vector<int64_t>(about.GetDimensionsCount())};
  Ort::ThrowOnError(Ort::GetApi().GetDimensions(about, tensor.sizes.data(), tensor.sizes.size()));
  void* data = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetTensorMutableData(const_cast<OrtValue*>(value), &data));
  if (about.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
    tensor.values = std::span(static_cast<const float*>(data), about.GetElementCount());
  } else if (about.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64) {
    tensor.values = std::span(static_cast<const int64_t*>(data), about.GetElementCount());
  }
  return tensor;
}

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime calls these by name
struct OwnKernel {
  OwnOperator::Kernel run;

  void Compute(OrtKernelContext* given) const {
    const Ort::KernelContext context(given);
    std::vector<OnnxTensor> inputs;
    while (inputs.size() < context.GetInputCount()) inputs.push_back(view_of(context.GetInput(inputs.size())));
    run(inputs, [&](const auto& sizes) { return context.GetOutput(0, sizes).template GetTensorMutableData<float>(); });
  }
};

// With any number of inputs, of any type.
struct RegisteredOperator : Ort::CustomOpBase<RegisteredOperator, OwnKernel> {
  explicit RegisteredOperator(const OwnOperator& given) : own(given) { version = kRuntimeVersion; }

  void* CreateKernel(const OrtApi& /*api*/, const OrtKernelInfo* /*info*/) const { return new OwnKernel{own.make()}; }
  [[nodiscard]] const char* GetName() const { return own.name; }
  static size_t GetInputTypeCount() { return 1; }
  static auto GetInputType(size_t /*i*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }
  static auto GetInputCharacteristic(size_t /*i*/) { return INPUT_OUTPUT_VARIADIC; }
  static bool GetVariadicInputHomogeneity() { return false; }
  static size_t GetOutputTypeCount() { return 1; }
  static auto GetOutputType(size_t /*i*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }

  const OwnOperator& own;
};
// NOLINTEND(readability-identifier-naming)

// Never destroyed, since a session may outlive any static.
OrtCustomOpDomain* own_domain() {
  static OrtCustomOpDomain* const domain = [] {
    Ort::CustomOpDomain made(kOwnOperators);
    for (const OwnOperator& own : own_operators()) made.Add(new RegisteredOperator(own));
    return made.release();
  }();
  return domain;
}

}  // namespace

struct OnnxSession::Loaded {
  Ort::Session session;
  std::string first_output = session.GetOutputNameAllocated(0, Ort::AllocatorWithDefaultOptions()).get();
};

bool has_onnx_runtime() { return true; }

void preload_onnx_runtime() { onnx_environment(); }

void OnnxSession::prepare() const { std::ignore = loaded(1); }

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
    options.Add(own_domain());
    options.AddExternalInitializersFromFilesInMemory({kSharedWeightsFile}, {const_cast<char*>(shared_weights_.data())},
                                                     {shared_weights_.size()});
  }
  made = std::make_shared<Loaded>(Ort::Session(environment, graph_.data(), graph_.size(), options));
  return *made;
}

std::vector<OnnxTensor> OnnxSession::run(const OnnxInputs& inputs, std::vector<const char*> outputs, int threads) const
    try {
  const NoFork working;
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
       model.session.Run({}, names.data(), values.data(), names.size(), outputs.data(), outputs.size())) {
    results.push_back(view_of(value));
    results.back().owner = std::make_shared<Ort::Value>(std::move(value));
  }
  return results;
} catch (const Ort::Exception& error) {
  if (std::string_view(error.what()).find("bad_alloc") != std::string_view::npos) throw std::bad_alloc();
  throw InputError("{}: ONNX Runtime cannot run this model: {}\nCopy or export it again.", source_, error.what());
}

}  // namespace detr
