#include "files/plan/packing.hpp"

#include <algorithm>

#include "files/io/workers.hpp"
#include "files/plan/recast.hpp"
#include "files/plan/schedule.hpp"

namespace restride::files {
namespace {

/// What netCDF puts where a floating-point variable without a `_FillValue` was never written.
constexpr double netcdf_default_fill = 9.9692099683868690e+36;
constexpr std::array range_names{"valid_range", "valid_min", "valid_max"};

double number_or(const Attributes& attributes, const char* name, double otherwise) {
  const std::vector<double> numbers = numbers_in(attributes, name);
  if (find_attribute(attributes, name) != nullptr && numbers.size() != 1) {
    throw Error(ErrorCode::bad_file, std::string("its ") + name + " is not one number");
  }
  return numbers.empty() ? otherwise : numbers.front();
}

/// The attribute's numbers, as elements that are stored as `type` and mean `meant`.
std::vector<double> as_stored(const Attributes& attributes, const char* name, DType type, DType meant) {
  const Attribute* attribute = find_attribute(attributes, name);
  std::vector<double> numbers = numbers_in(attributes, name);
  if (attribute != nullptr && is_floating(type)) {
    return numbers_in({attribute_of(name, elements_of(*attribute, type), type)}, name);
  }
  for (double& number : numbers) {
    number += type != meant && number < 0 ? std::ldexp(1, 8 * static_cast<int>(type.size())) : 0;
  }
  return numbers;
}

/// As xarray chooses it, so that it sees the same values before and after.
DType unpacked_type(const Attributes& attributes, DType stored) {
  const Attribute* scale = find_attribute(attributes, "scale_factor");
  const Attribute* offset = find_attribute(attributes, "add_offset");
  const bool is_single =
      scale != nullptr && scale->dtype == "float32" && (offset == nullptr || offset->dtype == "float32");
  return is_single && (stored.size() <= 2 || stored == dtype_of<float>()) ? dtype_of<float>() : dtype_of<double>();
}

/// Calls `visit(box, values)` for small parts of `stored`, unpacked, with NaN for what is missing.
template <class Number, class Visit>
void for_each_unpacked(const TensorView& stored, const Packing& packing, int threads, const Visit& visit) {
  const Axes axes = stored.layout().axes();
  const Extents shape(stored.layout().extents().begin(), stored.layout().extents().end());
  const Grid grid{shape, natural_tile(shape, {}, sizeof(Number), std::int64_t{128} << 10)};
  std::vector<std::vector<Number>> buffers(static_cast<std::size_t>(threads));
  const auto scale = static_cast<Number>(packing.from.scale);
  const auto offset = static_cast<Number>(packing.from.offset);
  for_each_parallel(grid.size(), threads, [&](std::int64_t number, int worker) {
    const Box box = grid[number];
    const auto part_of = [&](TensorView view) {
      for (int axis = 0; axis < axes.rank(); ++axis) {
        view = view.slice(axes[axis], {box.start[axis], box.start[axis] + box.count[axis]});
      }
      return view;
    };
    std::vector<Number>& values = buffers[worker];
    values.resize(static_cast<std::size_t>(box.elements()));
    const TensorView dense = wrap(values.data(), Layout(axes, box.count, dense_strides(box.count)));
    part_of(stored).copy_to(dense, {.threads = 1}, {.dtype = dense.dtype()});
    for (const double mark : packing.marks) {
      for (Number& value : values) {
        value = value == static_cast<Number>(mark) ? std::numeric_limits<Number>::quiet_NaN() : value;
      }
    }
    for (Number& value : values) {
      value = value * scale + offset;
    }
    visit(part_of, dense, values);
  });
}

template <class Number>
void repack_in(const TensorView& stored, const TensorView& result, const Packing& packing, int threads) {
  const bool packs = !is_floating(result.dtype());
  for_each_unpacked<Number>(stored, packing, threads, [&](const auto& part_of, const TensorView& dense, auto& values) {
    for (Number& value : packs ? std::span(values) : std::span<Number>()) {
      value = static_cast<Number>(std::isnan(value) ? packing.mark : (value - packing.to.offset) / packing.to.scale);
    }
    dense.copy_to(part_of(result), {.threads = 1}, {.dtype = result.dtype()});
  });
}

/// The limits of valid stored values, as the output stores them.
void follow_ranges(ArrayPlan& plan, const Attributes& attributes) {
  const Packing& packing = *plan.recast->packing;
  const DType from(plan.input.element.name);
  const DType to(plan.output.element.name);
  Attributes limits;
  for (const std::string name : range_names) {
    const Attribute* attribute = find_attribute(attributes, name);
    std::vector<double> numbers = as_stored(attributes, name.c_str(), from, packing.stored);
    // A range of another kind than the elements describes unpacked values already.
    if (numbers.empty() || std::holds_alternative<std::vector<double>>(attribute->values) != is_floating(from)) {
      continue;
    }
    for (double& number : numbers) {
      number = (number * packing.from.scale + packing.from.offset - packing.to.offset) / packing.to.scale;
    }
    std::ranges::sort(numbers);
    const bool turns = packing.from.scale < 0 && numbers.size() == 1;
    plan.attributes.push_back({name});
    limits.push_back(attribute_of(!turns                ? name
                                  : name == "valid_min" ? "valid_max"
                                                        : "valid_min",
                                  elements_of(number_attribute(name, numbers), to), to));
  }
  std::erase_if(plan.attributes, [&](const Attribute& old) { return find_attribute(limits, old.name) != nullptr; });
  plan.attributes.insert(plan.attributes.end(), limits.begin(), limits.end());
}

}  // namespace

bool is_packed(const Attributes& attributes) {
  return find_attribute(attributes, "scale_factor") != nullptr || find_attribute(attributes, "add_offset") != nullptr;
}

bool is_marked_unsigned(const Attributes& attributes) {
  const std::string text = text_in(attributes, "_Unsigned");
  return text == "true" || text == "True";
}

bool plan_packing(Relayout& relayout, const Attributes& attributes, const PackRequest& request, bool named) {
  ArrayPlan& plan = relayout.plan;
  const std::optional<DType> from = number_type(plan.input.element);
  if (!from || !plan.input.immovable.empty() || plan.input.subarray ||
      !(request.unpack
            ? is_packed(attributes)
            : is_floating(*from) && (named || (plan.input.role == Role::data && !plan.input.shape.empty())))) {
    return false;
  }
  if (plan.recast || std::ssize(plan.input.shape) > max_rank) {
    throw Error(ErrorCode::unsupported, "it cannot be packed or unpacked with blocks, or with more than " +
                                            std::to_string(max_rank) + " axes; convert it to a plain format first");
  }
  const bool is_unsigned = from->kind() == TypeKind::signed_integer && is_marked_unsigned(attributes);
  Packing packing{.stored = is_unsigned ? DType(TypeKind::unsigned_integer, from->size()) : *from,
                  .from = {number_or(attributes, "scale_factor", 1), number_or(attributes, "add_offset", 0)}};
  for (const char* name : {"_FillValue", "missing_value"}) {
    std::ranges::copy(as_stored(attributes, name, *from, packing.stored), std::back_inserter(packing.marks));
  }
  const DType to = request.type.value_or(unpacked_type(attributes, *from));
  plan.attributes = {{"_Unsigned"}, {"missing_value"}, {"_FillValue"}};
  if (request.packs()) {
    const int bits = 8 * static_cast<int>(to.size());
    packing.mark = to.kind() == TypeKind::signed_integer ? -std::ldexp(1, bits - 1) : std::ldexp(1, bits) - 1;
    packing.marks.push_back(netcdf_default_fill);
  } else {
    plan.attributes.insert(plan.attributes.end(), {{"scale_factor"}, {"add_offset"}});
  }
  if (!packing.marks.empty()) {
    plan.attributes[2] = attribute_of("_FillValue", elements_of(number_attribute("", {packing.mark}), to), to);
  }
  plan.output.element = element_of(to);
  plan.converted = true;
  plan.recast = std::make_shared<const Recast>(Recast{.element = plan.output.element,
                                                      .shape = plan.input.stored_shape(),
                                                      .moved_shape = plan.output.stored_shape(),
                                                      .values = Transform{.dtype = to},
                                                      .packing = std::make_shared<const Packing>(packing)});
  if (request.unpack) {
    follow_ranges(plan, attributes);
  }
  return true;
}

void ValueRange::include(const TensorView& stored, const Packing& packing) {
  for_each_unpacked<double>(stored, packing, 1, [&](const auto&, const auto&, const std::vector<double>& values) {
    ValueRange part = *this;
    for (const double value : values) {
      part.low = value < part.low ? value : part.low;
      part.high = value > part.high ? value : part.high;
    }
    *this = part;
  });
}

void set_range(ArrayPlan& plan, const Attributes& attributes, ValueRange range) {
  range = range.low > range.high ? ValueRange{0, 0} : range;
  if (!std::isfinite(range.high - range.low)) {
    throw Error(ErrorCode::unsupported,
                "it holds an infinity, which cannot be packed; name other arrays in " + option("select"));
  }
  const DType to(plan.output.element.name);
  const bool is_single = plan.input.element.size <= 4 && to.size() <= 2;
  const auto rounded = [&](double value) { return is_single ? static_cast<float>(value) : value; };
  // One stored value is the mark. The scale is chosen last and rounded up, so that no value can reach that.
  const bool is_signed = to.kind() == TypeKind::signed_integer;
  const double steps = std::ldexp(1, 8 * static_cast<int>(to.size()) - (is_signed ? 1 : 0)) - (is_signed ? 1 : 2);
  Packing packing = *plan.recast->packing;
  double offset = rounded(is_signed ? range.low / 2 + range.high / 2 : range.low);
  offset = !is_signed && offset > range.low ? std::nextafter(static_cast<float>(offset), -INFINITY) : offset;
  const double reach = std::max(range.high - offset, offset - range.low);
  const double scale =
      std::max<double>(rounded(reach / steps * (is_single ? 1 + 0x1p-22 : 1)),
                       is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min());
  packing.to = {reach == 0 ? 1 : scale, offset};

  Recast recast = *plan.recast;
  recast.packing = std::make_shared<const Packing>(packing);
  plan.recast = std::make_shared<const Recast>(std::move(recast));
  const char* type = is_single ? "float32" : "float64";
  plan.attributes.push_back(number_attribute("scale_factor", {packing.to.scale}, type));
  plan.attributes.push_back(number_attribute("add_offset", {packing.to.offset}, type));
  follow_ranges(plan, attributes);
}

void repack(const TensorView& stored, const TensorView& result, const Packing& packing, int threads) {
  const bool in_single =
      result.dtype() == dtype_of<float>() && (stored.dtype().size() <= 2 || stored.dtype() == dtype_of<float>());
  (in_single ? repack_in<float> : repack_in<double>)(stored, result, packing, threads);
}

}  // namespace restride::files
