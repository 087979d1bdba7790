#include "files/formats/pytorch/pickle.hpp"

#include <array>
#include <charconv>

namespace restride::files::pytorch {
namespace {

using Kind = Value::Kind;

/// Those of the protocols 1 to 5, by the names of Python's `pickletools`.
enum class Opcode : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  dup = '2',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  decimal_int = 'I',
  binint = 'J',
  binint1 = 'K',
  decimal_long = 'L',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  dict = 'd',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  list = 'l',
  obj = 'o',
  put = 'p',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj,
  ext1,
  ext2,
  ext4,
  tuple1,
  tuple2,
  tuple3,
  newtrue,
  newfalse,
  long1,
  long4,
  short_binunicode,
  binunicode8,
  binbytes8,
  empty_set,
  additems,
  frozenset,
  newobj_ex,
  stack_global,
  memoize,
  frame,
  bytearray8,
};

const Value absent{.text = "nothing"};

void check_limit(std::size_t count, std::size_t limit, const char* what) {
  if (count > limit) {
    throw Error(ErrorCode::unsupported, "its pickle has more than " + std::to_string(limit) + " " + what +
                                            ", which is the limit; save only the state_dict");
  }
}

}  // namespace

const Value& Value::operator[](std::size_t index) const noexcept {
  return index < items.size() ? *items[index] : absent;
}

const Value& Value::at(std::string_view key) const noexcept {
  for (std::size_t i = 0; has_keys && i < items.size(); i += 2) {
    if (items[i]->kind == Kind::text && items[i]->text == key) {
      return (*this)[i + 1];
    }
  }
  return absent;
}

class Pickle::Machine {
 public:
  Machine(Pickle& pickle, Cursor& cursor) : pickle_(&pickle), cursor_(&cursor) {}

  const Value* run() {
    for (std::size_t steps = 1;; ++steps) {
      check_limit(steps, max_steps, "steps");
      const auto opcode = static_cast<Opcode>(cursor_->byte());
      if (opcode == Opcode::stop) {
        return pop();
      }
      if (!push_literal(opcode) && !combine(opcode)) {
        manage(opcode);
      }
    }
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw Error(ErrorCode::bad_file, "its pickle is damaged before byte " + std::to_string(cursor_->position()) + ": " +
                                         problem + "; copy or download it again");
  }

  Value* make(Value value) {
    check_limit(pickle_->values_.size() + 1, max_values, "objects");
    return &pickle_->values_.emplace_back(std::move(value));
  }

  void push(Value* value) {
    check_limit(stack_.size() + 1, max_values, "objects");
    stack_.push_back(value);
  }

  void push(Value value) { push(make(std::move(value))); }

