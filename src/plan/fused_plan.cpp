#include "plan/fused_plan.hpp"

#include <algorithm>
#include <utility>

#include "layout/checked.hpp"
#include "plan/spans.hpp"

namespace restride {
namespace {

void check_sides(const Layout& source, const Layout& destination, std::span<const Pad> pads) {
  if (!source.axes().is_permutation_of(destination.axes())) {
    fail(ErrorCode::mismatch, "copy: the letters of the source ", source, " differ from those of the destination ",
         destination, "; use rename, add_axis or drop_axis");
  }
  const std::vector<std::int64_t> extents = padded_extents(source, pads);
  for (int i = 0; i < source.rank(); ++i) {
    if (const char axis = source.axes()[i]; extents[i] != destination.extent(axis)) {
      fail(ErrorCode::mismatch, "copy: the source ", source, " gives axis ", axis, " the extent ", extents[i],
           extents[i] == source.extents()[i] ? "" : " when padded", ", but it has ", destination.extent(axis),
           " in the destination ", destination, "; axes are matched by letter, and only a pad lengthens one");
    }
  }
  if (!destination.is_unique()) {
    fail(ErrorCode::overlap, "copy: the destination ", destination,
         " overlaps itself; a broadcast view cannot be written");
  }
}

/// Whether a step of `outer` equals a whole pass of `inner`.
bool merges(const FusedLoop& outer, const FusedLoop& inner) {
  const auto follows = [&](std::int64_t FusedLoop::* step) {
    return outer.*step == __int128{inner.*step} * inner.extent;
  };
  return !inner.pads() && follows(&FusedLoop::destination_stride) &&
         (outer.filled == 1 || (follows(&FusedLoop::source_stride) && follows(&FusedLoop::channel_step)));
}

/// Makes `part` the product of itself and a box along another axis.
void extend(Part& part, const Part& span, bool counts_channels) {
  for (FusedLoop loop : span.loops) {
    loop.channel_step = counts_channels ? loop.channel_step : 0;
    part.loops.push_back(loop);
  }
  part.source_offset += span.source_offset;
  part.destination_offset += span.destination_offset;
  part.channel += counts_channels ? span.channel : 0;
  part.zeros = part.zeros || span.zeros;
}

/// Keeps what lies before the cut, and returns the rest.
Part split(Part& part, Cut cut) {
  Part rest = part;
  FusedLoop& before = part.loops[cut.loop];
  FusedLoop& after = rest.loops[cut.loop];
  rest.destination_offset += cut.index * after.destination_stride;
  if (cut.index < after.filled) {
    rest.source_offset += cut.index * after.source_stride;
    rest.channel += cut.index * after.channel_step;
  } else {
    rest.zeros = true;
  }
  after.extent -= cut.index;
  after.filled -= cut.index;
  before.extent = cut.index;
  before.filled = std::min(before.filled, cut.index);
  part.simplify();
  rest.simplify();
  return rest;
}

std::vector<Part> peel_padding(const Part& whole, std::int64_t element_size) {
  const std::int64_t pixel = std::min(max_pixel_elements, 256 / element_size);
  return split_while(whole, [&](const Part& part) -> std::optional<Cut> {
    const auto loop = std::ranges::find_if(part.loops, [&](const FusedLoop& candidate) {
      return candidate.pads() && candidate.extent * candidate.destination_stride > pixel;
    });
    return loop == part.loops.end() ? std::nullopt : std::optional(Cut{loop - part.loops.begin(), loop->filled});
  });
}

/// The boxes along one axis, with those of any padding before it.
std::vector<Part> spans_of(const Layout& source, const Layout& destination, char axis, std::span<const Pad> pads) {
  const auto pad = std::ranges::find_if(
      pads, [&](const Pad& one) { return source.axes().find(one.axis) == source.axes().find(axis); });
  if (pad == pads.end() || pad->before == 0) {
    return cut_axis({source, axis}, {destination, axis}, source.extent(axis));
  }
  const std::int64_t stride = destination.storage().stride(axis);
  std::vector<Part> spans;
  if (destination.extent(axis) > pad->before) {
    const Layout rest = destination.slice(axis, {pad->before}).layout;
    spans = cut_axis({source, axis}, {rest, axis}, source.extent(axis));
  }
  for (Part& span : spans) {
    span.destination_offset += pad->before * stride;
  }
  spans.push_back({.loops = {{pad->before, pad->before, 0, stride}}, .zeros = true});
  return spans;
}

std::string describe(const Part& part, bool per_channel) {
  std::string text = part.zeros ? concat("\n  zeros at ", part.destination_offset)
                                : concat("\n  from ", part.source_offset, " to ", part.destination_offset,
                                         per_channel ? concat(", channel ", part.channel) : "");
  for (const FusedLoop& loop : part.loops) {
    text += concat("\n    loop of ", loop.extent, loop.pads() ? concat(", zeros from ", loop.filled) : "", ": ",
                   part.zeros ? "" : concat("source stride ", loop.source_stride, ", "), "destination stride ",
                   loop.destination_stride, loop.channel_step != 0 ? concat(", channel step ", loop.channel_step) : "");
  }
  return text;
}

}  // namespace

void Part::simplify() {
  std::erase_if(loops, [](const FusedLoop& loop) { return loop.extent == 1; });
  for (FusedLoop& loop : loops) {
    if (zeros || loop.filled == 1) {
      loop = {loop.extent, zeros ? loop.extent : 1, 0, loop.destination_stride, 0};
    }
    if (loop.destination_stride < 0) {
      source_offset += (loop.extent - 1) * loop.source_stride;
      destination_offset += (loop.extent - 1) * loop.destination_stride;
      channel += (loop.extent - 1) * loop.channel_step;
      loop = {loop.extent, loop.filled, -loop.source_stride, -loop.destination_stride, -loop.channel_step};
    }
  }
  std::ranges::sort(loops, std::ranges::greater{}, &FusedLoop::destination_stride);
  for (std::size_t inner = loops.size(); inner-- > 1;) {
    if (FusedLoop& outer = loops[inner - 1]; merges(outer, loops[inner])) {
      loops[inner].extent *= outer.extent;
      loops[inner].filled *= outer.filled;
      loops.erase(loops.begin() + static_cast<std::ptrdiff_t>(inner) - 1);
    }
  }
}

std::vector<Part> split_while(const Part& part, const std::function<std::optional<Cut>(const Part&)>& choose) {
  std::vector<Part> parts{part};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    while (const std::optional<Cut> cut = choose(parts[i])) {
      Part rest = split(parts[i], *cut);
      parts.push_back(std::move(rest));
    }
  }
  return parts;
}

