#include "detr/onnx/trace.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <map>

#include "base/messages.h"
#include "kernels/twins.h"

namespace detr::onnx {
namespace {

// No two of these, nor one and an example's size, are related by a line.
constexpr std::array<std::array<int64_t, kExamples>, 4> kMadeUpSizes = {
    {{3, 5, 4, 11}, {9, 4, 6, 5}, {7, 12, 2, 8}, {10, 6, 12, 3}}};
constexpr int64_t kMostNumbersFromHost = 8;

[[noreturn]] void refuse_network(const std::string& reason) {
  throw InputError("this network cannot be written as ONNX: {}.", reason);
}

Number everywhere(double number) {
  Number all{};
  all.fill(number);
  return all;
}

Numbers sizes_of(const at::Tensor& tensor) {
  Numbers sizes;
  for (const int64_t size : tensor.sizes()) sizes.push_back(everywhere(static_cast<double>(size)));
  return sizes;
}

// These take only the type or the sizes of their tensor.
bool ignores_values(const std::string& name) { return name.starts_with("new_") || name.ends_with("_like"); }

// Records one example. A tensor has a `constant` if the inputs' values play no part in it.
class Recorder {
 public:
  Recorder(size_t example, const std::function<bool(const std::string&)>& is_known)
      : example_(example), is_known_(is_known) {}

  Trace run(const std::function<Tensors(const Tensors&)>& network, const Tensors& inputs) {
    for (const at::Tensor& input : inputs) add(input, {}, /*is_constant=*/false);
    const at::CallbackHandle handle =
        at::addThreadLocalCallback(at::RecordFunctionCallback(
                                       [](const at::RecordFunction& function) -> std::unique_ptr<at::ObserverContext> {
                                         active->guarded(&Recorder::enter, function);
                                         return nullptr;
                                       },
                                       [](const at::RecordFunction& function, at::ObserverContext*) {
                                         active->guarded(&Recorder::leave, function);
                                       })
                                       .needsInputs(true)
                                       .needsOutputs(true));
    const auto stop = c10::make_scope_exit([&] { at::removeCallback(handle); });
    active = this;
    const Tensors outputs = network(inputs);
    if (failure_) std::rethrow_exception(failure_);
    const at::DisableRecordFunctionGuard unrecorded;
    for (const at::Tensor& output : outputs) trace_.outputs.push_back(id_of(output));
    return std::move(trace_);
  }

 private:
  // What a live tensor holds now. A detached one shares it.
  struct Holding {
    TensorId id;
    bool is_stale = false;  // its memory was changed through another view
  };
  using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

