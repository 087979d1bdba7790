#include "files/stream/assembled_reader.hpp"

#include <algorithm>
#include <numeric>

#include "files/plan/recast.hpp"
#include "files/plan/schedule.hpp"
#include "files/stream/split_shape.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files {
namespace {

using Member = Assembly::Member;
using Runs = std::vector<std::vector<Run>>;

/// Sums are made in float64, through buffers of a few times this.
constexpr std::int64_t most_summed_bytes = std::int64_t{32} << 10;

SplitShape source_of(const Member& member) {
  const ArrayPlan& plan = member.plan;
  return {plan.recast ? plan.recast->shape : plan.input.stored_shape(), member.move.source_shape()};
}

const Extents& moved_shape(const Member& member) {
  return member.plan.recast ? member.plan.recast->moved_shape : member.plan.output.shape;
}

/// What lies of `runs` within `box`, which counts by the field `side`. That field then counts from the box's corner.
Runs within(const Runs& runs, const Box& box, std::int64_t Run::* side) {
  Runs result(runs.size());
  for (std::size_t axis = 0; axis < runs.size(); ++axis) {
    for (Run run : runs[axis]) {
      const std::int64_t cut = std::max<std::int64_t>(box.start[axis] - run.*side, 0);
      run = {run.from + cut, run.to + cut, std::min(run.count, box.start[axis] + box.count[axis] - run.*side) - cut};
      run.*side -= box.start[axis];
      result[axis].insert(result[axis].end(), run.count > 0 ? 1 : 0, run);
    }
  }
  return result;
}

bool is_nothing(const Runs& runs) {
  return std::ranges::any_of(runs, [](const std::vector<Run>& axis) { return axis.empty(); });
}

void add(const TensorView& from, const TensorView& to, const Extents& count) {
  const Layout dense(from.layout().axes(), count, dense_strides(count));
  std::vector<double> first(static_cast<std::size_t>(product(count)));
  std::vector<double> second(first.size());
  to.copy_to(wrap(first.data(), dense), {.threads = 1}, {.dtype = dtype_of<double>()});
  from.copy_to(wrap(second.data(), dense), {.threads = 1}, {.dtype = dtype_of<double>()});
  std::ranges::transform(first, second, first.begin(), std::plus());
  wrap(first.data(), dense).copy_to(to, {.threads = 1}, {.dtype = to.dtype()});
}

/// Copies or adds the runs of one dense buffer to another.
void scatter(const Runs& runs, const std::byte* from, Extents from_strides, std::byte* to, const Extents& to_strides,
             DType type, bool adds) {
  from_strides.resize(runs.size());
  Extents choices;
  std::ranges::transform(runs, std::back_inserter(choices), [](const auto& axis) { return std::ssize(axis); });
  const Extents places = dense_strides(choices);
  const Axes axes = placeholder_axes(runs.size());
  Extents count(runs.size());
  for (std::int64_t number = 0; number < product(choices); ++number) {
    std::int64_t first_from = 0;
    std::int64_t first_to = 0;
    for (std::size_t axis = 0; axis < runs.size(); ++axis) {
      const Run& run = runs[axis][number / places[axis] % choices[axis]];
      first_from += run.from * from_strides[axis];
      first_to += run.to * to_strides[axis];
      count[axis] = run.count;
    }
    const TensorView source(from + first_from * type.size(), type, Layout(axes, count, from_strides));
    const TensorView destination(to + first_to * type.size(), type, Layout(axes, count, to_strides));
    adds ? add(source, destination, count) : source.copy_to(destination, {.threads = 1});
  }
}

}  // namespace

AssembledReader::AssembledReader(Reader& stored, std::span<const ArrayPlan> plans, std::int64_t memory, Context context)
    : stored_(&stored), capacity_(memory / 2), context_(std::move(context)) {
  for (const ArrayPlan& plan : plans) {
    if (plan.assembly) {
      std::vector<ArrayInfo>& arrays = (all_ ? *all_ : all_.emplace(stored.contents())).arrays;
      arrays.resize(std::max(arrays.size(), plan.source + 1));
      arrays[plan.source] = plan.input;
      assemblies_[plan.source] = plan.assembly.get();
    }
  }
}

