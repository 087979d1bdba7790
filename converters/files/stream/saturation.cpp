#include "files/stream/saturation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "files/plan/recast.hpp"
#include "files/plan/schedule.hpp"

namespace restride::files {
namespace {

/// The numbers from `low` up to but not including `high` round to a finite value of a type.
struct Range {
  double low;
  double high;
};

Range range_of(DType type) {
  const int bits = 8 * static_cast<int>(type.size());
  if (type.kind() == TypeKind::boolean) {
    return {0, 1};
  }
  if (type.kind() == TypeKind::unsigned_integer) {
    return {-0.5, std::ldexp(1, bits) - 0.5};
  }
  if (type.kind() == TypeKind::signed_integer) {
    return {-std::ldexp(1, bits - 1) - 0.5, std::ldexp(1, bits - 1) - 0.5};
  }
  double high = bits == 64 ? std::numeric_limits<double>::infinity() : 0x1.ffffffp127;
  if (bits == 16) {
    high = type.kind() == TypeKind::bfloat ? 0x1.ffp127 : 65520;
  }
  return {-high, high};
}

/// The type that the library normalises in.
DType working_type(DType from, DType to) {
  const auto fits = [](DType type) { return type.size() <= 2 || type == dtype_of<float>(); };
  return fits(from) && fits(to) ? dtype_of<float>() : dtype_of<double>();
}

template <class Number>
std::int32_t count_beyond(std::span<const Number> values, DType type) {
  const auto low = static_cast<Number>(range_of(type).low);
  const auto high = static_cast<Number>(range_of(type).high);
  std::int32_t count = 0;
  if (is_floating(type)) {
    for (const Number value : values) {
      count += int{std::abs(value) >= high} - int{std::abs(value) > std::numeric_limits<Number>::max()};
    }
  } else {
    for (const Number value : values) {
      count += 1 + int{value >= high} - int{value >= low};
    }
  }
  return count;
}

template <class Number>
std::int64_t count_in(const TensorView& source, Transform transform, DType type) {
  const Axes axes = source.layout().axes();
  const Extents shape(source.layout().extents().begin(), source.layout().extents().end());
  const Grid grid{shape, natural_tile(shape, {}, sizeof(Number), std::int64_t{256} << 10)};
  std::vector<Number> values(static_cast<std::size_t>(product(grid.tile)));
  const int channels = axes.find('C');
  transform.dtype = dtype_of<Number>();
  std::int64_t count = 0;
  for (std::int64_t number = 0; number < grid.size(); ++number) {
    const Box box = grid[number];
    TensorView part = source;
    for (int axis = 0; axis < axes.rank(); ++axis) {
      part = part.slice(axes[axis], {box.start[axis], box.start[axis] + box.count[axis]});
    }
    part.copy_to(wrap(values.data(), Layout(axes, box.count, dense_strides(box.count))), {.threads = 1},
                 channels < 0 ? transform : for_channels(transform, box.start[channels], box.count[channels]));
    count += count_beyond<Number>({values.data(), static_cast<std::size_t>(box.elements())}, type);
  }
  return count;
}

}  // namespace

bool may_saturate(DType type, const Transform& transform) {
  const DType result = transform.dtype.value_or(type);
  if (result == working_type(type, result) || result.kind() == TypeKind::boolean) {
    return false;
  }
  const Range have = range_of(type);
  const Range room = range_of(result);
  const auto fits = [&](double value) { return value >= room.low && value <= room.high; };
  const auto pick = [](const std::vector<double>& list, std::size_t channel, double otherwise) {
    return list.empty() ? otherwise : list[std::min(channel, list.size() - 1)];
  };
  for (std::size_t channel = 0; channel < std::max({std::size_t{1}, transform.mean.size(), transform.std.size()});
       ++channel) {
    const double mean = pick(transform.mean, channel, 0);
    const double spread = pick(transform.std, channel, 1);
    for (const double x : {have.low, have.high}) {
      if (!fits(transform.inverse ? (x * spread + mean) / transform.scale : (x * transform.scale - mean) / spread)) {
        return true;
      }
    }
  }
  return is_floating(type) && !is_floating(result);
}

std::int64_t count_saturated(const TensorView& source, const Transform& transform) {
  const DType type = transform.dtype.value_or(source.dtype());
  return working_type(source.dtype(), type) == dtype_of<float>() ? count_in<float>(source, transform, type)
                                                                 : count_in<double>(source, transform, type);
}

Transform for_channels(Transform transform, std::int64_t first, std::int64_t count) {
  for (std::vector<double>* list : {&transform.mean, &transform.std}) {
    if (list->size() > 1) {
      *list = std::vector(list->begin() + first, list->begin() + first + count);
    }
  }
  return transform;
}

}  // namespace restride::files
