#include "files/formats/pytorch/tensors.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace restride::files::pytorch {
namespace {

using Kind = Value::Kind;

constexpr std::size_t max_depth = 128;
/// A value that many others share is visited, and named, once for each way to it.
constexpr std::size_t max_visits = std::size_t{1} << 23U;
constexpr std::size_t max_name_bytes = std::size_t{32} << 20U;
constexpr std::size_t max_tensors = std::size_t{1} << 17U;
constexpr std::size_t max_axes = 64;
/// Of what is left out.
constexpr std::size_t max_shown = 12;
constexpr std::size_t max_shown_bytes = 200;

constexpr std::array<std::pair<std::string_view, std::string_view>, 18> storage_types{{
    {"FloatStorage", "float32"},
    {"HalfStorage", "float16"},
    {"BFloat16Storage", "bfloat16"},
    {"DoubleStorage", "float64"},
    {"LongStorage", "int64"},
    {"IntStorage", "int32"},
    {"ShortStorage", "int16"},
    {"CharStorage", "int8"},
    {"ByteStorage", "uint8"},
    {"BoolStorage", "bool"},
    {"ComplexFloatStorage", "complex64"},
    {"ComplexDoubleStorage", "complex128"},
    {"UntypedStorage", "uint8"},
    {"QInt8Storage", "int8"},
    {"QUInt8Storage", "uint8"},
    {"QInt32Storage", "int32"},
    {"QUInt4x2Storage", "uint8"},
    {"QUInt2x4Storage", "uint8"},
}};

[[noreturn]] void damaged(const std::string& problem) {
  throw Error(ErrorCode::bad_file, problem + "; copy or download it again");
}

void check_expansion(std::size_t count, std::size_t limit, const char* what) {
  if (count > limit) {
    throw Error(ErrorCode::unsupported, "its objects unfold to more than " + std::to_string(limit) + " " + what +
                                            ", which is the limit; save only the state_dict");
  }
}

/// `FloatStorage` for `torch.cuda.FloatStorage`. Empty for what is not PyTorch's.
std::string_view torch_name(const Value& value) {
  return value.kind == Kind::global && value.text.starts_with("torch.") ? value.text.substr(value.text.rfind('.') + 1)
                                                                        : "";
}

std::int64_t count_in(const Value& value, const char* what) {
  if (value.kind != Kind::integer || value.number < 0) {
    damaged(std::string(what) + " is not a whole number from 0 up");
  }
  return value.number;
}

Extents counts_in(const Value& value, const char* what) {
  if (value.kind != Kind::sequence || value.items.size() > max_axes) {
    damaged(std::string(what) + " is not a list of up to " + std::to_string(max_axes) + " numbers");
  }
  Extents counts;
  for (const Value* item : value.items) {
    counts.push_back(count_in(*item, what));
  }
  return counts;
}

/// The id is ('storage', type, key, device, count). The oldest files may add (key, offset, count) of a part of it.
bool is_storage(const Value& value) {
  return value.kind == Kind::persistent && (*value.arguments)[0].text == "storage";
}

DType type_in(const Value& id) {
  const auto* found = std::ranges::find(storage_types, torch_name(id[1]), [](const auto& one) { return one.first; });
  if (found == storage_types.end() || id[2].kind != Kind::text) {
    damaged("it has a storage of the unknown type " + in_quotes(id[1].text) + ", or without a key");
  }
  return DType(found->second);
}

bool is_numpy_array(const Value& value) {
  const std::string_view name = value.kind == Kind::call ? value.callee->text : "";
  return name.starts_with("numpy.") && (name.ends_with("._reconstruct") || name.ends_with("._frombuffer"));
}

/// Whether it holds elements, which a user may miss.
bool is_array(const Value& value) {
  return is_numpy_array(value) || value.kind == Kind::persistent ||
         (value.kind == Kind::call && torch_name(*value.callee).starts_with("_rebuild"));
}

std::string type_text(const Value& value) {
  if (is_numpy_array(value)) {
    return "NumPy array";
  }
  switch (value.kind) {
    case Kind::integer:
      return "int";
    case Kind::text:
      return "str";
    case Kind::sequence:
      return "list";
    case Kind::mapping:
      return "dict";
    case Kind::persistent:
      return "storage";
    case Kind::call: {
      // The older format refers to the class of a module as ('module', class, file, source).
      const Value& type = value.callee->kind == Kind::persistent ? (*value.callee->arguments)[1] : *value.callee;
      return type.kind == Kind::global ? printable(type.text) : "object";
    }
    default:
      return printable(value.text);
  }
}

class Walker {
 public:
  explicit Walker(const std::map<std::string, StorageSize>& storages) : storages_(&storages) {}

