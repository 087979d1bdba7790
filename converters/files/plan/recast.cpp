#include "files/plan/recast.hpp"

#include <algorithm>

#include "restride/error.hpp"
#include "restride/explain.hpp"

namespace restride::files {
namespace {

/// Stands for the lanes of a block among the letters of a stored shape.
constexpr char lanes_sign = '#';

std::int64_t rounded_up(std::int64_t count, std::int64_t step) { return count / step + (count % step == 0 ? 0 : 1); }

bool is_per_channel(const Transform& transform) { return transform.mean.size() > 1 || transform.std.size() > 1; }

std::string stored_letters(const Axes& axes, Block block, bool column_major) {
  std::string letters = axes.to_string().append(block ? 1 : 0, lanes_sign);
  return column_major ? std::string(letters.rbegin(), letters.rend()) : letters;
}

/// Checks `transform` on `elements`, which are those of `array`, and returns the new extents.
Extents checked_extents(const ArrayInfo& array, const Layout& elements, const Transform& transform) {
  const std::optional<DType> type = number_type(array.element);
  if (!array.immovable.empty() || array.subarray) {
    throw Error(ErrorCode::unsupported, "it cannot be cast, padded or blocked, as it " +
                                            (array.subarray ? "has arrays as its elements" : array.immovable));
  }
  const bool stays =
      !transform.normalizes() && (!transform.dtype || transform.dtype->to_string() == array.element.name);
  if (!type && !stays) {
    throw Error(ErrorCode::unsupported,
                "its elements are " + printable(array.element.name) +
                    ", and only bool, integers, float16, bfloat16, float32 and float64 can be cast or normalised");
  }
  if (type && !is_floating(*type) && transform.normalizes() && !transform.dtype) {
    throw Error(ErrorCode::invalid_argument, option("scale") + ", " + option("mean") + " and " + option("std") +
                                                 " on " + type->to_string() + " elements need a " + option("dtype") +
                                                 " for the result, such as float32");
  }
  const Layout result = explain(elements, type.value_or(DType::opaque(1)), row_major(elements.axes()),
                                type ? transform : Transform{.pad = transform.pad})
                            .result;
  return {result.extents().begin(), result.extents().end()};
}

/// Adds the values to `recast`, whose shapes are set, and gives it to the plan unless it does nothing.
Relayout completed(Relayout relayout, Recast recast, Transform transform, std::size_t channel_axis) {
  ArrayPlan& plan = relayout.plan;
  recast.element = plan.input.element;
  if (const auto type = number_type(recast.element);
      type && (transform.normalizes() || transform.dtype.value_or(*type) != *type)) {
    transform.dtype = transform.dtype.value_or(*type);
    transform.pad.clear();
    recast.element = plan.output.element = element_of(*transform.dtype);
    recast.channels = is_per_channel(transform) ? std::optional(channel_axis) : std::nullopt;
    recast.values = std::move(transform);
  }
  static_cast<void>(checked_bytes(recast.element.size, recast.shape));
  if (plan.output.bytes() == 0) {
    relayout.move = Move();
  }
  const auto& padding = recast.padding;
  const bool has_padding = padding && (!padding->lanes || padding->extent % recast.shape[*padding->lanes] != 0);
  if (recast.values || has_padding || recast.shape != plan.input.stored_shape() ||
      recast.moved_shape != plan.output.stored_shape()) {
    plan.recast = std::make_shared<const Recast>(std::move(recast));
    plan.converted = true;
  }
  return relayout;
}

/// One side of a move between two arrays that may be blocked. Each letter is cut into three parts, which both sides
/// share: whole blocks of the larger size, blocks of the smaller size within those, and the smaller blocks' lanes.
struct Side {
  std::string letters;  ///< As it is stored.
  Block block;

  [[nodiscard]] std::int64_t block_size(char letter) const { return block.axis == letter ? block.size : 1; }

