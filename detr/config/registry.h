// The models, backbones and heads that a program has registered. No torch header, so that recipes can name them.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "base/messages.h"
#include "detr/config/model_options.h"

namespace detr {

class BackboneModule;
class HeadModule;
class Network;

template <typename Entry>
class Registry {
 public:
  Registry(std::string kind, std::vector<std::string> built_in) : kind_(std::move(kind)), names_(std::move(built_in)) {}

  void add(const std::string& name, Entry entry) {
    const std::scoped_lock lock(mutex_);
    if (name.empty() || std::ranges::find(names_, name) != names_.end()) {
      throw InputError("register_{}: the name \"{}\" is empty or taken.\nChoose another.", kind_, name);
    }
    names_.push_back(name);
    entries_.emplace(name, std::move(entry));
  }

  // Null for a name that is built in or unknown. Entries are never removed.
  const Entry* find(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(name);
    return entry == entries_.end() ? nullptr : &entry->second;
  }

  // The built-in ones first.
  std::vector<std::string> names() const {
    const std::scoped_lock lock(mutex_);
    return names_;
  }

  [[nodiscard]] const std::string& kind() const { return kind_; }

 private:
  std::string kind_;
  mutable std::mutex mutex_;
  std::vector<std::string> names_;
  std::map<std::string, Entry> entries_;
};

bool is_builtin_recipe(const std::string& name);

struct RegisteredModel {
  CustomOptions defaults;
  std::function<std::shared_ptr<Network>(const CustomOptions&, int64_t classes)> make;
};

inline auto& registered_models() {
  static Registry<RegisteredModel> models("model", {"axial", "detr"});
  return models;
}

inline auto& registered_backbones() {
  static Registry<std::function<std::shared_ptr<BackboneModule>()>> backbones(
      "backbone", {"resnet18", "resnet34", "resnet50", "resnet101"});
  return backbones;
}

inline auto& registered_heads() {
  static Registry<std::function<std::shared_ptr<HeadModule>(int64_t, int64_t)>> heads("head", {kDetrHead});
  return heads;
}

}  // namespace detr