  Value* top() {
    if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) {
      fail("it takes more objects than it has made");
    }
    return stack_.back();
  }

  Value* pop() {
    Value* value = top();
    stack_.pop_back();
    return value;
  }

  std::vector<const Value*> pop_some(std::size_t count) {
    std::vector<const Value*> items(count);
    while (count-- > 0) {
      items[count] = pop();
    }
    return items;
  }

  std::vector<const Value*> pop_marked() {
    if (marks_.empty()) {
      fail("it lacks a mark");
    }
    std::vector<const Value*> items = pop_some(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  std::string_view keep(std::string text) {
    check_limit(text_bytes_ += text.size() + 32, max_total_text_bytes, "bytes of text");
    return pickle_->texts_.emplace_back(std::move(text));
  }

  std::string line() {
    std::string text;
    for (unsigned byte = cursor_->byte(); byte != '\n'; byte = cursor_->byte()) {
      text += static_cast<char>(byte);
      check_limit(text.size(), max_text_bytes, "bytes in a name");
    }
    return text;
  }

  void push_text(int length_bytes) {
    const std::uint64_t length = cursor_->little_endian(length_bytes);
    if (length > max_text_bytes) {
      cursor_->skip(length);
      push({.text = "long text"});
    } else {
      push({.kind = Kind::text, .text = keep(cursor_->text(length))});
    }
  }

  /// Extents and strides repeat, so the small ones are made once.
  void push_integer(std::int64_t number) {
    const bool is_small = number >= 0 && number < std::ssize(small_);
    Value* value =
        is_small && small_[number] != nullptr ? small_[number] : make({.kind = Kind::integer, .number = number});
    push(is_small ? small_[number] = value : value);
  }

  void push_signed(std::uint64_t count) {
    if (count > 8) {
      cursor_->skip(count);
      push({.text = "int"});
      return;
    }
    const auto unused = static_cast<unsigned>(64 - 8 * count) % 64;
    push_integer(static_cast<std::int64_t>(cursor_->little_endian(static_cast<int>(count)) << unused) >> unused);
  }

  bool push_literal(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case none:
        push(none_);
        break;
      case binfloat:
        cursor_->skip(8);
        push(float_);
        break;
      case newtrue:
      case newfalse:
        push_integer(opcode == newtrue ? 1 : 0);
        break;
      case binint1:
      case binint2:
        push_integer(static_cast<std::int64_t>(cursor_->little_endian(opcode == binint1 ? 1 : 2)));
        break;
      case binint:
      case long1:
      case long4:
        push_signed(opcode == binint ? 4 : cursor_->little_endian(opcode == long1 ? 1 : 4));
        break;
      case decimal_int:
      case decimal_long: {
        const std::string digits = line();
        std::int64_t number = 0;
        const bool fits = std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc{};
        fits ? push_integer(number) : push({.text = "int"});
        break;
      }
      case short_binbytes:
      case short_binstring:
      case short_binunicode:
        push_text(1);
        break;
      case binbytes:
      case binstring:
      case binunicode:
        push_text(4);
        break;
      case binbytes8:
      case binunicode8:
      case bytearray8:
        push_text(8);
        break;
      case global: {
        const std::string module = line();
        push({.kind = Kind::global, .text = keep(module + "." + line())});
        break;
      }
      case ext1:
      case ext2:
      case ext4:
        cursor_->skip(opcode == ext1 ? 1 : opcode == ext2 ? 2 : 4);
        push({.kind = Kind::global, .text = "object"});
        break;
      default:
        return false;
    }
    return true;
  }

  void fill(const std::vector<const Value*>& items, bool has_keys) {
    Value& target = *top();
    const bool fits = target.kind == (has_keys ? Kind::mapping : Kind::sequence) ||
                      (target.kind == Kind::call && (target.items.empty() || target.has_keys == has_keys));
    if (!fits || (has_keys && items.size() % 2 != 0)) {
      fail("it adds items to what cannot hold them");
    }
    target.has_keys = has_keys;
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  bool combine(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case empty_tuple:
      case empty_list:
      case empty_set:
        push({.kind = Kind::sequence});
        break;
      case tuple1:
      case tuple2:
      case tuple3:
        push({.kind = Kind::sequence, .items = pop_some(opcode == tuple1 ? 1 : opcode == tuple2 ? 2 : 3)});
        break;
      case tuple:
      case list:
      case frozenset:
        push({.kind = Kind::sequence, .items = pop_marked()});
        break;
      case empty_dict:
      case dict: {
        const auto items = opcode == dict ? pop_marked() : pop_some(0);
        push({.kind = Kind::mapping});
        fill(items, true);
        break;
      }
      case append:
      case setitem:
        fill(pop_some(opcode == append ? 1 : 2), opcode == setitem);
        break;
      case appends:
      case additems:
      case setitems:
        fill(pop_marked(), opcode == setitems);
        break;
      case reduce:
      case newobj:
      case newobj_ex: {
        const auto parts = pop_some(opcode == newobj_ex ? 3 : 2);
        push({.kind = Kind::call, .callee = parts[0], .arguments = parts[1]});
        break;
      }
      case obj:
        push({.kind = Kind::call, .callee = &Value{.items = pop_marked()}[0], .arguments = &absent});
        break;
      case build: {
        const Value* state = this->pop();
        top()->state = state;
        break;
      }
      case stack_global: {
        const auto parts = pop_some(2);
        push({.kind = Kind::global, .text = keep(std::string(parts[0]->text).append(".").append(parts[1]->text))});
        break;
      }
      case binpersid:
        push({.kind = Kind::persistent, .arguments = this->pop()});
        break;
      default:
        return false;
    }
    return true;
  }

  void manage(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto:
      case Opcode::frame:
        cursor_->skip(opcode == Opcode::proto ? 1 : 8);
        break;
      case Opcode::mark:
        check_limit(marks_.size() + 1, max_values, "objects");
        marks_.push_back(stack_.size());
        break;
      case Opcode::pop:
        pop();
        break;
      case Opcode::pop_mark:
        pop_marked();
        break;
      case Opcode::dup:
        push(top());
        break;
      case Opcode::memoize:
      case Opcode::binput:
      case Opcode::long_binput: {
        const std::size_t index =
            opcode == Opcode::memoize ? memo_.size() : cursor_->little_endian(opcode == Opcode::binput ? 1 : 4);
        check_limit(index, max_values, "objects");
        memo_.resize(std::max(memo_.size(), index + 1));
        memo_[index] = top();
        break;
      }
      case Opcode::binget:
      case Opcode::long_binget: {
        const std::size_t index = cursor_->little_endian(opcode == Opcode::binget ? 1 : 4);
        if (index >= memo_.size() || memo_[index] == nullptr) {
          fail("it recalls an object that it has not made");
        }
        push(memo_[index]);
        break;
      }
      case Opcode::put:
        throw Error(ErrorCode::unsupported,
                    "its pickle is in the text protocol 0; save it again without pickle_protocol=0");
      default:
        fail("it has the opcode " + std::to_string(static_cast<int>(opcode)) + ", which torch.save never writes");
    }
  }

  Pickle* pickle_;
  Cursor* cursor_;
  std::vector<Value*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Value*> memo_;
  std::size_t text_bytes_ = 0;
  std::array<Value*, 4097> small_{};
  Value* none_ = make({.text = "None"});
  Value* float_ = make({.text = "float"});
};

Pickle::Pickle(Cursor& cursor) { root_ = Machine(*this, cursor).run(); }

}  // namespace restride::files::pytorch
