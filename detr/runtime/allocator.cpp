#include "detr/runtime/allocator.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace detr {
namespace {

// The byte before a tensor's data says how far back its block begins.
void release(void* data) {
  if (data == nullptr) return;
  c10::profiledCPUMemoryReporter().Delete(data);
  auto* bytes = static_cast<uint8_t*>(data);
  std::free(bytes - bytes[-1]);
}

class PlainAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    if (size == 0) return {nullptr, nullptr, release, at::Device(at::kCPU)};
    auto* block = size < PTRDIFF_MAX ? static_cast<uint8_t*>(std::malloc(size + c10::gAlignment)) : nullptr;
    if (block == nullptr) throw std::bad_alloc();
    const auto offset = static_cast<uint8_t>(c10::gAlignment - (reinterpret_cast<uintptr_t>(block) % c10::gAlignment));
    uint8_t* data = block + offset;
    data[-1] = offset;
    c10::profiledCPUMemoryReporter().New(data, size);
    return {data, data, release, at::Device(at::kCPU)};
  }

  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, size_t count) const override { default_copy_data(to, from, count); }
};

}  // namespace

void allocate_tensors_by_malloc() {
  static auto* allocator = new PlainAllocator;  // never destroyed, since tensors may outlive main
  c10::SetCPUAllocator(allocator);
}

}  // namespace detr