  Inventory run(const Value& root) && {
    visit(root);
    std::size_t shown = 0;
    for (const Omissions* list : {&arrays_, &others_}) {
      for (const auto& [name, value, is_code] :
           std::span(list->first).first(std::min(list->first.size(), max_shown - shown))) {
        result_.others.append(shown++ == 0 ? "" : ", ").append(is_code ? "the code and settings of " : "");
        result_.others += (name.empty() ? "the whole" : in_quotes(name)) + " (" + type_text(*value) + ")";
      }
    }
    if (arrays_.count + others_.count > shown) {
      result_.others += " and " + std::to_string(arrays_.count + others_.count - shown) + " more";
    }
    return std::move(result_);
  }

 private:
  struct Omission {
    std::string name;
    const Value* value;
    bool is_code;
  };
  struct Omissions {
    std::vector<Omission> first{};
    std::size_t count = 0;
  };

  /// What holds no tensor and no other array is listed as one thing.
  void visit(const Value& value) {
    check_expansion(++visits_, max_visits, "entries");
    const std::size_t arrays = result_.tensors.size() + arrays_.count;
    const std::size_t others = others_.count;
    if (!add_tensor(value) && std::ranges::count(path_, &value) == 0) {
      path_.push_back(&value);
      check_expansion(path_.size(), max_depth, "levels");
      visit_parts(value);
      path_.pop_back();
    }
    const bool is_container =
        value.kind == Kind::mapping || value.kind == Kind::sequence || is_ordered_dict(value) || is_module(value);
    if (result_.tensors.size() + arrays_.count == arrays && !(is_container && others_.count == others)) {
      others_.count = others;
      others_.first.resize(std::min(others_.first.size(), others));
      leave_out(value);
    }
  }

  static bool is_ordered_dict(const Value& value) {
    return value.kind == Kind::call && value.callee->text == "collections.OrderedDict";
  }

  bool is_module(const Value& value) {
    const bool has_state = value.kind == Kind::call && value.state != nullptr;
    visits_ += has_state ? value.state->items.size() / 8 : 0;
    return has_state && value.state->at("_modules").kind != Kind::other;
  }

  void leave_out(const Value& value, bool is_code = false) {
    if (Omissions& list = is_array(value) ? arrays_ : others_; ++list.count <= max_shown) {
      list.first.push_back(
          {name_.size() > max_shown_bytes ? name_.substr(0, max_shown_bytes) + "..." : name_, &value, is_code});
    }
  }

  void visit_under(const Value& key, const Value& value) {
    if (key.kind != Kind::text && key.kind != Kind::integer) {
      check_expansion(++visits_, max_visits, "entries");
      leave_out(value);
      return;
    }
    const std::size_t length = name_.size();
    name_.append(path_.size() > 1 ? "." : "");
    key.kind == Kind::text ? name_.append(key.text) : name_.append(std::to_string(key.number));
    visits_ += key.text.size() / 64;
    visit(value);
    name_.resize(length);
  }

  void visit_parts(const Value& value) {
    for (std::size_t i = 0; i < value.items.size(); i += value.has_keys ? 2 : 1) {
      value.has_keys ? visit_under(value[i], value[i + 1])
                     : visit_under({.kind = Kind::integer, .number = static_cast<std::int64_t>(i)}, value[i]);
    }
    if (is_ordered_dict(value)) {
      // Python 2 hands it a list of pairs.
      for (const Value* pair : (*value.arguments)[0].items) {
        visit_under((*pair)[0], (*pair)[1]);
      }
    } else if (is_module(value)) {
      visit_module(*value.state);
    }
  }

  /// A whole `torch.nn.Module` gives the names of its `state_dict`.
  void visit_module(const Value& state) {
    const Value& set = state.at("_non_persistent_buffers_set");
    const auto& passing = (set.kind == Kind::call ? (*set.arguments)[0] : set).items;
    const bool is_outermost = !std::exchange(is_in_module_, true);
    for (const char* kind : {"_parameters", "_buffers", "_modules"}) {
      const Value& members = state.at(kind);
      for (std::size_t i = 0; members.has_keys && i < members.items.size(); i += 2) {
        check_expansion(visits_ += 1 + passing.size(), max_visits, "entries");
        if (members[i + 1].text != "None" && std::ranges::count(passing, members[i].text, &Value::text) == 0) {
          visit_under(members[i], members[i + 1]);
        }
      }
    }
    if (is_outermost) {
      is_in_module_ = false;
      leave_out(*path_.back(), true);
    }
  }