  /// Appends the parts of each stored axis to `parts`, as indices into `extents`, and returns the stored shape.
  Extents arrange(const std::string& all, const Extents& extents, std::vector<std::size_t>& parts) const {
    Extents shape;
    for (const char sign : letters) {
      const char letter = sign == lanes_sign ? block.axis : sign;
      const std::size_t first = 3 * all.find(letter);
      const std::size_t lanes = first + (block_size(letter) == extents[first + 2] ? 2 : 1);
      const std::size_t begin = sign == lanes_sign ? lanes : first;
      const std::size_t end = sign == lanes_sign ? first + 3 : lanes;
      shape.push_back(checked_bytes(1, std::span(extents).subspan(begin, end - begin)));
      for (std::size_t part = begin; part < end; ++part) {
        parts.push_back(part);
      }
    }
    return shape;
  }
};

/// Sets the shapes of `recast`. `result` has the output's extents.
Move plan_parts(const Extents& stored, Side from, Side to, const Layout& result, Recast& recast) {
  std::string all;
  Extents extents;
  for (const char letter : from.letters + to.letters) {
    if (letter == lanes_sign || all.find(letter) != std::string::npos) {
      continue;
    }
    const std::int64_t small = std::min(from.block_size(letter), to.block_size(letter));
    const std::int64_t large = std::max(from.block_size(letter), to.block_size(letter));
    if (large % small != 0) {
      throw Error(ErrorCode::unsupported, "blocks of " + std::to_string(small) + " do not fill blocks of " +
                                              std::to_string(large) + "; convert to a plain format in between");
    }
    const std::size_t axis = from.letters.find(letter);
    const std::int64_t have = axis == std::string::npos ? 1 : stored[axis] * from.block_size(letter);
    const bool kept = result.axes().contains(letter);
    const std::int64_t length = std::max(have, kept ? result.extent(letter) : 1);
    all += letter;
    extents.insert(extents.end(), {rounded_up(length, large), large / small, small});
    from.letters.append(axis == std::string::npos && std::max(length, large) > 1 ? 1 : 0, letter);
    to.letters.append(!kept && length > 1 ? 1 : 0, letter);
  }
  std::vector<std::size_t> source;
  std::vector<std::size_t> destination;
  recast.shape = from.arrange(all, extents, source);
  recast.moved_shape = to.arrange(all, extents, destination);
  Extents shape(source.size());
  std::ranges::transform(source, shape.begin(), [&](std::size_t part) { return extents[part]; });
  std::vector<int> permutation(destination.size());
  std::ranges::transform(destination, permutation.begin(), [&](std::size_t part) {
    const auto found = std::ranges::find(source, part);
    return found == source.end() ? -1 : static_cast<int>(found - source.begin());
  });
  return {shape, permutation};
}

}  // namespace

std::string letters_without_c(std::size_t rank) { return std::string("PQRSTUVWXYZABDEFGHIJKLMNO").substr(0, rank); }

Relayout plan_recast(const ArrayInfo& array, const LayoutRequest& request, bool holds_column_major,
                     const Transform& transform) {
  const Layout source = request.source(array);
  Format target = request.target(source.axes());
  const Block block = request.to() ? target.order().block() : source.block();
  if (!block && !source.block() && !request.from_extent() && does_nothing(transform)) {
    return plan_relayout(array, request, holds_column_major);
  }
  if (!target.is_column_major() || !holds_column_major) {
    const Axes order = target.order().without_block().slowest_first();
    target = {order, Order(order, block)};
  }
  const Layout elements = Layout(row_major(source.axes()), source.extents()).conform(target.axes());
  const Layout result(target, checked_extents(array, elements, transform));
  const Layout storage = result.storage();
  Relayout relayout{.plan = ArrayPlan{.input = array, .output = array}, .move = {}};
  ArrayInfo& output = relayout.plan.output;
  output.shape.assign(storage.extents().begin(), storage.extents().end());
  output.column_major = !block && !target.is_row_major();
  output.layout = record_of(result);
  relayout.input_axes = record_of(source) + (array.column_major ? ":F" : "");
  relayout.output_axes = output.layout + (output.column_major ? ":F" : "");

  const Side from{stored_letters(source.axes(), source.block(), array.column_major), source.block()};
  const Side to{stored_letters(target.axes(), block, output.column_major), block};
  Recast recast;
  relayout.move = plan_parts(array.stored_shape(), from, to, result, recast);
  if (source.block() || source.size() != product(array.shape)) {
    const char axis = request.from_extent() ? request.from_extent()->axis : source.block().axis;
    recast.padding = {.axis = from.letters.find(axis),
                      .lanes = source.block() ? std::optional(from.letters.find(lanes_sign)) : std::nullopt,
                      .extent = source.extent(axis)};
  }
  if (from.block == to.block && recast.moved_shape == output.stored_shape()) {
    std::vector<int>& permutation = relayout.plan.permutation.emplace();
    for (const char letter : to.letters) {
      const std::size_t axis = from.letters.find(letter);
      permutation.push_back(axis == std::string::npos ? -1 : static_cast<int>(axis));
    }
  }
  relayout.plan.converted = from.letters != to.letters || from.block != to.block || array.shape != output.shape ||
                            array.column_major != output.column_major;
  return completed(std::move(relayout), std::move(recast), transform, from.letters.find('C'));
}

Relayout plan_recast(const ArrayInfo& array, const Rule& rule, const Transform& transform) {
  if (does_nothing(transform)) {
    return plan_rule(array, rule);
  }
  // A merged axis goes by its first letter, which the transform must not use.
  std::string letters;
  for (const std::string& group : rule.from.groups()) {
    letters += group.front();
    for (const char letter : group.size() > 1 ? group : "") {
      if ((letter == 'C' && is_per_channel(transform)) ||
          std::ranges::any_of(transform.pad, [&](const Pad& pad) { return detail::capital(pad.axis) == letter; })) {
        throw Error(ErrorCode::unsupported, std::string(1, letter) + " is merged in (" + group +
                                                "), so it cannot be padded or normalised by channel; split it first");
      }
    }
  }
  ArrayInfo padded = array;
  padded.shape = checked_extents(array, Layout(row_major(letters), array.shape), transform);
  Relayout relayout = plan_rule(padded, rule);
  relayout.plan.input = array;

  const auto flips = [&](char letter) { return rule.from.flips(letter) != rule.to.flips(letter); };
  const std::string stored = stored_letters(letters, {}, array.column_major);
  Recast recast{.shape = padded.stored_shape(), .moved_shape = relayout.plan.output.stored_shape()};
  for (std::size_t axis = 0; axis < stored.size(); ++axis) {
    // Zeros that come first are last after the flip.
    recast.origin.push_back(flips(stored[axis]) ? recast.shape[axis] - array.stored_shape()[axis] : 0);
  }
  Transform values = transform;
  if (flips('C') && !values.inverse) {
    std::ranges::reverse(values.mean);
    std::ranges::reverse(values.std);
  }
  return completed(std::move(relayout), std::move(recast), std::move(values), stored.find('C'));
}

Relayout plan_recast(const ArrayInfo& array, const Transform& transform) {
  if (is_per_channel(transform) || !transform.pad.empty()) {
    throw Error(ErrorCode::invalid_argument,
                std::string(transform.pad.empty() ? "a " + option("mean") + " or " + option("std") + " for each channel"
                                                  : option("pad")) +
                    " needs the names of the axes, which are never guessed; give them, as in " +
                    option("source", "NHWC"));
  }
  checked_extents(array, Layout(row_major(letters_without_c(array.shape.size())), array.shape), transform);
  Relayout relayout = plan_copy(array, false);
  Recast recast{.shape = array.stored_shape(), .moved_shape = relayout.plan.output.stored_shape()};
  return completed(std::move(relayout), std::move(recast), transform, 0);
}

}  // namespace restride::files
