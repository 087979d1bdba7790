#include "files/model/attributes.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "restride/tensor_view.hpp"

namespace restride::files {
namespace {

template <class Number>
std::vector<Number> widened(ByteView elements, DType type) {
  const std::vector<std::byte> bytes = cast_elements(elements, type, {.dtype = dtype_of<Number>()});
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(numbers)).begin());
  return numbers;
}

}  // namespace

const Attribute* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() || found->values.index() == 0 ? nullptr : &*found;
}

std::string text_in(const Attributes& attributes, std::string_view name) {
  const Attribute* found = find_attribute(attributes, name);
  const auto* texts = found == nullptr ? nullptr : std::get_if<std::vector<std::string>>(&found->values);
  return texts != nullptr && texts->size() == 1 ? texts->front() : "";
}

std::vector<double> numbers_in(const Attributes& attributes, std::string_view name) {
  const Attribute* found = find_attribute(attributes, name);
  return found == nullptr ? std::vector<double>()
                          : widened<double>(elements_of(*found, dtype_of<double>()), dtype_of<double>());
}

Attribute text_attribute(std::string name, std::string text) {
  return {.name = std::move(name), .values = std::vector{std::move(text)}};
}

Attribute number_attribute(std::string name, std::vector<double> numbers, std::string dtype) {
  const bool is_scalar = numbers.size() == 1;
  return {std::move(name), std::move(numbers), is_scalar, std::move(dtype)};
}

Attribute attribute_of(std::string name, ByteView elements, DType type) {
  Attribute result{
      .name = std::move(name), .is_scalar = std::ssize(elements) == type.size(), .dtype = type.to_string()};
  if (type.kind() == TypeKind::floating || type.kind() == TypeKind::bfloat) {
    result.values = widened<double>(elements, type);
  } else if (type == dtype_of<std::uint64_t>()) {
    result.values = widened<std::uint64_t>(elements, type);
  } else {
    result.values = widened<std::int64_t>(elements, type);
  }
  return result;
}

std::vector<std::byte> elements_of(const Attribute& attribute, DType type) {
  return std::visit(
      [&]<class Values>(const Values& values) -> std::vector<std::byte> {
        if constexpr (std::is_same_v<Values, std::monostate> || std::is_same_v<Values, std::vector<std::string>>) {
          return {};
        } else {
          return cast_elements(std::as_bytes(std::span(values)), dtype_of<typename Values::value_type>(),
                               {.dtype = type});
        }
      },
      attribute.values);
}

std::vector<std::byte> cast_elements(ByteView elements, DType from, const Transform& transform) {
  const Layout layout(Format("X"), {std::ssize(elements) / from.size()});
  std::vector<std::byte> result(static_cast<std::size_t>(layout.size() * transform.dtype->size()));
  if (!result.empty()) {
    TensorView(elements.data(), from, layout)
        .copy_to(TensorView(result.data(), *transform.dtype, layout), {}, transform);
  }
  return result;
}

void apply_changes(Attributes& attributes, const Attributes& changes) {
  for (const Attribute& change : changes) {
    const auto found = std::ranges::find(attributes, change.name, &Attribute::name);
    if (found == attributes.end()) {
      attributes.insert(found, change.values.index() == 0 ? 0 : 1, change);
    } else if (change.values.index() == 0) {
      attributes.erase(found);
    } else {
      *found = change;
    }
  }
}

std::vector<std::byte> missing_mark(const Attributes& attributes, const ElementType& element) {
  const Attribute* mark = find_attribute(attributes, "_FillValue");
  const auto size = static_cast<std::size_t>(element.size);
  std::vector<std::byte> bytes;
  if (mark == nullptr) {
    return bytes;
  }
  if (const std::optional<DType> type = number_type(element)) {
    bytes = elements_of(*mark, *type);
  } else if (element.name == "complex64" || element.name == "complex128") {
    bytes = elements_of(*mark, DType(TypeKind::floating, element.size / 2));
  } else if (const std::string text = text_in(attributes, "_FillValue");
             (element.name.starts_with("bytes") || is_text(element)) && text.size() <= size) {
    bytes.resize(size);
    std::ranges::copy(std::as_bytes(std::span(text)), bytes.begin());
  }
  return bytes.size() == size ? bytes : std::vector<std::byte>();
}

std::vector<std::byte> default_mark(const ElementType& element) {
  const auto bytes_of = [](auto value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return std::vector(bytes.begin(), bytes.end());
  };
  static const std::unordered_map<std::string, std::vector<std::byte>> marks{
      {"int8", bytes_of(std::int8_t{-127})},
      {"uint8", bytes_of(std::uint8_t{255})},
      {"int16", bytes_of(std::int16_t{-32767})},
      {"uint16", bytes_of(std::uint16_t{65535})},
      {"int32", bytes_of(std::int32_t{INT32_MIN + 1})},
      {"uint32", bytes_of(std::uint32_t{UINT32_MAX})},
      {"int64", bytes_of(std::int64_t{INT64_MIN + 2})},
      {"uint64", bytes_of(std::uint64_t{UINT64_MAX - 1})},
      {"float32", bytes_of(0x1.ep122F)},
      {"float64", bytes_of(0x1.ep122)}};
  return marks.contains(element.name) ? marks.at(element.name) : std::vector<std::byte>();
}

std::string group_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

Roles::Roles(std::vector<ArrayInfo>& arrays) {
  for (ArrayInfo& array : arrays) {
    by_name_.emplace(array.name, &array);
    if (!array.dimensions.empty() && array.element.name == "bytes1") {
      array.role = Role::text;
    } else if (!array.dimensions.empty() && !array.name.empty() && array.dimensions.front() == array.name) {
      array.role = Role::coordinate;
    }
  }
}

void Roles::mark(const std::string& owner, const std::string& names, Role role) {
  std::istringstream words(names);
  for (std::string word; words >> word;) {
    std::string group = word.starts_with('/') ? "" : group_of(owner);
    word.erase(0, word.find_first_not_of('/'));
    while (!group.empty() && !by_name_.contains(group + word)) {
      group = group_of(group.substr(0, group.size() - 1));
    }
    if (const auto found = by_name_.find(group + word); found != by_name_.end()) {
      found->second->role = std::max(found->second->role, role);
    }
  }
}

void Roles::follow(const std::string& owner, const Attributes& attributes) {
  mark(owner, text_in(attributes, "coordinates"), Role::coordinate);
  mark(owner, text_in(attributes, "bounds") + " " + text_in(attributes, "climatology"), Role::bounds);
}

}  // namespace restride::files
