#include "detr/weights/formats/pickle.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace detr {
namespace {

using Kind = Pickled::Kind;

// A large checkpoint with its optimizer takes a tenth of this.
constexpr int64_t kMostOperations = 2'000'000;
constexpr size_t kMostArguments = 16;

// Tensors, and the harmless things that training scripts save beside them.
bool is_known(std::string_view module, std::string_view name) {
  const auto among = [](std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
  };
  if (module == "torch")
    return name.ends_with("Storage") || among(name, {"Size", "device", "float32", "float16", "bfloat16"});
  if (module == "torch._utils") return among(name, {"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter"});
  if (module == "collections") return among(name, {"OrderedDict", "Counter", "defaultdict"});
  if (among(module, {"builtins", "__builtin__"}))
    return among(name, {"set", "frozenset", "dict", "list", "int", "long", "float"});
  if (among(module, {"numpy", "numpy.core.multiarray", "numpy._core.multiarray"})) {
    return among(name, {"dtype", "ndarray", "scalar", "_reconstruct"});
  }
  if (among(module, {"pathlib", "pathlib._local"})) return name.ends_with("Path");
  return (module == "argparse" && name == "Namespace") || (module == "_codecs" && name == "encode");
}

class Machine {
 public:
  Machine(ByteReader& reader, std::deque<Pickled>& values) : reader_(reader), values_(values) {}

  const Pickled& run() {
    for (int64_t count = 0; count < kMostOperations; ++count) {
      const auto code = reader_.number<uint8_t>();
      if (code == '.') return pop();
      if (!push_scalar(code) && !build(code) && !keep_books(code)) {
        reader_.refuse(fmt::format("expected a pickle of protocol 2 or later, found the operation {:#04x}", code));
      }
    }
    throw InputError("{}: its pickle has over {} operations.\nSave the model's state_dict() alone.", reader_.file(),
                     kMostOperations);
  }

 private:
  // Each of these three knows some operations, which have pickletools' names here.
  bool push_scalar(uint8_t code) {
    switch (code) {
      case 'N':
        return push({});  // NONE
      case 0x88:
        return push({Kind::kInteger, 1});  // NEWTRUE
      case 0x89:
        return push({Kind::kInteger, 0});  // NEWFALSE
      case 'J':
        return push({Kind::kInteger, reader_.number<int32_t>()});  // BININT
      case 'K':
        return push({Kind::kInteger, reader_.number<uint8_t>()});  // BININT1
      case 'M':
        return push({Kind::kInteger, reader_.number<uint16_t>()});  // BININT2
      case 0x8a:
        return push_long(reader_.take(reader_.number<uint8_t>()));  // LONG1
      case 'G':
        return push({.text = reader_.take(8)});  // BINFLOAT
      case 'X':
      case 'T':
      case 'B':
        return push_text(reader_.number<uint32_t>());  // BINUNICODE, STRING, BYTES
      case 0x8c:
      case 'U':
      case 'C':
        return push_text(reader_.number<uint8_t>());  // their SHORT_ forms
      default:
        return false;
    }
  }

  bool build(uint8_t code) {
    switch (code) {
      case ')':
      case ']':
      case 0x8f:
        return push({Kind::kSequence});  // EMPTY_TUPLE, _LIST, _SET
      case '}':
        return push({Kind::kDictionary});  // EMPTY_DICT
      case 't':
      case 0x91:
        return push({.kind = Kind::kSequence, .items = pop_to_mark()});  // TUPLE, FROZENSET
      case 0x85:
      case 0x86:
      case 0x87:
        return push({.kind = Kind::kSequence, .items = pop_some(code - 0x84)});  // TUPLE1 to 3
      case 'a':
        return extend(pop_some(1));  // APPEND
      case 's':
        return extend(pop_some(2));  // SETITEM
      case 'e':
      case 'u':
      case 0x90:
        return extend(pop_to_mark());  // APPENDS, SETITEMS, ADDITEMS
      case 'c': {                      // GLOBAL
        const std::string_view module = reader_.line();
        return push_name(module, reader_.line());
      }
      case 0x93: {  // STACK_GLOBAL
        const std::vector<const Pickled*> parts = pop_some(2);
        return push_name(parts[0]->text, parts[1]->text);
      }
      case 'R':
      case 0x81:
        return push_call();  // REDUCE, NEWOBJ
      case 'Q':
        return push({.kind = Kind::kReference, .items = pop_arguments()});  // BINPERSID
      case 'b': {                                                           // BUILD
        const Pickled& state = pop();
        top().state = &state;
        return true;
      }
      default:
        return false;
    }
  }

