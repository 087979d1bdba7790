#include "plan/stack_plan.hpp"

#include <algorithm>
#include <numeric>

#include "layout/checked.hpp"
#include "plan/value_map.hpp"

namespace restride {
namespace {

const TensorView& first_of(std::span<const TensorView> samples) {
  if (samples.empty()) {
    fail(ErrorCode::invalid_argument, "there are no samples, so nothing gives the batch its type and extents");
  }
  return samples.front();
}

char batch_axis_of(const Axes& own, bool batched, const Axes& wanted) {
  const auto is_batch = [&](char axis) { return own.contains(axis) == batched; };
  const std::string_view letters = (batched ? own : wanted).letters();
  const auto found =
      wanted.contains('N') && is_batch('N') ? std::ranges::find(letters, 'N') : std::ranges::find_if(letters, is_batch);
  if (found == letters.end() || !wanted.contains(*found)) {
    fail(ErrorCode::mismatch, "the format's axes \"", wanted,
         "\" have no letter for the batch beside those of a sample, in \"", own, '"');
  }
  return *found;
}

void check_samples(std::span<const TensorView> samples, bool any_channels) {
  const TensorView& first = samples.front();
  const int channel = any_channels ? -1 : first.layout().axes().find('C');
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const TensorView& sample = samples[i];
    const char* fault = nullptr;
    if (sample.layout().axes() != first.layout().axes() &&
        !sample.layout().axes().is_permutation_of(first.layout().axes())) {
      fault = "letters";
    } else if (sample.dtype() != first.dtype()) {
      fault = "type";
    } else if (sample.device() != first.device() && !(sample.device().is_host() && first.device().is_host())) {
      fault = "device";
    } else if (channel >= 0 && (sample.layout().axes()[channel] == 'C'
                                    ? sample.layout().extents()[channel]
                                    : sample.layout().extent('C')) != first.layout().extents()[channel]) {
      fault = "number of channels";
    }
    if (fault != nullptr) {
      fail(ErrorCode::mismatch, "sample ", i, " is ", sample, ", but sample 0 is ", first, "; all need the same ",
           fault);
    }
  }
}

std::vector<std::int64_t> picked(const StackOptions& options, std::int64_t available) {
  std::vector<std::int64_t> picks = options.index.value_or(std::vector<std::int64_t>());
  if (!options.index) {
    picks.resize(available);
    std::iota(picks.begin(), picks.end(), 0);
  }
  for (std::size_t i = 0; i < picks.size(); ++i) {
    if (picks[i] < -available || picks[i] >= available) {
      fail(ErrorCode::out_of_range, "the index of sample ", i, " is ", picks[i], ", but there are ", available,
           " samples");
    }
    picks[i] += picks[i] < 0 ? available : 0;
  }
  return picks;
}

/// An option's value for each axis of the window, or null.
template <class Value>
std::array<const Value*, max_rank> by_axis(std::string_view name, const std::map<char, Value>& given, const Axes& axes,
                                           std::size_t count) {
  std::array<const Value*, max_rank> values{};
  for (const auto& [axis, value] : given) {
    if (!axes.contains(axis)) {
      fail(ErrorCode::mismatch, name, " names the axis ", axis, ", but a sample has only \"", axes, '"');
    }
    if constexpr (std::is_class_v<Value>) {
      if (value.size() != 1 && value.size() != count) {
        fail(ErrorCode::mismatch, name, " has ", value.size(), " values for axis ", axis, ", but there are ", count,
             " samples", value.size() < count ? concat(", so sample ", value.size(), " has none") : "",
             "; give one for each, or one for all");
      }
    } else if (value < 0) {
      fail(ErrorCode::invalid_argument, name, " is ", value, " along axis ", axis, ", but cannot be negative");
    }
    values[axes.position(axis)] = &value;
  }
  return values;
}

template <class Value>
Value value_for(const std::vector<Value>* list, std::size_t sample) {
  return list == nullptr ? Value{} : (*list)[list->size() == 1 ? 0 : sample];
}

/// The letters of `order` that `axes` has, after those that it lacks.
std::string in_order(const Axes& axes, const Order& order) {
  std::string letters = axes.to_string();
  const Axes listed = order.without_block().slowest_first();
  std::ranges::sort(letters, {}, [&](char axis) { return listed.find(axis); });
  return letters;
}

}  // namespace

