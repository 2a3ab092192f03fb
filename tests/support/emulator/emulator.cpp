#include "tests/support/emulator/emulator.h"

#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

namespace emulator {
namespace {

constexpr size_t kStackBytes = size_t{32} * 1024;

enum class State : uint8_t { kReady, kAtWarpCall, kAtBarrier, kReturned };

struct Stack {
  const void* bottom = nullptr;
  size_t bytes = 0;
};

struct Fiber {
  ucontext_t context{};
  std::vector<std::byte> memory = std::vector<std::byte>(kStackBytes);
  State state = State::kReturned;
  uint64_t value = 0;  // what it brought to the call that it waits in
  int line = 0;
};

// AddressSanitizer has to be told when the stack changes. Returns the stack that switched back.
Stack switch_context(ucontext_t& from, const ucontext_t& to, Stack destination, bool for_good = false) {
  void* frames = nullptr;
  __sanitizer_start_switch_fiber(for_good ? nullptr : &frames, destination.bottom, destination.bytes);
  swapcontext(&from, &to);
  __sanitizer_finish_switch_fiber(frames, &destination.bottom, &destination.bytes);
  return destination;
}

class Device {
 public:
  static Device& instance() {
    static Device device;
    return device;
  }

  void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, const std::function<void()>& kernel) {
    kernel_ = &kernel;
    place.grid_size = {blocks, 1, 1};
    place.block_size = {threads, 1, 1};
    while (fibers_.size() < threads) fibers_.emplace_back();
    for (unsigned i = 0; i < blocks; ++i) {
      place.block.x = in_order(i, blocks);
      shared = std::vector<std::byte>(shared_bytes, std::byte{0xff});
      run_block(threads);
    }
  }

  void wait(State state, uint64_t value, int line) {
    Fiber& fiber = fibers_[place.thread.x];
    fiber.state = state;
    fiber.value = value;
    fiber.line = line;
    switch_context(fiber.context, scheduler_, scheduler_stack_, state == State::kReturned);
  }

  Order order = Order::kForward;
  Place place;
  std::vector<std::byte> shared;
  std::array<uint64_t, kLanes> exchanged{};
  bool any_vote = false;
  bool partial_mask = false;

 private:
  [[nodiscard]] unsigned in_order(unsigned i, unsigned count) const {
    return order == Order::kForward ? i : count - 1 - i;
  }

  [[noreturn]] void fail(const std::string& fault) const {
    throw Fault("block " + std::to_string(place.block.x) + ": " + fault);
  }

  static void enter() {
    Device& device = instance();
    __sanitizer_finish_switch_fiber(nullptr, &device.scheduler_stack_.bottom, &device.scheduler_stack_.bytes);
    (*device.kernel_)();
    device.wait(State::kReturned, 0, 0);
  }

  static void restart(Fiber& fiber) {
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.memory.data(), .ss_flags = 0, .ss_size = kStackBytes};
    makecontext(&fiber.context, enter, 0);
    fiber.state = State::kReady;
  }

  void run_block(unsigned threads) {
    partial_mask = false;
    for (unsigned thread = 0; thread < threads; ++thread) restart(fibers_[thread]);
    const unsigned warps = (threads + kLanes - 1) / kLanes;
    for (bool running = true; running; running = release_barrier(threads)) {
      for (unsigned i = 0; i < warps; ++i) {
        const unsigned first = in_order(i, warps) * kLanes;
        run_warp(first, std::min(kLanes, threads - first));
      }
    }
  }

  // Until each lane is at a block's barrier, or has returned.
  void run_warp(unsigned first, unsigned lanes) {
    for (bool running = true; running; running = release_warp_call(first, lanes)) {
      for (unsigned i = 0; i < lanes; ++i) {
        place.thread.x = first + in_order(i, lanes);
        const Fiber& fiber = fibers_[place.thread.x];
        if (fiber.state == State::kReady) switch_context(scheduler_, fiber.context, {fiber.memory.data(), kStackBytes});
      }
    }
  }

  bool release_warp_call(unsigned first, unsigned lanes) {
    unsigned waiting = 0;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      Fiber& fiber = fibers_[first + lane];
      if (fiber.state != State::kAtWarpCall) continue;
      exchanged[lane] = fiber.value;
      fiber.state = State::kReady;
      ++waiting;
    }
    if (partial_mask) fail("warp calls are emulated only with a full mask");
    if (waiting != 0 && waiting != kLanes) fail("only " + std::to_string(waiting) + " lanes came to a warp call");
    return waiting != 0;
  }

  bool release_barrier(unsigned threads) {
    int line = 0;
    any_vote = false;
    for (unsigned thread = 0; thread < threads; ++thread) {
      Fiber& fiber = fibers_[thread];
      if (fiber.state != State::kAtBarrier) continue;
      if (line != 0 && line != fiber.line) {
        fail("threads wait at two barriers, on lines " + std::to_string(line) + " and " + std::to_string(fiber.line));
      }
      line = fiber.line;
      any_vote |= fiber.value != 0;
      fiber.state = State::kReady;
    }
    return line != 0;
  }

  const std::function<void()>* kernel_ = nullptr;
  std::deque<Fiber> fibers_;  // a context points into itself, so it must not move
  ucontext_t scheduler_{};
  Stack scheduler_stack_;
};

}  // namespace

void set_order(Order order) { Device::instance().order = order; }

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, const std::function<void()>& kernel) {
  Device::instance().run_grid(blocks, threads, shared_bytes, kernel);
}

const Place& place() { return Device::instance().place; }

void* dynamic_shared_memory() { return Device::instance().shared.data(); }

bool block_barrier(bool vote, int line) {
  Device& device = Device::instance();
  device.wait(State::kAtBarrier, vote ? 1 : 0, line);
  return device.any_vote;
}

const std::array<uint64_t, kLanes>& warp_exchange(unsigned mask, uint64_t value) {
  Device& device = Device::instance();
  device.partial_mask |= mask != ~0U;
  device.wait(State::kAtWarpCall, value, 0);
  return device.exchanged;
}

}  // namespace emulator