std::int64_t Part::size() const noexcept {
  std::int64_t count = 1;
  for (const FusedLoop& loop : loops) {
    count *= loop.extent;
  }
  return count;
}

bool Part::pads() const noexcept { return std::ranges::any_of(loops, &FusedLoop::pads); }

Plan Part::plain(std::int64_t element_size) const {
  const Axes axes = std::string_view("ABCDEFGHIJKLMNOP", loops.size());
  const auto list = [&](std::int64_t FusedLoop::* field) {
    std::vector<std::int64_t> values(loops.size());
    std::ranges::transform(loops, values.begin(), field);
    return values;
  };
  const std::vector<std::int64_t> extents = list(&FusedLoop::filled);
  return {Layout(axes, extents, list(&FusedLoop::source_stride)),
          Layout(axes, extents, list(&FusedLoop::destination_stride)), element_size};
}

FusedPlan::FusedPlan(const Layout& source, DType from, const Layout& destination, DType to, const Transform& transform)
    : values_(from, to, transform, source) {
  check_byte_size(source, from.size());
  check_byte_size(destination, to.size());
  check_sides(source, destination, transform.pad);
  if (destination.block() &&
      (values_.fill() != 0 || std::ranges::any_of(transform.pad, [](const Pad& pad) { return pad.before != 0; }))) {
    fail(ErrorCode::unsupported, "copy: a blocked destination is padded only with zeros after its axes, but ",
         destination, " is to have a fill or a margin before one; pad first, and block in a second call");
  }
  if (destination.size() == 0) {
    return;
  }
  parts_.emplace_back().loops.reserve(max_rank);
  for (const char axis : destination.axes().letters()) {
    const std::vector<Part> spans = spans_of(source, destination, axis, transform.pad);
    const std::size_t count = parts_.size();
    parts_.resize(count * spans.size());
    // Backwards, so that the parts so far are the last to change.
    for (std::size_t i = parts_.size(); i-- > 0;) {
      if (i >= count) {
        parts_[i] = parts_[i % count];
      }
      extend(parts_[i], spans[i / count], axis == 'C' && values_.coefficients().size() > 1);
    }
  }
  for (Part& part : parts_) {
    part.simplify();
  }
  if (std::ranges::any_of(parts_, &Part::pads)) {
    for (const Part& whole : std::exchange(parts_, {})) {
      std::ranges::move(peel_padding(whole, to.size()), std::back_inserter(parts_));
    }
  }
}

std::string FusedPlan::to_string() const {
  std::int64_t count = 0;
  std::string lines;
  for (const Part& part : parts_) {
    count += part.size();
    lines += describe(part, values_.coefficients().size() > 1);
  }
  return concat("fused: ", values_, "; ", count, " elements, which the offsets and strides count", lines);
}

std::vector<std::int64_t> padded_extents(const Layout& source, std::span<const Pad> pads) {
  std::vector<std::int64_t> extents(source.extents().begin(), source.extents().end());
  std::array<bool, max_rank> named{};
  for (const auto& [axis, given, before, after] : pads) {
    const std::string name =
        after ? concat("pad ", axis, "=(", before, ", ", *after, ')') : concat("pad ", axis, '=', given);
    const int position = source.axes().find(axis);
    if (position < 0) {
      fail(ErrorCode::mismatch, name, ": there is no axis ", axis, " in ", source);
    }
    if (std::exchange(named[position], true)) {
      fail(ErrorCode::invalid_argument, name, ": axis ", axis, " is padded twice");
    }
    if (before < 0 || after.value_or(0) < 0) {
      fail(ErrorCode::invalid_argument, name, ": a count is negative; use slice to shorten an axis");
    }
    Checked checked;
    const std::int64_t least = checked.add(extents[position], before);
    const std::int64_t extent = after ? checked.add(least, *after) : given;
    if (checked.overflowed()) {
      fail(ErrorCode::overflow, name, ": the padded extent overflows 64 bits");
    }
    if (extent < least) {
      fail(ErrorCode::invalid_argument, name, ": ", axis, " already has extent ", least,
           before > 0 ? " with the margin before it" : "", " in ", source,
           "; give the whole new extent, or use slice to shorten an axis");
    }
    extents[position] = extent;
  }
  return extents;
}

}  // namespace restride