StackPlan::StackPlan(std::span<const TensorView> samples, bool batched, std::string_view format,
                     const StackOptions& options)
    : format_(format), dtype_(first_of(samples).dtype()), fill_(fill_bits(options.fill, dtype_)) {
  const Layout& first = samples.front().layout();
  batch_axis_ = batch_axis_of(first.axes(), batched, format_.axes());
  check_samples(samples, options.size.contains('C') || options.size.contains('c'));
  const std::vector<std::int64_t> picks = picked(options, batched ? first.extent(batch_axis_) : std::ssize(samples));
  std::string letters = in_order(format_.axes(), format_.order());
  std::erase(letters, batch_axis_);
  const Axes axes(letters);
  for (const char axis : first.axes().letters()) {
    if (!format_.axes().contains(axis)) {
      fail(ErrorCode::mismatch, "sample 0 is ", samples.front(), ", but the format ", format_, " lacks its axis ",
           axis);
    }
  }
  const auto sizes = by_axis("size", options.size, axes, picks.size());
  const auto starts = by_axis("start", options.start, axes, picks.size());
  const auto flips = by_axis("flip", options.flip, axes, picks.size());

  // At first a reach is the whole of its sample.
  const int rank = axes.rank();
  std::array<int, max_rank> places{};
  std::vector<std::int64_t> extents(rank);
  for (int axis = 0; axis < rank; ++axis) {
    places[axis] = first.axes().find(axes[axis]);
    extents[axis] = places[axis] < 0 ? 1 : picks.empty() ? first.extents()[places[axis]] : 0;
  }
  reaches_.resize(picks.size() * rank);
  for (std::size_t sample = 0; sample < picks.size(); ++sample) {
    const Layout& layout = batched ? first : samples[picks[sample]].layout();
    const bool is_like_first = batched || layout.axes() == first.axes();
    const std::span<const std::int64_t> strides = layout.strides();
    for (int axis = 0; axis < rank; ++axis) {
      if (const int at = is_like_first ? places[axis] : layout.axes().find(axes[axis]); at >= 0) {
        reaches_[(sample * rank) + axis] = {0, layout.extents()[at], strides[at]};
        extents[axis] = std::max(extents[axis], layout.extents()[at]);
      }
    }
  }
  for (int axis = 0; axis < axes.rank(); ++axis) {
    extents[axis] = sizes[axis] != nullptr ? *sizes[axis] : extents[axis];
  }
  window_ = Layout(Format(axes, Order(in_order(axes, first.memory_order()))), extents);
  extents.clear();
  for (const char axis : format_.axes().letters()) {
    extents.push_back(axis == batch_axis_ ? std::ssize(picks) : window_.extent(axis));
  }
  batch_ = Layout(Format(format_.axes(), format_.order().without_block()), extents);
  check_byte_size(batch_, dtype_.size());

  const std::int64_t sample_stride = batched ? first.stride(batch_axis_) : 0;
  firsts_.reserve(picks.size());
  for (std::size_t sample = 0; sample < picks.size(); ++sample) {
    std::int64_t offset = picks[sample] * sample_stride;
    bool is_inside = true;
    for (int axis = 0; axis < axes.rank(); ++axis) {
      Reach& reach = reaches_[(sample * axes.rank()) + axis];
      const std::int64_t size = window_.extents()[axis];
      const std::int64_t start = std::clamp(value_for(starts[axis], sample), -size, reach.high);
      reach.low = std::max<std::int64_t>(-start, 0);
      reach.high = std::max(std::min(size, reach.high - start), reach.low);
      is_inside = is_inside && reach.low < reach.high;
      const bool flipped = value_for(flips[axis], sample);
      offset += is_inside ? (start + (flipped ? reach.high - 1 : reach.low)) * reach.stride : 0;
      reach = flipped ? Reach{size - reach.high, size - reach.low, -reach.stride} : reach;
    }
    const auto* const data = static_cast<const std::byte*>(samples[batched ? 0 : picks[sample]].data());
    firsts_.push_back(is_inside ? data + (offset * dtype_.size()) : nullptr);
  }
}

}  // namespace restride
