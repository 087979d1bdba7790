#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "cuda/fused/stack_shape.hpp"
#include "cuda/fused/values.hpp"

namespace restride::cuda {

bool can_stack(const StackPlan& plan, const ValueMap& values, const void* destination) {
  const Layout& window = plan.window();
  const std::int64_t size = plan.dtype().size();
  const std::int64_t written = values.destination_type().size();
  const bool has_map = values.keeps_bits()
                           ? size <= 8 && std::has_single_bit(static_cast<std::uint64_t>(size))
                           : values.in_float32() && std::ssize(values.coefficients()) <= SingleMap::max_channels;
  const bool batch_is_slowest = plan.count() == 1 || plan.batch().stride(plan.batch_axis()) == window.size();
  if (!has_map || !batch_is_slowest || window.size() > 1 << 28 || Alignment().add(destination).bytes() < written ||
      std::ranges::count_if(window.extents(), [](std::int64_t extent) { return extent > 1; }) > StackShape::max_axes) {
    return false;
  }
  for (std::int64_t sample = 0; sample < plan.count(); ++sample) {
    std::int64_t bytes = 0;
    for (const StackPlan::Reach& reach : plan.reaches(sample)) {
      bytes += std::max<std::int64_t>(reach.high - reach.low - 1, 0) * std::abs(reach.stride) * size;
    }
    if (!std::in_range<std::int32_t>(bytes) || Alignment().add(plan.first(sample)).bytes() < size) {
      return false;
    }
  }
  return true;
}

StackShape::StackShape(const StackPlan& plan, std::int64_t size, const void* destination)
    : sample_bytes(plan.window().size() * size), fill(plan.fill()) {
  const Layout& window = plan.window();
  for (int place = window.rank(); place-- > 0;) {
    if (window.extents()[place] > 1) {
      channel = window.axes()[place] == 'C' ? axis_count : channel;
      places[axis_count] = place;
      extents[axis_count++] = Divisor(window.extents()[place]);
    }
  }
  // The slowest long axis is walked, but never the channel, whose coefficients a thread holds.
  walked = axis_count < max_axes ? axis_count : 0;
  const auto merit = [&](int axis) {
    return axis == channel ? 0 : std::min<std::uint32_t>(extents[axis].value(), rounds);
  };
  for (int axis = 0; axis < axis_count; ++axis) {
    walked = merit(axis) >= merit(walked) ? axis : walked;
  }
  std::int64_t inner = 1;
  for (int axis = 0; axis < walked; ++axis) {
    inner *= extents[axis].value();
  }
  const std::int64_t group = group_size(size);
  const std::int64_t unit = group / std::gcd(group, inner);
  steps = static_cast<std::uint32_t>(divide_up(inner < 8 * group ? 32 * group : inner, inner * unit) * unit);
  jump = static_cast<std::uint32_t>(steps * inner);
  row_length = static_cast<std::uint32_t>(inner * extents[walked].value());
  aligned = Alignment().add(destination).add(row_length * size).bytes() >= group * size;
  lanes = Divisor(divide_up(std::min(jump, row_length), group));
  rows = Divisor(window.size() / row_length);
  threads = static_cast<std::uint32_t>(lanes.value() * rows.value() *
                                       divide_up(extents[walked].value(), std::int64_t{steps} * rounds));
  sample_blocks = Divisor(divide_up(threads, block_threads));
}

StackShape::Sample StackShape::describe(const StackPlan& plan, std::int64_t sample) const {
  Sample described{plan.first(sample), {}};
  for (int axis = 0; axis < axis_count; ++axis) {
    const auto [low, high, stride] = plan.reaches(sample)[places[axis]];
    described.reaches[axis] = {static_cast<std::int32_t>(high - low > 1 ? stride * plan.dtype().size() : 0),
                               static_cast<std::int32_t>(low), static_cast<std::uint32_t>(high - low)};
  }
  return described;
}

}  // namespace restride::cuda
