#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/messages.h"
#include "data/annotations/box_forms.h"
#include "data/dataset.h"

namespace detr {

enum class BadBoxes : uint8_t {
  kRepair,  // drop empty boxes, clip those past the image's edge, and warn
  kRefuse,  // --strict
  kKeep,    // as written
};

inline BadBoxes policy_of(bool strict) { return strict ? BadBoxes::kRefuse : BadBoxes::kRepair; }

struct Findings {
  std::vector<std::string> errors, warnings;
};

// Throws an InputError that names no place if the mask is bad.
using ReadMask = std::function<std::optional<Mask>()>;

// Nothing if they have no corners. Those with fewer than three are left out; it throws if that is all of them.
std::optional<Mask> mask_of_polygons(std::vector<Polygon> polygons, const Sample& sample);

// Throws if the sample has all the objects that it may. `place` names the next.
void require_room_for_object(const Sample& sample, const std::function<std::string()>& place);

// Applies one policy to every box of a data set, and keeps the count, and that of all else that the labels hold.
class BoxRepair {
 public:
  // With `lists_all`, every bad box is named, and reading goes on past any fault that spoils only one file or entry.
  explicit BoxRepair(BadBoxes policy, bool lists_all = false) : policy_(policy), lists_all_(lists_all) {}

  // Calls `work`, which reads such a file or entry.
  template <typename Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const InputError& error) {
      if (!lists_all_) throw;
      errors_.emplace_back(error.what());
    }
  }

  // The box to keep, if any. `place` names the file and object, and is called only for a bad box.
  std::optional<Box> check(const Box& box, const Sample& sample, const std::function<std::string()>& place);

  // For a shape that has no box, such as a point. `fault` names it.
  void drop(const std::string& fault);

  // If masks are wanted, gives the object the one that `read` gives, and its area. A bad one is left out, with a
  // warning.
  void add_mask(Object& object, const ReadMask& read, const std::function<std::string()>& place, bool has_area = false);
  void want_masks() { wants_masks_ = true; }

  // Of the boxes since the last require_form.
  BoxForms& forms() { return forms_; }
  void require_form(BoxForm due, const std::string& owner) { std::exchange(forms_, {}).require(due, owner); }

  // Counts something that a Dataset cannot hold, such as "keypoints". Readers search for such only if it names_losses.
  void pass_over(const std::string& what);
  void name_losses() { names_losses_ = true; }
  [[nodiscard]] bool names_losses() const { return names_losses_; }

  // One with the same policy and no counts, for another thread; `add` takes its counts back.
  [[nodiscard]] BoxRepair fresh() const;
  void add(const BoxRepair& other);

  // The first few bad boxes, and the totals. `report` prints them.
  [[nodiscard]] Findings findings() const;
  void report() const;

 private:
  void record(const std::string& fault, std::string_view repair, std::string_view what = "box");

  BadBoxes policy_;
  bool lists_all_, names_losses_ = false, wants_masks_ = false;
  BoxForms forms_;
  std::map<std::string, int64_t> losses_;
  int64_t dropped_ = 0, clipped_ = 0, dropped_masks_ = 0;
  std::vector<std::string> examples_, errors_;
};

}  // namespace detr
