#pragma once

#include <gtest/gtest.h>

#include "tests/support/emulator/emulator.h"

namespace detr::test {

inline void in_both_orders(const std::function<void()>& check) {
  for (const emulator::Order order : {emulator::Order::kForward, emulator::Order::kReverse}) {
    SCOPED_TRACE(order == emulator::Order::kForward ? "forward" : "reverse");
    emulator::set_order(order);
    check();
  }
}

}  // namespace detr::test