Access AssembledReader::access(std::size_t array) const {
  const auto found = assemblies_.find(array);
  if (found == assemblies_.end()) {
    return stored_->access(array);
  }
  // What a member reads at a fair price, in the axes of the result.
  for (const Member& member : found->second->members) {
    Access own = stored_->access(member.plan.source);
    const Move& move = member.move;
    if (member.plan.output.bytes() == 0 || (own.kind == Access::Kind::random && !move.rearranges())) {
      continue;
    }
    if (own.kind == Access::Kind::sequential && !move.rearranges()) {
      return own;
    }
    const std::int64_t size = member.plan.output.element.size;
    const Access split = source_of(member).translate(own);
    const std::int64_t bytes = own.kind == Access::Kind::chunked  ? product(split.chunk) * size
                               : own.kind == Access::Kind::random ? 4096
                                                                  : capacity_;
    const Extents tile = natural_tile(move.source_shape(), split, size, bytes);
    Extents chunk = SplitShape(moved_shape(member), move.destination_shape()).merged(move.permute(tile));
    chunk.resize(member.runs.size());
    std::ranges::transform(chunk, contents().arrays[array].shape, chunk.begin(), std::ranges::min);
    return {Access::Kind::chunked, chunk, own.batch};
  }
  return {};
}

void AssembledReader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  const auto found = assemblies_.find(array);
  if (found == assemblies_.end()) {
    stored_->read(array, box, buffer);
    return;
  }
  const Assembly& assembly = *found->second;
  for (const Member& member : assembly.members) {
    read_member(member, box, buffer.data(), assembly.adds && &member != assembly.members.data());
  }
}

void AssembledReader::read_member(const Member& member, const Box& box, std::byte* buffer, bool adds) {
  const Runs wanted = within(member.runs, box, &Run::to);
  if (is_nothing(wanted)) {
    return;
  }
  const ArrayPlan& plan = member.plan;
  const Move& move = member.move;
  const ElementType& element = plan.recast ? plan.recast->element : plan.input.element;
  Box hull = Box::whole(Extents(moved_shape(member).size(), 1));
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    hull.start[axis] = std::ranges::min(wanted[axis], {}, &Run::from).from;
    const Run last = std::ranges::max(wanted[axis], {}, &Run::from);
    hull.count[axis] = last.from + last.count - hull.start[axis];
  }
  const SplitShape source = source_of(member);
  const SplitShape moved(moved_shape(member), move.destination_shape());
  const Box around = move.to_source(moved.around(hull));
  const std::int64_t capacity = adds ? std::min(capacity_, most_summed_bytes) : capacity_;
  const Grid tiles{around.count, natural_tile(around.count, {}, element.size, capacity)};
  for (std::int64_t number = 0; number < tiles.size(); ++number) {
    Box tile = tiles[number];
    std::ranges::transform(tile.start, around.start, tile.start.begin(), std::plus());
    const auto size = static_cast<std::size_t>(tile.elements() * element.size);
    std::span<std::byte> bytes;
    const auto fetch = [&] {
      bytes = inbound_.take(size);
      source.read(*stored_, plan.source, tile, bytes.data());
      if (move.rearranges()) {
        const DType type = DType::opaque(element.size);
        const Window window = move.source_window(tile.count);
        const TensorView from(bytes.data() + window.offset * element.size, type, window.layout);
        bytes = outbound_.take(size);
        from.copy_to(TensorView(bytes.data(), type, move.destination_layout(tile.count)), context_);
      }
      match_byte_order(element, little_endian(element), bytes);
    };
    std::int64_t done = 0;
    moved.for_each_stored(move.to_destination(tile), [&](const Box& part) {
      // Lanes of padding that the output lacks are the last axes.
      const bool is_padding = std::any_of(part.start.begin() + std::ssize(wanted), part.start.end(), std::identity());
      if (const Runs runs = within(wanted, part, &Run::from); !is_padding && !is_nothing(runs)) {
        if (bytes.empty()) {
          fetch();
        }
        scatter(runs, &bytes[done * element.size], dense_strides(part.count), buffer, dense_strides(box.count),
                adds ? DType(element.name) : DType::opaque(element.size), adds);
      }
      done += part.elements();
    });
  }
}

}  // namespace restride::files
