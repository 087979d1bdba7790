#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "files/model/text.hpp"

// Attributes, and what the CF conventions make them say about arrays.
namespace restride::files {

using Attributes = std::vector<Attribute>;

/// Null if there is none of that name, or it has no values.
[[nodiscard]] const Attribute* find_attribute(const Attributes& attributes, std::string_view name);
/// Empty unless there is one of that name, with one text.
[[nodiscard]] std::string text_in(const Attributes& attributes, std::string_view name);
/// Empty unless there is one of that name, with numbers.
[[nodiscard]] std::vector<double> numbers_in(const Attributes& attributes, std::string_view name);

[[nodiscard]] Attribute text_attribute(std::string name, std::string text);
[[nodiscard]] Attribute number_attribute(std::string name, std::vector<double> numbers, std::string dtype = "float64");
/// From elements of a number type. One of them is a scalar.
[[nodiscard]] Attribute attribute_of(std::string name, ByteView elements, DType type);
/// The numbers, cast to `type`. Empty if it has none.
[[nodiscard]] std::vector<std::byte> elements_of(const Attribute& attribute, DType type);
/// Casts dense elements with `transform`, which has a `dtype`.
[[nodiscard]] std::vector<std::byte> cast_elements(ByteView elements, DType from, const Transform& transform);

/// Replaces or adds each of `changes`, and removes one that has no values.
void apply_changes(Attributes& attributes, const Attributes& changes);

/// One element in the machine's byte order: what `_FillValue` says is missing. Empty if nothing does.
[[nodiscard]] std::vector<std::byte> missing_mark(const Attributes& attributes, const ElementType& element);

/// Likewise, what netCDF stores for a missing value if there is no `_FillValue`. Empty for a type that it lacks.
[[nodiscard]] std::vector<std::byte> default_mark(const ElementType& element);

/// The group that holds `path`, with its closing slash, or empty.
[[nodiscard]] std::string group_of(const std::string& path);

/// Gives roles to the arrays of a file whose dimensions are shared.
class Roles {
 public:
  /// Marks those that are called like their dimension, and characters.
  explicit Roles(std::vector<ArrayInfo>& arrays);

  /// Marks the arrays in `names`, parted by spaces. Each is looked for in the group of `owner`, and then outwards.
  void mark(const std::string& owner, const std::string& names, Role role);
  /// Marks those that the attributes of `owner` call its coordinates or bounds.
  void follow(const std::string& owner, const Attributes& attributes);

 private:
  std::unordered_map<std::string_view, ArrayInfo*> by_name_;
};

}  // namespace restride::files
