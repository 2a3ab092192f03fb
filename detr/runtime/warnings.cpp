#include "detr/runtime/warnings.h"

#include <c10/util/Exception.h>

#include "base/messages.h"

namespace detr {
namespace {

class PlainWarnings final : public c10::WarningHandler {
  void process(const c10::Warning& warning) override {
    if (!warning.msg().starts_with("Sparse CSR tensor support is in beta")) warn("{}", warning.msg());
  }
};

}  // namespace

LoggedWarnings::LoggedWarnings() : before_(c10::WarningUtils::get_warning_handler()) {
  static PlainWarnings plain_warnings;
  c10::WarningUtils::set_warning_handler(&plain_warnings);
}

LoggedWarnings::~LoggedWarnings() { c10::WarningUtils::set_warning_handler(before_); }

}  // namespace detr
