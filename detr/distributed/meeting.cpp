#include "detr/distributed/meeting.h"

#include <c10/util/env.h>

#include <random>
#include <thread>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "base/messages.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace detr {
namespace {

// Below the ports that Linux gives to outgoing connections.
constexpr int kFirstPort = 15000, kPorts = 14000;

std::string setting_or(const char* name, const std::string& otherwise) {
  const std::string value = c10::utils::get_env(name).value_or("");
  return value.empty() ? otherwise : value;
}

std::string unique_name() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

InputError nobody_came(int rank, int absent, const c10d::Store& place) {
  return InputError(
      "rank {} has waited {:g} s (train.rank_timeout) for rank {} to start.\nCheck that it runs, and that every "
      "process "
      "has the same MASTER_ADDR and MASTER_PORT.",
      rank, std::chrono::duration<double>(place.getTimeout()).count(), absent);
}

// torchrun keeps its store when it starts the processes again, and each host counts restarts for itself. So each rank
// leaves a new question, and rank 0 answers whatever it finds, with the name of this start, until the rank has heard.
std::string name_this_start(c10d::Store& place, int size) {
  std::string name = unique_name();
  const Stopwatch watch;
  for (int rank = 1; rank < size; ++rank) {
    const std::string question = fmt::format("question/{}", rank);
    while (!place.check({fmt::format("{}/heard/{}", name, rank)})) {
      if (place.check({question})) place.set("answer/" + place.get_to_str(question), name);
      if (std::chrono::duration<double>(watch.seconds()) > place.getTimeout()) throw nobody_came(0, rank, place);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return name;
}

std::string ask_name_of_start(c10d::Store& place, int rank) try {
  const std::string question = unique_name();
  place.set(fmt::format("question/{}", rank), question);
  std::string name = place.get_to_str("answer/" + question);
  place.set(fmt::format("{}/heard/{}", name, rank), "1");
  return name;
} catch (const c10::DistStoreError&) {
  throw nobody_came(rank, 0, place);
}

}  // namespace

int meeting_port(const Launch& launch) {
  const size_t usual = launch.job.empty() ? c10d::TCPStoreOptions::kDefaultPort
                                          : kFirstPort + (std::hash<std::string>()(launch.job) % kPorts);
  const std::string text = setting_or("MASTER_PORT", std::to_string(usual));
  const double port = parse_number(text).value_or(0);
  if (port < 1 || port > 65535) throw InputError("MASTER_PORT: expected a port from 1 to 65535, found \"{}\".", text);
  return static_cast<int>(port);
}

c10::intrusive_ptr<c10d::Store> open_meeting_place(const Launch& launch, std::chrono::milliseconds patience) {
  const std::string host = setting_or("MASTER_ADDR", launch.on_one_host ? "127.0.0.1" : "");
  if (host.empty()) throw InputError("the processes need a place to meet.\nSet MASTER_ADDR to the host of rank 0.");
  c10d::TCPStoreOptions options;
  options.port = static_cast<uint16_t>(meeting_port(launch));
  options.isServer = launch.rank == 0 && setting_or("TORCHELASTIC_USE_AGENT_STORE", "") != "True";
  options.waitWorkers = false;
  options.timeout = patience;
  options.useLibUV = false;  // not every libtorch has it
  try {
    return c10::make_intrusive<c10d::TCPStore>(host, options);
  } catch (const c10::DistError& error) {
    throw InputError(
        "rank {} cannot {} {}:{}: {}\nSet MASTER_ADDR to the host of rank 0, and MASTER_PORT to a free port.",
        launch.rank, options.isServer ? "listen at" : "reach", host, options.port, error.what_without_backtrace());
  }
}

Meeting::Meeting(const Launch& launch, const c10::intrusive_ptr<c10d::Store>& place)
    : rank_(launch.rank), size_(launch.size) {
  const auto of_job = c10::make_intrusive<c10d::PrefixStore>("detr/" + launch.job, place);
  const std::string start = rank_ == 0 ? name_this_start(*of_job, size_) : ask_name_of_start(*of_job, rank_);
  store_ = c10::make_intrusive<c10d::PrefixStore>(start, of_job);
}

void Meeting::wait_for_all() {
  const std::vector<std::string> keys = keys_of_all(fmt::format("arrived{}", waits_++));
  store_->set(keys[rank_], "1");
  store_->wait(keys);
}

void Meeting::leave() {
  const std::vector<std::string> keys = keys_of_all("left");
  store_->set(keys[rank_], "1");
  if (rank_ == 0) store_->wait(keys);
}

std::vector<std::string> Meeting::keys_of_all(const std::string& name) const {
  std::vector<std::string> keys(size_);
  for (int rank = 0; rank < size_; ++rank) keys[rank] = fmt::format("{}/{}", name, rank);
  return keys;
}

}  // namespace detr