  /// Returns false if `value` is not a plain tensor of a type that restride has.
  bool add_tensor(const Value& value) {
    const Value* function = value.callee;
    const Value* arguments = value.arguments;
    for (int wrappers = 0; function != nullptr && wrappers < 8; ++wrappers) {
      const std::string_view name = torch_name(*function);
      if (name == "_rebuild_tensor" || name == "_rebuild_tensor_v2" || name == "_rebuild_tensor_v3") {
        return is_storage((*arguments)[0]) && naming(name_, [&] { return add_view(*arguments, name.ends_with('3')); });
      }
      const Value& first = (*arguments)[0];
      if (name.starts_with("_rebuild_from_type")) {
        function = &first;
        arguments = &(*arguments)[2];
      } else if (name.starts_with("_rebuild_parameter") || name == "Parameter" ||
                 name == "_rebuild_device_tensor_from_cpu_tensor") {
        function = first.callee;
        arguments = first.arguments;
      } else {
        break;
      }
    }
    return false;
  }

  /// The arguments are the storage, offset, shape, strides, two for autograd, perhaps the type, and flags.
  bool add_view(const Value& arguments, bool states_type) {
    const Value& id = *arguments[0].arguments;
    DType type = type_in(id);
    try {
      type = states_type ? DType(torch_name(arguments[6])) : type;
    } catch (const Error&) {
      return false;  // Such as packed 4-bit floats.
    }
    const Value& flags = arguments[states_type ? 7 : 6];
    visits_ += flags.items.size() / 8;
    // GCC 12 destroys a member in bare braces twice if a later one throws, hence the name of its type.
    StoredTensor tensor{
        .array = ArrayInfo{.name = name_, .element = element_of(type), .shape = counts_in(arguments[2], "its shape")},
        .storage = std::string(id[2].text),
        .offset = count_in(arguments[1], "its offset"),
        .strides = counts_in(arguments[3], "a stride"),
        .is_conjugated = flags.at("conj").number != 0,
        .is_negated = flags.at("neg").number != 0};
    const Extents& shape = tensor.array.shape;
    bool is_outside = tensor.strides.size() != shape.size() ||
                      (id[5].kind == Kind::sequence &&
                       __builtin_add_overflow(tensor.offset, count_in(id[5][1], "its offset"), &tensor.offset));
    std::int64_t last = tensor.offset;
    for (std::size_t axis = 0; !is_outside && axis < shape.size(); ++axis) {
      std::int64_t reach = 0;
      is_outside = __builtin_mul_overflow(std::max<std::int64_t>(shape[axis] - 1, 0), tensor.strides[axis], &reach) ||
                   __builtin_add_overflow(last, reach, &last);
    }
    if (is_outside || (tensor.array.bytes() > 0 && last >= storages_->at(tensor.storage).bytes / type.size())) {
      damaged("its shape " + shape_text(shape) + " and strides " + shape_text(tensor.strides) +
              " reach outside its storage");
    }
    if (tensor.is_negated && tensor.array.element.name.find("int") != std::string::npos) {
      return false;
    }
    check_expansion(name_bytes_ += name_.size() + tensor.storage.size() + 16 * shape.size(), max_name_bytes,
                    "bytes of names");
    check_expansion(result_.tensors.size() + 1, max_tensors, "tensors");
    result_.tensors.push_back(std::move(tensor));
    return true;
  }

  const std::map<std::string, StorageSize>* storages_;
  Inventory result_;
  std::vector<const Value*> path_;
  std::string name_;
  Omissions arrays_;
  Omissions others_;
  std::size_t visits_ = 0;
  std::size_t name_bytes_ = 0;
  bool is_in_module_ = false;
};

}  // namespace

std::map<std::string, StorageSize> storages_of(const Pickle& pickle) {
  std::map<std::string, StorageSize> storages;
  for (const Value& value : pickle.values()) {
    if (is_storage(value)) {
      const Value& id = *value.arguments;
      const std::int64_t count = count_in(id[4], "the size of a storage");
      const StorageSize size{count, checked_bytes(type_in(id).size(), std::span(&count, 1))};
      if (storages.emplace(id[2].text, size).first->second.bytes != size.bytes) {
        damaged("it gives two sizes for the storage " + in_quotes(id[2].text));
      }
    }
  }
  return storages;
}

Inventory take_inventory(const Pickle& pickle, const std::map<std::string, StorageSize>& storages) {
  return Walker(storages).run(pickle.root());
}

}  // namespace restride::files::pytorch
