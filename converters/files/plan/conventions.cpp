#include "files/plan/conventions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "files/plan/packing.hpp"
#include "files/plan/recast.hpp"
#include "files/plan/schedule.hpp"

namespace restride::files {
namespace {

using Bytes = std::vector<std::byte>;

[[noreturn]] void refuse(const std::string& problem,
                         const std::string& way_out = "write another format, such as .npz") {
  throw Error(ErrorCode::unsupported, problem + "; " + way_out);
}

std::vector<double> as_doubles(const Bytes& values, DType type) {
  return numbers_in({attribute_of("x", values, type)}, "x");
}

/// The values that mark an element as missing, as the elements will have them. Empty if they need no mark any more.
Bytes recast_marks(const std::string& name, const Bytes& marks, DType from, const Recast& recast) {
  const DType to = *recast.values->dtype;
  const std::vector<double> before = as_doubles(marks, from);
  if (std::ranges::all_of(before, [](double value) { return std::isnan(value); })) {
    // A NaN among the elements stops a cast to an integer type.
    return is_floating(to) ? cast_elements(marks, from, {.dtype = to}) : Bytes();
  }
  if (recast.channels) {
    refuse("its " + name + " would differ from channel to channel",
           "give one mean and std for all, or write another format");
  }
  Bytes result = cast_elements(marks, from, *recast.values);
  const std::vector<double> after = as_doubles(result, to);
  const auto stays_finite = [](double old, double now) { return std::isfinite(old) == std::isfinite(now); };
  if (is_floating(to) ? !std::ranges::equal(before, after, stays_finite)
                      : recast.values->normalizes() || cast_elements(result, to, {.dtype = from}) != marks) {
    refuse("in " + to.to_string() + ", its " + name + " would not tell missing values from others",
           "choose a wider type, such as float64");
  }
  return result;
}

template <class Word>
bool has_word(ByteView elements, const Bytes& mark) {
  Word wanted{};
  std::memcpy(&wanted, mark.data(), sizeof wanted);
  std::size_t count = 0;
  for (std::size_t at = 0; at < elements.size(); at += sizeof wanted) {
    Word word{};
    std::memcpy(&word, &elements[at], sizeof word);
    count += word == wanted ? 1 : 0;
  }
  return count > 0;
}

bool has_element(Reader& source, const ArrayPlan& plan, Bytes mark) {
  const ElementType& element = plan.input.element;
  match_byte_order(little_endian(element), element, mark);
  const auto has = element.size == 2   ? has_word<std::uint16_t>
                   : element.size == 4 ? has_word<std::uint32_t>
                                       : has_word<std::uint64_t>;
  Access access = source.access(plan.source);
  const Extents shape = plan.input.stored_shape();
  std::ranges::transform(access.chunk, shape, access.chunk.begin(), std::ranges::min);
  const Tiling tiling = natural_tiling(shape, access, element.size, std::int64_t{4} << 20);
  ByteBuffer buffer;
  for (std::int64_t number = 0; number < tiling.size(); ++number) {
    if (const Box box = tiling[number]; box.elements() > 0) {
      const std::span bytes = buffer.take(static_cast<std::size_t>(box.elements() * element.size));
      source.read(plan.source, box, bytes);
      if (has(bytes, mark)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Attributes with_default_mark(Attributes attributes, Reader& source, const ArrayPlan& plan, bool searches) {
  const Bytes mark = default_mark(plan.input.element);
  // By netCDF's conventions, every value of a byte is valid.
  if (source.contents().has_default_marks && mark.size() > 1 && plan.input.immovable.empty() &&
      plan.input.bytes() > 0 && find_attribute(attributes, "_FillValue") == nullptr &&
      !is_marked_unsigned(attributes) && (!searches || has_element(source, plan, mark))) {
    attributes.push_back(attribute_of("_FillValue", mark, DType(plan.input.element.name)));
  }
  return attributes;
}

Attributes recast_attributes(const Attributes& attributes, const ArrayPlan& plan, bool marks_unwritten) {
  const Transform& transform = *plan.recast->values;
  const DType from(plan.input.element.name);
  if (is_marked_unsigned(attributes)) {
    refuse("it is stored as " + from.to_string() + " and marked as _Unsigned, so a cast would change its values",
           "leave its type as it is, or add " + option("unpack"));
  }
  if (transform.normalizes() && is_packed(attributes)) {
    refuse("it is packed with scale_factor or add_offset, so its stored values are not those to normalise",
           "convert it with " + option("unpack") + " first");
  }
  const bool keeps_order =
      !plan.recast->channels && (transform.scale > 0) == (transform.std.empty() || transform.std.front() > 0);
  Attributes changes;
  const auto change = [&](const std::string& name, const Bytes& values) {
    changes.push_back(values.empty() ? Attribute{name} : attribute_of(name, values, *transform.dtype));
  };
  for (const std::string name :
       {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max", "actual_range"}) {
    const Attribute* attribute = find_attribute(attributes, name);
    const Bytes values = attribute == nullptr ? Bytes() : elements_of(*attribute, from);
    const bool is_mark = name == "_FillValue" || name == "missing_value";
    // A range of another kind than the elements describes unpacked values, which a cast leaves alone.
    if (values.empty() || (!is_mark && !transform.normalizes() &&
                           std::holds_alternative<std::vector<double>>(attribute->values) != is_floating(from))) {
      continue;
    }
    if (!is_mark && !keeps_order) {
      refuse("its " + name + " cannot follow a normalisation that is negative, or differs by channel");
    }
    change(name, is_mark ? recast_marks(name, values, from, *plan.recast) : cast_elements(values, from, transform));
  }
  if (marks_unwritten && find_attribute(attributes, "_FillValue") == nullptr) {
    change("_FillValue", recast_marks("fill value", plan.input.chunking->fill, from, *plan.recast));
  }
  return changes;
}

Affine follow_axes(const Affine& affine, std::array<int, 3>& axes, const ArrayPlan& plan) {
  Affine result = affine;
  std::array<std::pair<unsigned, int>, 3> columns{};  // The output's axis, where -1 sorts last, and the old column.
  for (int column = 0; column < 3; ++column) {
    const auto found = std::ranges::find(*plan.origins, axes[column], &Origin::axis);
    const bool stays = axes[column] >= 0 && found != plan.origins->end();
    columns[column] = {stays ? found - plan.origins->begin() : -1, column};
  }
  std::ranges::sort(columns);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const int axis = axes[column] = static_cast<int>(columns[column].first);
    const bool flipped = axis >= 0 && (*plan.origins)[axis].flipped;
    for (std::size_t row = 0; row < affine.size(); ++row) {
      const double step = affine[row][columns[column].second];
      result[row][column] = flipped ? 0 - step : step;
      result[row][3] += flipped ? step * static_cast<double>(plan.input.shape[(*plan.origins)[axis].axis] - 1) : 0;
    }
  }
  return result;
}

Attributes affine_attributes(const Affine& affine, const std::string& dimensions) {
  std::vector<double> numbers;
  for (const auto& row : affine) {
    numbers.insert(numbers.end(), row.begin(), row.end());
  }
  numbers.insert(numbers.end(), {0, 0, 0, 1});
  return {number_attribute("affine", numbers), text_attribute(affine_dimensions, dimensions)};
}

std::optional<Affine> affine_in(const Attributes& attributes, const ArrayInfo& array, std::array<int, 3>& axes) {
  const std::vector<double> numbers = numbers_in(attributes, "affine");
  std::istringstream words(text_in(attributes, affine_dimensions));
  if (numbers.size() != 16 || words.str().empty()) {
    return std::nullopt;
  }
  Affine affine{};
  for (std::size_t i = 0; i < affine.size(); ++i) {
    std::copy_n(&numbers[4 * i], 4, affine[i].begin());
    std::string word;
    words >> word;
    const auto found = std::ranges::find(array.dimensions, word);
    axes[i] = word.empty() || found == array.dimensions.end() ? -1 : static_cast<int>(found - array.dimensions.begin());
  }
  return affine;
}

Attributes follow_affine(const Attributes& attributes, const ArrayPlan& plan) {
  std::array<int, 3> axes{};
  const std::optional<Affine> affine = affine_in(attributes, plan.input, axes);
  if (!affine || std::ranges::max(axes) < 0) {
    return {};
  }
  if (!plan.origins) {
    refuse("its affine cannot follow axes that are split, merged or blocked");
  }
  const Affine result = follow_axes(*affine, axes, plan);
  std::string names;
  for (const int axis : axes) {
    names.append(axis < 0 ? "" : plan.input.dimensions[(*plan.origins)[axis].axis] + " ");
  }
  return affine_attributes(result, names.substr(0, names.size() - 1));
}

}  // namespace restride::files
