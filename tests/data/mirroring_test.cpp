#include "data/batching/mirroring.h"

#include <gmock/gmock.h>

namespace detr::test {
namespace {

std::vector<Category> classes_called(const std::vector<std::string>& names) {
  std::vector<Category> classes;
  classes.reserve(names.size());
  for (const std::string& name : names) classes.push_back({0, name});
  return classes;
}

TEST(Mirroring, SwapsSidesInAnySpellingAndOrder) {
  const std::vector<std::pair<std::string, std::string>> pairs = {{"back_left_door", "back_right_door"},
                                                                  {"Left Mirror", "mirror-right"},
                                                                  {"leftEye", "REye"},
                                                                  {"lefthand", "HAND_R"},
                                                                  {"TURNLEFT", "turn right"},
                                                                  {"wheel_FL", "front right wheel"},
                                                                  {"left to right", "right to left"},
                                                                  {"Tür links", "rechte Tür"},
                                                                  {"左手", "右手"},
                                                                  {"left", "right"},
                                                                  {"lung (L) 2", "lung2_rh"}};
  std::vector<std::string> names;
  std::map<int, int> expected;
  for (const auto& [left, right] : pairs) {
    const auto first = static_cast<int>(names.size());
    expected.insert({{first, first + 1}, {first + 1, first}});
    names.insert(names.end(), {left, right});
  }
  names.insert(names.end(),
               {"bright spot", "copyright", "traffic light", "télé", "blinker", "class_0", "猫", "狗", "0"});
  EXPECT_EQ(mirrored_classes(classes_called(names)), expected);
  EXPECT_EQ(why_not_to_mirror(classes_called(names)), "");
}

TEST(Mirroring, IsRefusedForALoneSideOrForCharacters) {
  const auto why_not = [](const std::vector<std::string>& names) { return why_not_to_mirror(classes_called(names)); };
  EXPECT_THAT(why_not({"car", "left door", "right light"}), testing::HasSubstr("\"left door\" has a side"));
  EXPECT_THAT(why_not({"left door", "door_l", "right door"}), testing::HasSubstr("has a side"));
  for (const auto& [one, other] : std::map<std::string, std::string>{
           {"2", "5"}, {"b", "D"}, {"two", "Five"}, {"digit_2", "digit5"}, {"Ж", "Я"}, {"10H", "2C"}}) {
    EXPECT_THAT(why_not({"plate", one, other}), testing::HasSubstr("letters or digits")) << one;
  }
}

}  // namespace
}  // namespace detr::test
