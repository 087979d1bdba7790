#include "cudnn/ops/transform/rearrangement.hpp"

#include <algorithm>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/roles.hpp"
#include "cudnn/describe/window.hpp"
#include "layout/checked.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

void check_margin(const Margin& margin, int position, const TransformOptions& options) {
  const auto [least, most] = std::minmax(margin.before, margin.after);
  if (least < -max_elements || most > max_elements) {
    fail(ErrorCode::overflow, "the padding of ", margin.axis, " is past cuDNN's limit of ", max_elements);
  }
  if (!options.fold.empty() && (position == 1 || least < 0)) {
    fail(ErrorCode::invalid_argument, "a fold neither crops nor pads the channels; do that in a call of its own");
  }
  if (!options.unfold.empty() && (position < 2 || most > 0)) {
    fail(ErrorCode::invalid_argument,
         "an unfold only crops spatial axes, by the negated padding of its fold; pad in a call of its own");
  }
}

/// Copies `from` to `to`, whose index along each axis is greater by `before`, and zeroes the rest of `to`.
void shift(Session& session, TensorView from, TensorView to, const PerAxis& before) {
  const TensorView whole = to;
  for (int i = 0; i < from.layout().rank(); ++i) {
    const char axis = from.layout().axes()[i];
    const std::int64_t start = std::max<std::int64_t>(before[i], 0);
    const std::int64_t stop =
        std::max(start, std::min(to.layout().extents()[i], from.layout().extents()[i] + before[i]));
    from = from.slice(axis, {start - before[i], stop - before[i]});
    to = to.slice(axis, {start, stop});
  }
  if (to.bytes() != whole.bytes()) {
    session.clear(whole);
  }
  from.copy_to(to, session.context());
}

/// Splits the places within blocks off both tensors, under the same letters, so that a plain copy folds or unfolds.
void split_places(TensorView& spread, TensorView& folded, const PerAxis& factors) {
  const Axes axes = spread.layout().axes();
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const char place = unused_letter(spread.layout().axes());
    const char axis = axes[static_cast<int>(i) + 2];
    spread = spread.split(axis, concat(axis, place), {-1, factors[i]});
    folded = folded.split(axes[1], concat(place, axes[1]), {factors[i], -1});
  }
}

}  // namespace

Rearrangement::Rearrangement(const Layout& x, const TransformOptions& options)
    : unfolds(!options.unfold.empty()),
      before(x.rank(), 0),
      after(x.rank(), 0),
      extents(x.extents().begin(), x.extents().end()) {
  if (unfolds && !options.fold.empty()) {
    fail(ErrorCode::invalid_argument, "give a fold or an unfold, not both");
  }
  const PerAxis& given = unfolds ? options.unfold : options.fold;
  factors = for_each_axis(unfolds ? "unfold" : "fold", given.empty() ? PerAxis{1} : given, sliding_axes(x.axes()), 1);
  for (const Margin& margin : options.pad) {
    const int position = x.axes().position(margin.axis);
    check_margin(margin, position, options);
    before[position] += margin.before;
    after[position] += margin.after;
  }
  Checked checked;
  std::int64_t block = 1;
  for (int i = 0; i < x.rank(); ++i) {
    const std::int64_t factor = i < 2 ? 1 : factors[i - 2];
    block = checked.multiply(block, factor);
    const std::int64_t padded = checked.add(checked.multiply(extents[i], unfolds ? factor : 1), before[i] + after[i]);
    if (padded < 0) {
      fail(ErrorCode::out_of_range, "the padding crops more than the whole of ", x.axes()[i]);
    }
    // Some versions of cuDNN leave the rest of a partial block unwritten.
    const std::int64_t filling = unfolds ? 0 : (factor - (padded % factor)) % factor;
    after[i] += filling;
    extents[i] = unfolds ? padded : (padded + filling) / factor;
  }
  if (unfolds && !checked.overflowed() && extents[1] % block != 0) {
    fail(ErrorCode::mismatch, "the unfold ", factors, " needs a multiple of ", block, " channels, not ", extents[1]);
  }
  extents[1] = unfolds ? extents[1] / std::max<std::int64_t>(block, 1) : checked.multiply(extents[1], block);
  if (checked.overflowed()) {
    fail(ErrorCode::overflow, "the result's extents overflow 64 bits");
  }
}

void Rearrangement::copy(Session& session, const TensorView& x, const TensorView& y) const {
  if (std::ranges::all_of(factors, [](std::int64_t factor) { return factor == 1; })) {
    shift(session, x, y, before);
    return;
  }
  TensorView folded = unfolds ? x : y;
  const TensorView& other = unfolds ? y : x;
  PerAxis whole_blocks(folded.layout().extents().begin(), folded.layout().extents().end());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    whole_blocks[1] /= factors[i];
    whole_blocks[i + 2] *= factors[i];
  }
  const bool pads = !std::ranges::equal(whole_blocks, other.layout().extents());
  const Format format(other.layout().axes(), other.layout().memory_order());
  const TensorView spread = pads ? session.temporary(Layout(format, whole_blocks), x.dtype()) : other;
  TensorView blocks = spread;
  split_places(blocks, folded, factors);
  if (pads && !unfolds) {
    shift(session, x, spread, before);
  }
  (unfolds ? folded : blocks).copy_to(unfolds ? blocks : folded, session.context());
  if (pads && unfolds) {
    shift(session, spread, y, before);
  }
}

}  // namespace restride::cudnn
