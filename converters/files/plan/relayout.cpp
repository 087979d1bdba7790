#include "files/plan/relayout.hpp"

#include <algorithm>
#include <numeric>

#include "files/model/layout_record.hpp"
#include "files/plan/recast.hpp"
#include "restride/error.hpp"

namespace restride::files {
namespace {

Format stored_format(const Axes& axes, const ArrayInfo& array) {
  return {axes, Order(array.column_major ? axes.reversed() : axes)};
}

std::vector<int> positions(const Axes& letters, const Axes& within) {
  std::vector<int> result;
  for (const char letter : letters.letters()) {
    result.push_back(within.find(letter));
  }
  return result;
}

/// Settles whether a raw copy will do.
Relayout completed(Relayout relayout) {
  ArrayPlan& plan = relayout.plan;
  if (plan.input.bytes() == 0) {
    relayout.move = Move();
  }
  plan.converted = relayout.move.rearranges() || plan.input.shape != plan.output.shape ||
                   plan.input.column_major != plan.output.column_major || !plan.permutation ||
                   !std::ranges::is_sorted(*plan.permutation) || std::ranges::count(*plan.permutation, -1) > 0;
  return relayout;
}

}  // namespace

LayoutRequest::LayoutRequest(const std::optional<std::string>& from, const std::optional<std::string>& to,
                             std::string_view from_option)
    : to_(to), from_option_(from_option) {
  std::string_view named = from_option;
  try {
    if (from) {
      std::string_view text = *from;
      from_extent_ = take_extent(text);
      from_ = Format(text);
      states_order_ = text.find_first_of(":@") != std::string::npos;
    }
    named = "target";
    // Without `from`, any axes with channels do to check the spelling.
    static_cast<void>(target(from_ ? from_->axes() : Axes("NCHW")));
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_argument, option(named) + ": " + error.what());
  }
}

std::size_t LayoutRequest::from_rank() const {
  return from_ ? from_->axes().letters().size() + (from_->order().block() ? 1 : 0) : 0;
}

Layout LayoutRequest::source(const ArrayInfo& array) const {
  if (!from_) {
    if (const auto layout = recorded_layout(array)) {
      return *layout;
    }
    if (const auto axes = array.layout.empty() ? named_axes(array) : std::nullopt) {
      return stored_layout(array, row_major(*axes), {});
    }
    if (!array.layout.empty()) {
      throw Error(ErrorCode::mismatch, "the file records " + array.layout +
                                           ", which has merged or flipped axes; use a rule that starts from it");
    }
    throw Error(
        ErrorCode::invalid_argument,
        option("target") + " needs " + option("source") +
            ", because the file records no axes and they are never guessed; name those of the input's shape, as in " +
            option("source", "NHWC") + " (" + inspect_call() + " shows the shape)");
  }
  const std::string letters = from_->axes().to_string();
  const Block block = from_->order().block();
  const std::optional<Layout> recorded = recorded_layout(array);
  if (!block && letters.size() != array.shape.size() && (!recorded || !recorded->block())) {
    throw Error(ErrorCode::mismatch, option(from_option_, letters) + " names " + std::to_string(letters.size()) +
                                         " axes, and the shape " + shape_text(array.shape) + " has " +
                                         std::to_string(array.shape.size()) + "; give one letter for each");
  }
  const bool agrees = recorded && recorded->axes() == from_->axes() && recorded->block() == block &&
                      (!block || !from_extent_ || from_extent_->extent == recorded->extent(block.axis));
  if (!array.layout.empty() && !agrees) {
    throw Error(
        ErrorCode::mismatch,
        option(from_option_, block ? from_->to_string() : letters) + " contradicts the file, which records " +
            array.layout + ", so it may be converted already; " +
            (recorded ? "leave out " + option(from_option_) + " to start from " : "use a rule that starts from ") +
            array.layout);
  }
  const Layout layout = recorded && !from_extent_ ? *recorded : stored_layout(array, *from_, from_extent_);
  if (states_order_ && !stored_layout(array, *from_, {}).is_dense(from_->order())) {
    const Axes order = from_->order().without_block().slowest_first();
    throw Error(ErrorCode::mismatch,
                option(from_option_) + " gives the memory order " + order.to_string() +
                    ", which contradicts the header: it stores " + shape_text(array.shape) +
                    (array.column_major ? " column-major" : " row-major") +
                    "; name only the axes of that shape: " + option(from_option_, letters) + ", or " +
                    option(from_option_, (array.column_major ? order.reversed() : order).to_string()) +
                    " if the memory order is right");
  }
  return layout;
}

Format LayoutRequest::target(const Axes& source) const { return to_ ? Format::parse(*to_, source) : row_major(source); }

