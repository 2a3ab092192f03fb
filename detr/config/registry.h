// Named things that a program may add to, from any thread.
#pragma once

#include <map>
#include <mutex>

#include "base/messages.h"
#include "base/settings.h"

namespace detr {

template <typename Entry>
class Registry {
 public:
  // `function` is how a program adds an entry.
  Registry(std::string function, std::vector<std::pair<std::string, Entry>> built_in) : function_(std::move(function)) {
    for (auto& [name, entry] : built_in) add(name, std::move(entry));
  }

  void add(const std::string& name, Entry entry) {
    const std::scoped_lock lock(mutex_);
    if (name.empty() || !entries_.emplace(name, std::move(entry)).second) {
      throw InputError("{}: the name \"{}\" is empty or taken.\nChoose another.", function_, name);
    }
    names_.push_back(name);
  }

  // Null for an unknown name. Entries are never moved or removed.
  const Entry* find(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(name);
    return entry == entries_.end() ? nullptr : &entry->second;
  }

  // In the order in which they were added.
  std::vector<std::string> names() const {
    const std::scoped_lock lock(mutex_);
    return names_;
  }

  std::string read_name(const Settings& settings, const std::string& key) const try {
    return settings.choice(key, names());
  } catch (const InputError& error) {
    throw InputError("{}\nA custom one works only in a program that has called {} for it.", error.what(), function_);
  }

 private:
  std::string function_;
  mutable std::mutex mutex_;
  std::vector<std::string> names_;
  std::map<std::string, Entry> entries_;
};

}  // namespace detr
