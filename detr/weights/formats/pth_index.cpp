// What torch.save writes: a pickle whose tensors refer to storages, which are members of a zip archive or, before
// PyTorch 1.6, follow the pickle.
#include <algorithm>

#include "base/text.h"
#include "detr/weights/formats/pickle.h"
#include "detr/weights/formats/stored_tensors.h"
#include "detr/weights/formats/zip.h"

namespace detr {
namespace {

using Kind = Pickled::Kind;
using Storages = std::map<std::string_view, std::string_view>;

constexpr std::string_view kOldMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

// Tensors may share a storage, or repeat its values, but not so as to fill the memory.
constexpr int64_t kMostExpansion = 8;
constexpr size_t kLongestName = 1000;

// A reference is ("storage", type, key, device, size).
const ElementType& type_of(const Pickled& reference, const ByteReader& reader) {
  if (reference.kind != Kind::kReference || reference.items.size() < 5) reader.refuse("expected a tensor's storage");
  const auto* type = std::ranges::find(kElementTypes, reference.items[1]->text, &ElementType::storage_name);
  if (type == kElementTypes.end()) reader.refuse("expected real numbers, found " + excerpt(reference.items[1]->text));
  return *type;
}

Storages read_old_storages(ByteReader& reader, std::deque<Pickled>& values) {
  std::map<std::string_view, int64_t> element_bytes;
  for (const Pickled& value : values) {
    if (value.kind != Kind::kReference) continue;
    const int64_t bytes = type_of(value, reader).bytes;
    element_bytes[value.items[2]->text] = bytes;
  }
  Storages storages;
  for (const Pickled* key : unpickle(reader, values).items) {
    const auto count = reader.number<uint64_t>();
    if (!element_bytes.contains(key->text) || count > UINT64_MAX / 8) reader.refuse("expected a tensor's storage");
    storages[key->text] = reader.take(count * element_bytes[key->text]);
  }
  return storages;
}

// The call that makes a tensor, or null.
const Pickled* tensor_in(const Pickled& value) {
  const bool wrapped = value.kind == Kind::kCall && value.text == "_rebuild_parameter" && !value.items.empty();
  const Pickled* call = wrapped ? value.items[0] : &value;
  return call->kind == Kind::kCall && call->text.starts_with("_rebuild_tensor") ? call : nullptr;
}

int64_t size_of(const Pickled& value, const ByteReader& reader) {
  if (value.kind != Kind::kInteger || value.integer < 0) reader.refuse("expected a tensor's size, stride or offset");
  return value.integer;
}

std::vector<int64_t> sizes_of(const Pickled& list, const ByteReader& reader) {
  if (list.kind != Kind::kSequence || list.items.size() > kMostDimensions) reader.refuse("expected a tensor's shape");
  std::vector<int64_t> sizes;
  sizes.reserve(list.items.size());
  for (const Pickled* item : list.items) sizes.push_back(size_of(*item, reader));
  return sizes;
}

// The call's arguments are (storage, offset, shape, strides).
StoredTensor locate(const std::string& name, const Pickled& call, const Storages& storages, const ByteReader& reader) {
  if (call.items.size() < 4) reader.refuse(name + " is not a whole tensor");
  StoredTensor tensor{&type_of(*call.items[0], reader), sizes_of(*call.items[2], reader),
                      sizes_of(*call.items[3], reader)};
  const auto storage = storages.find(call.items[0]->items[2]->text);
  const std::optional<int64_t> bytes = dense_bytes(*tensor.type, tensor.shape);
  if (storage == storages.end() || !bytes || tensor.shape.size() != tensor.strides.size()) {
    reader.refuse(name + " is not a whole tensor");
  }
  if (*bytes == 0) return tensor;
  const int64_t first = size_of(*call.items[1], reader);
  int64_t last = first;
  bool overflows = false;
  for (size_t i = 0; i < tensor.shape.size(); ++i) {
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(tensor.shape[i] - 1, tensor.strides[i], &reach) ||
                 __builtin_add_overflow(last, reach, &last);
  }
  if (overflows || last >= std::ssize(storage->second) / tensor.type->bytes)
    reader.refuse(name + " reaches past its storage");
  tensor.bytes = storage->second.substr(first * tensor.type->bytes, (last + 1 - first) * tensor.type->bytes);
  return tensor;
}

const Pickled* state_dict_in(const Pickled* root) {
  for (const std::string_view key : {"model", "model_state_dict", "state_dict"}) {
    if (const Pickled* inner = root->find(key); inner != nullptr && inner->kind == Kind::kDictionary) return inner;
  }
  return root;
}

const Pickled* attribute_of(const Pickled* object, std::string_view name) {
  return object != nullptr && object->state != nullptr ? object->state->find(name) : nullptr;
}

void read_notes(const Pickled& root, StoredWeights& weights) {
  const Pickled* metadata = attribute_of(state_dict_in(&root), "_metadata");
  const Pickled* ours = metadata != nullptr ? metadata->find("detr_cpp") : nullptr;
  if (const Pickled* card = ours != nullptr ? ours->find("card") : nullptr) weights.card = card->text;
  if (const Pickled* dilation = attribute_of(root.find("args"), "dilation")) weights.dilation = dilation->integer != 0;
  if (const Pickled* heads = attribute_of(root.find("args"), "nheads")) weights.heads = heads->integer;
}

}  // namespace

bool is_pth(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || (bytes.starts_with('\x80') && bytes.size() > 8 && bytes[8] != '{');
}

StoredWeights index_pth(std::string_view bytes, const std::string& file) {
  std::deque<Pickled> values;
  ByteReader reader(bytes, file);
  StoredWeights weights;
  Storages storages;
  const Pickled* root = nullptr;
  if (bytes.starts_with("PK")) {
    weights.members = std::make_shared<std::map<std::string, std::string>>(zip_members(bytes, file));
    const auto& members = *weights.members;
    if (!members.contains("data.pkl"))
      throw InputError("{}: there is no data.pkl in this archive, so torch.save did not write it.", file);
    if (members.contains("byteorder") && members.at("byteorder") != "little") {
      throw InputError("{}: expected little-endian numbers.\nLoad and save it with PyTorch on this machine.", file);
    }
    for (const auto& [name, member] : members) {
      if (name.starts_with("data/")) storages[std::string_view(name).substr(5)] = member;
    }
    reader = ByteReader(members.at("data.pkl"), file + ": data.pkl");
    root = &unpickle(reader, values);
  } else {
    if (unpickle(reader, values).text != kOldMagic)
      throw InputError("{}: this is a pickle, but torch.save did not write it.", file);
    unpickle(reader, values);  // the format's version
    unpickle(reader, values);  // the machine's sizes
    root = &unpickle(reader, values);
    storages = read_old_storages(reader, values);
  }

  const Pickled& state = *state_dict_in(root);
  int64_t room = kMostExpansion * std::ssize(bytes);
  for (size_t i = 0; state.kind == Kind::kDictionary && i + 1 < state.items.size(); i += 2) {
    const Pickled* call = tensor_in(*state.items[i + 1]);
    if (call == nullptr) continue;
    const std::string name(state.items[i]->text.substr(0, kLongestName));
    const StoredTensor& tensor = weights.tensors[name] = locate(name, *call, storages, reader);
    room -= std::max({dense_bytes(*tensor.type, tensor.shape).value_or(0), std::ssize(tensor.bytes), std::ssize(name)});
    if (room < 0) reader.refuse("the tensors are far larger than the file");
  }
  if (weights.tensors.empty()) {
    throw InputError(
        "{}: found no tensors.\nExpected a state_dict(), bare or under \"model\", \"model_state_dict\" or "
        "\"state_dict\".",
        file);
  }
  read_notes(*root, weights);
  return weights;
}

}  // namespace detr