  bool keep_books(uint8_t code) {
    switch (code) {
      case 0x80:
        reader_.take(1);
        break;  // PROTO
      case 0x95:
        reader_.take(8);
        break;  // FRAME
      case '(':
        marks_.push_back(stack_.size());
        break;  // MARK
      case 'q':
        remember(reader_.number<uint8_t>());
        break;  // BINPUT
      case 'r':
        remember(reader_.number<uint32_t>());
        break;  // LONG_BINPUT
      case 0x94:
        remember(memo_.size());
        break;  // MEMOIZE
      case 'h':
        recall(reader_.number<uint8_t>());
        break;  // BINGET
      case 'j':
        recall(reader_.number<uint32_t>());
        break;  // LONG_BINGET
      default:
        return false;
    }
    return true;
  }

  bool push(Pickled value) {
    stack_.push_back(&values_.emplace_back(std::move(value)));
    return true;
  }

  bool push_text(size_t size) { return push({.kind = Kind::kText, .text = reader_.take(size)}); }

  bool push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) return push({.text = bytes});
    int64_t value = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    return push({Kind::kInteger, value});
  }

  bool push_name(std::string_view module, std::string_view name) {
    if (is_known(module, name)) return push({.kind = Kind::kName, .text = name, .module = module});
    throw InputError(
        "{}: its pickle asks to call {}.{}, and no code in a file is ever run.\nExpected tensors and plain data. If "
        "you trust the file, load it in Python and save the model's state_dict() alone.",
        reader_.file(), excerpt(module), excerpt(name));
  }

  bool push_call() {
    std::vector<const Pickled*> arguments = pop_arguments();
    const Pickled& callee = pop();
    if (callee.kind != Kind::kName) reader_.refuse("expected a name to call");
    if (callee.module == "collections") return push({Kind::kDictionary});
    return push({.kind = Kind::kCall, .text = callee.text, .module = callee.module, .items = std::move(arguments)});
  }

  bool extend(const std::vector<const Pickled*>& items) {
    top().items.insert(top().items.end(), items.begin(), items.end());
    return true;
  }

  void remember(size_t key) { memo_[key] = &top(); }

  void recall(size_t key) {
    if (!memo_.contains(key)) reader_.refuse("the pickle refers to a value that it has not given");
    stack_.push_back(memo_[key]);
  }

  Pickled& top() {
    if (stack_.empty()) reader_.refuse("the pickle uses a value that it has not given");
    return *stack_.back();
  }

  Pickled& pop() {
    Pickled& value = top();
    stack_.pop_back();
    return value;
  }

  std::vector<const Pickled*> pop_some(size_t count) {
    std::vector<const Pickled*> items(count);
    for (size_t i = count; i > 0; --i) items[i - 1] = &pop();
    return items;
  }

  std::vector<const Pickled*> pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) reader_.refuse("the pickle ends a list that it has not begun");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_some(count);
  }

  std::vector<const Pickled*> pop_arguments() {
    const Pickled& tuple = pop();
    if (tuple.kind != Kind::kSequence) reader_.refuse("expected a tuple of arguments");
    return {tuple.items.begin(), tuple.items.begin() + static_cast<int>(std::min(tuple.items.size(), kMostArguments))};
  }

  ByteReader& reader_;
  std::deque<Pickled>& values_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::map<size_t, Pickled*> memo_;
};

}  // namespace

const Pickled* Pickled::find(std::string_view key) const {
  for (size_t i = 0; kind == Kind::kDictionary && i + 1 < items.size(); i += 2) {
    if (items[i]->kind == Kind::kText && items[i]->text == key) return items[i + 1];
  }
  return nullptr;
}

const Pickled& unpickle(ByteReader& reader, std::deque<Pickled>& values) { return Machine(reader, values).run(); }

}  // namespace detr