  // libtorch would only print what a callback throws.
  void guarded(void (Recorder::*step)(const at::RecordFunction&), const at::RecordFunction& function) {
    if (failure_) return;
    try {
      const at::DisableRecordFunctionGuard unrecorded;
      (this->*step)(function);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void enter(const at::RecordFunction& function) {
    if (open_ != nullptr) return;
    std::string name = function.name();
    const bool is_aten = name.starts_with("aten::");
    name.erase(0, is_aten ? name.find("::") + 2 : 0);
    in_place_ = name.ends_with('_') && !name.ends_with("__");
    if (in_place_) name.pop_back();
    if (name != "item" && !is_known_(name) && (!is_aten || is_composite(function))) return;
    open_ = &function;
    call_ = {name};
    for (const c10::IValue& given : function.inputs()) add_to(call_.arguments.emplace_back(), given);
    if (name == "item") read_size(function.inputs()[0].toTensor());
  }

  void leave(const at::RecordFunction& function) {
    if (open_ != &function) return;
    open_ = nullptr;
    Tensors outputs;
    for (const c10::IValue& output : function.outputs()) {
      if (output.isTensor()) outputs.push_back(output.toTensor());
      if (output.isTensorList()) std::ranges::copy(output.toTensorVector(), std::back_inserter(outputs));
    }
    // What `empty` gives may be filled unseen, so it is looked at when it is used.
    if (outputs.empty() || call_.name == "empty") return;
    // Whether these are called depends on the strides, and so on the sizes.
    if (call_.name == "detach" || call_.name == "alias" || call_.name == "clone") {
      const std::shared_ptr<Holding> same = live_.at(WeakTensor(first_.getIntrusivePtr()));
      hold(outputs[0], call_.name == "clone" ? std::make_shared<Holding>(*same) : same);
      return;
    }
    bool is_constant = true;
    for (const Argument& argument : call_.arguments) {
      for (const TensorId id : argument.tensors) is_constant &= trace_.tensors[id].constant.defined();
    }
    for (const at::Tensor& output : outputs)
      call_.outputs.push_back(add(output, trace_.calls.size(), is_constant || ignores_values(call_.name), in_place_));
    trace_.calls.push_back(std::move(call_));
  }

  static bool is_composite(const at::RecordFunction& function) {
    const auto found = c10::Dispatcher::singleton().findOp({function.name(), function.overload_name()});
    return found && found->hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
  }

  void add_to(Argument& argument, const c10::IValue& given) {
    if (given.isList()) {
      for (const c10::IValue& item : given.toListRef()) add_to(argument, item);
    } else if (given.isTensor() && given.toTensor().defined()) {
      if (call_.arguments.size() == 1) first_ = given.toTensor();
      argument.tensors.push_back(id_of(given.toTensor()));
    } else if (given.isScalar()) {
      argument.numbers.push_back(everywhere(given.toScalar().toDouble()));
      argument.is_whole = !given.isDouble();
    } else if (given.isString()) {
      argument.text = given.toStringRef();
    }
  }

  void read_size(const at::Tensor& scalar) {
    const TensorId id = id_of(scalar);
    if (!trace_.tensors[id].constant.defined()) {
      if (scalar.scalar_type() != at::kLong || sizes_made_up_ == kMadeUpSizes.size())
        refuse_network("it reads tensors' values on the host");
      scalar.fill_(kMadeUpSizes.at(sizes_made_up_++).at(example_));
    }
    if (scalar.scalar_type() == at::kLong) trace_.read_sizes.emplace_back(id, everywhere(scalar.item<double>()));
  }

  TensorId id_of(const at::Tensor& tensor) {
    const auto found = live_.find(WeakTensor(tensor.getIntrusivePtr()));
    if (found == live_.end()) return add(tensor, {}, /*is_constant=*/true);
    if (!found->second->is_stale) return found->second->id;
    if (!trace_.tensors[found->second->id].constant.defined())
      refuse_network("it changes a part of a tensor in place. Join the parts with cat or stack");
    return add(tensor, {}, /*is_constant=*/true);
  }

  TensorId add(const at::Tensor& tensor, std::optional<size_t> call, bool is_constant, bool in_place = false) {
    const TensorId id = trace_.tensors.size();
    trace_.tensors.push_back({tensor.scalar_type(), sizes_of(tensor), call});
    // Only the first example's results are kept, and they may yet be changed in place.
    if (is_constant) trace_.tensors.back().constant = call && example_ == 0 ? tensor.clone() : tensor;
    if (!in_place) {
      hold(tensor, std::make_shared<Holding>(id));
      return id;
    }
    for (const std::shared_ptr<Holding>& view : views_[tensor.storage().unsafeGetStorageImpl()]) view->is_stale = true;
    *live_.at(WeakTensor(tensor.getIntrusivePtr())) = {id};
    return id;
  }

  void hold(const at::Tensor& tensor, const std::shared_ptr<Holding>& holding) {
    live_.insert_or_assign(WeakTensor(tensor.getIntrusivePtr()), holding);
    if (tensor.has_storage()) views_[tensor.storage().unsafeGetStorageImpl()].push_back(holding);
  }

  static inline thread_local Recorder* active = nullptr;

  size_t example_;
  const std::function<bool(const std::string&)>& is_known_;
  Trace trace_;
  // A weak pointer frees a tensor's memory, but keeps its address from any other.
  std::map<WeakTensor, std::shared_ptr<Holding>> live_;
  std::map<const void*, std::vector<std::shared_ptr<Holding>>> views_;
  size_t sizes_made_up_ = 0;
  std::exception_ptr failure_;

  // Of the operation that is under way.
  const at::RecordFunction* open_ = nullptr;
  Call call_;
  at::Tensor first_;
  bool in_place_ = false;
};

void require_same_way(bool is_same) {
  if (!is_same) refuse_network("which operations it runs depends on its input");
}

void merge_numbers(Numbers& all, const Numbers& own, size_t example) {
  require_same_way(all.size() == own.size());
  for (size_t i = 0; i < all.size(); ++i) all[i].at(example) = own[i][0];
}

Numbers values_of(const at::Tensor& tensor) {
  Numbers values;
  for (const at::Tensor& value : tensor.flatten().unbind()) values.push_back(everywhere(value.item<double>()));
  return values;
}

void merge_leaf(TracedTensor& all, const at::Tensor& own, size_t example) {
  if (all.from_host.empty() && (all.constant.is_same(own) || all.constant.equal(own))) return;
  if (all.type != at::kLong || own.numel() > kMostNumbersFromHost)
    refuse_network("it fills a tensor on the host, or through a view, with values that depend on its input");
  if (all.from_host.empty()) all.from_host = values_of(all.constant);
  merge_numbers(all.from_host, values_of(own), example);
}

void merge_trace(Trace& all, const Trace& own, size_t example) {
  require_same_way(all.calls.size() == own.calls.size() && all.tensors.size() == own.tensors.size() &&
                   all.read_sizes.size() == own.read_sizes.size() && all.outputs == own.outputs);
  for (size_t i = 0; i < all.calls.size(); ++i) {
    std::vector<Argument>& arguments = all.calls[i].arguments;
    require_same_way(all.calls[i].name == own.calls[i].name &&
                     std::ranges::equal(arguments, own.calls[i].arguments, {}, &Argument::tensors, &Argument::tensors));
    for (size_t j = 0; j < arguments.size(); ++j)
      merge_numbers(arguments[j].numbers, own.calls[i].arguments[j].numbers, example);
  }
  for (size_t i = 0; i < all.tensors.size(); ++i) {
    TracedTensor& tensor = all.tensors[i];
    merge_numbers(tensor.sizes, own.tensors[i].sizes, example);
    if (!tensor.call && tensor.constant.defined()) merge_leaf(tensor, own.tensors[i].constant, example);
  }
  for (size_t i = 0; i < all.read_sizes.size(); ++i) all.read_sizes[i].second.at(example) = own.read_sizes[i].second[0];
}

bool takes_only_constants(const Trace& trace, const Call& call) {
  const auto is_constant = [&](TensorId id) {
    return ignores_values(call.name) || trace.tensors[id].constant.defined();
  };
  return std::ranges::all_of(call.arguments, [&](const Argument& argument) {
    return std::ranges::all_of(argument.numbers, is_fixed) && std::ranges::all_of(argument.tensors, is_constant);
  });
}

// What the inputs' sizes play a part in is not constant either.
void keep_true_constants(Trace& trace) {
  for (TracedTensor& tensor : trace.tensors) {
    bool is_constant = tensor.from_host.empty() && std::ranges::all_of(tensor.sizes, is_fixed);
    if (tensor.call) is_constant &= takes_only_constants(trace, trace.calls[*tensor.call]);
    if (!is_constant) tensor.constant.reset();
  }
}

}  // namespace

Trace trace(const std::function<Tensors(const Tensors&)>& network, const std::array<Tensors, kExamples>& examples,
            const std::function<bool(const std::string&)>& is_known) {
  const at::NoGradGuard no_gradients;
  const TwinsInThisThread twins;
  Trace all = Recorder(0, is_known).run(network, examples[0]);
  for (size_t i = 1; i < kExamples; ++i) merge_trace(all, Recorder(i, is_known).run(network, examples.at(i)), i);
  keep_true_constants(all);
  return all;
}

}  // namespace detr::onnx
