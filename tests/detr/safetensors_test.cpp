#include "detr/weights/tensor_files.h"

#include <ATen/ops/rand.h>

#include "tests/support/files.h"

namespace detr::test {
namespace {

TEST(Safetensors, KeepsEveryTypeAndShape) {
  const TemporaryFolder folder;
  NamedTensors written = {{"scalar", at::rand({})}, {"empty", at::rand({0, 3})}, {"strided", at::rand({3, 4}).t()}};
  for (const at::ScalarType type : {at::kByte, at::kLong, at::kHalf, at::kBFloat16, at::kDouble}) {
    written[c10::toString(type)] = at::rand({3}).mul(200).to(type);
  }
  write_safetensors(folder / "a", written);
  const NamedTensors read = read_safetensors(folder / "a");
  ASSERT_EQ(read.size(), written.size());
  for (const auto& [name, tensor] : written) {
    EXPECT_EQ(read.at(name).scalar_type(), tensor.scalar_type()) << name;
    EXPECT_TRUE(read.at(name).equal(tensor)) << name;
  }
}

TEST(Safetensors, RefusesAFileCutAnywhere) {
  const TemporaryFolder folder;
  write_safetensors(folder / "whole", {{"x", at::rand({2, 3})}});
  const std::string bytes = read_bytes(folder / "whole");
  for (size_t length = 0; length < bytes.size(); ++length) {
    write_file(folder / "cut", bytes.substr(0, length));
    EXPECT_THAT([&] { read_safetensors(folder / "cut"); }, is_refused_with("cut")) << length << " bytes";
  }
}

TEST(Safetensors, RefusesAHeaderThatLies) {
  const TemporaryFolder folder;
  for (const std::string entry :
       {R"("dtype":"F32","shape":[3],"data_offsets":[0,8])", R"("dtype":"F32","shape":[-2],"data_offsets":[0,8])",
        R"("dtype":"F32","shape":[4611686018427387906],"data_offsets":[0,8])",
        R"("dtype":"F32","shape":[2],"data_offsets":[8,16])", R"("dtype":"F32","shape":[2],"data_offsets":[8,0])",
        R"("dtype":"Q7","shape":[2],"data_offsets":[0,8])", R"("shape":"two")"}) {
    const std::string header = R"({"x":{)" + entry + "}}";
    std::string bytes(8, '\0');
    bytes[0] = static_cast<char>(header.size());
    write_file(folder / "lying", bytes.append(header).append(8, '\0'));
    EXPECT_THAT([&] { read_safetensors(folder / "lying"); }, is_refused_with("lying")) << entry;
  }
}

}  // namespace
}  // namespace detr::test