Relayout plan_relayout(const ArrayInfo& array, const LayoutRequest& request, bool holds_column_major) {
  const Layout source = request.source(array);
  const Format stored = stored_format(source.axes(), array);
  Format target = request.target(source.axes());
  if (!target.is_column_major() || !holds_column_major) {
    target = row_major(target.order().slowest_first());
  }
  const Layout conformed = source.conform(target.axes());
  ArrayInfo output = array;
  output.shape.assign(conformed.extents().begin(), conformed.extents().end());
  output.column_major = !target.is_row_major();
  output.layout = target.axes().to_string();
  const auto permutation = positions(target.order().slowest_first(), stored.order().slowest_first());
  return completed({.plan = ArrayPlan{.input = array, .output = std::move(output), .permutation = permutation},
                    .move = Move(array.stored_shape(), permutation),
                    .input_axes = stored.to_string(),
                    .output_axes = target.to_string()});
}

Relayout plan_rule(const ArrayInfo& array, const Rule& rule) {
  const std::string from = rule.from.to_string();
  if (const auto recorded = recorded_layout(array); recorded && recorded->block()) {
    throw Error(ErrorCode::mismatch, rule.subject + " cannot take the blocks of " + array.layout +
                                         "; convert to a plain format first, with " + option("target"));
  }
  if (!array.layout.empty() && array.layout != from) {
    throw Error(ErrorCode::mismatch, rule.subject + " contradicts the file, which records " + array.layout +
                                         ", so it may be converted already; start the rule from " + array.layout);
  }
  const auto sizes = rule.extents_in(array.shape, rule.subject);
  ArrayInfo output = array;
  output.column_major = false;
  output.layout = rule.to.to_string();
  output.shape.clear();
  for (const std::string& group : rule.to.groups()) {
    output.shape.push_back(1);
    for (const char letter : group) {
      output.shape.back() *= sizes.contains(letter) ? sizes.at(letter) : 1;
    }
  }

  std::string stored;
  for (const std::string& group : rule.from.groups()) {
    stored.insert(array.column_major ? 0 : stored.size(), group);
  }
  Extents shape;
  std::vector<bool> flipped;
  for (const char letter : stored) {
    shape.push_back(sizes.at(letter));
    flipped.push_back(rule.from.flips(letter) != rule.to.flips(letter));
  }
  const auto permutation = positions(rule.to.letters(), stored);
  Relayout result{.plan = ArrayPlan{.input = array, .output = std::move(output)},
                  .move = Move(shape, permutation, flipped),
                  .input_axes = from,
                  .output_axes = rule.to.to_string()};
  if (rule.from.is_plain() && rule.to.is_plain()) {
    result.plan.permutation = permutation;
  }
  return completed(std::move(result));
}

Relayout plan_copy(const ArrayInfo& array, bool keep_order) {
  std::vector<int> permutation(array.shape.size());
  std::iota(permutation.begin(), permutation.end(), 0);
  ArrayInfo output = array;
  if (array.column_major && !keep_order) {
    std::ranges::reverse(permutation);
    output.column_major = false;
  }
  return completed({.plan = ArrayPlan{.input = array, .output = std::move(output), .permutation = permutation},
                    .move = Move(array.stored_shape(), permutation),
                    .input_axes = array.layout,
                    .output_axes = array.layout});
}

void make_column_major(Relayout& relayout) {
  ArrayPlan& plan = relayout.plan;
  if (plan.output.column_major || plan.output.shape.size() < 2) {
    return;
  }
  if (plan.recast) {
    Recast recast = *plan.recast;
    if (recast.moved_shape != plan.output.shape) {
      throw Error(ErrorCode::unsupported,
                  "its spare lanes cannot be cut off on the way to a column-major format; convert it to .npy first");
    }
    std::ranges::reverse(recast.moved_shape);
    plan.recast = std::make_shared<const Recast>(std::move(recast));
  }
  const Move& move = relayout.move;
  std::vector<int> order;
  std::vector<bool> flipped;
  for (const std::int64_t extent : plan.output.bytes() == 0 ? Extents() : plan.output.shape) {
    // The parts of a merged axis keep their order.
    for (std::int64_t covered = 1, part = 0; covered < extent; ++part) {
      const std::size_t axis = move.order()[order.size()];
      covered *= move.source_shape()[axis];
      flipped.push_back(move.flips(order.size()));
      order.insert(order.begin() + part, static_cast<int>(axis));
    }
  }
  relayout.move = Move(move.source_shape(), order, flipped);
  plan.output.column_major = plan.converted = true;
  if (plan.permutation) {
    std::ranges::reverse(*plan.permutation);
  }
}

void unfold(Relayout& relayout) {
  ArrayPlan& plan = relayout.plan;
  if (!plan.input.subarray) {
    return;
  }
  Extents shape = relayout.move.source_shape();
  std::vector<int> order(relayout.move.order().begin(), relayout.move.order().end());
  std::vector<bool> flipped;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    flipped.push_back(relayout.move.flips(axis));
  }
  for (const std::int64_t extent : plan.input.subarray->shape) {
    order.insert(plan.output.column_major ? order.begin() : order.end(), static_cast<int>(shape.size()));
    shape.push_back(extent);
    flipped.push_back(false);
  }
  relayout.move = Move(shape, order, flipped);
  plan.converted = plan.converted || relayout.move.rearranges();
  plan.permutation.reset();
  plan.origins.reset();
  unfold_array(plan.input);
  unfold_array(plan.output);
}

}  // namespace restride::files
