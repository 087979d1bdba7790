#include "cudnn/dispatch/staging.hpp"

#include "cuda/backend.hpp"
#include "cudnn/describe/roles.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

/// An operand and its staging memory, viewed so that the groups of each padded axis are an axis of their own.
struct Pair {
  Pair(const TensorView& given, const TensorView& staged, const Form& form) : operand(given), padded(staged) {
    for (const char axis : form.flips) {
      padded = padded.flip(axis);
    }
    for (const Spacing& spacing : form.spacing) {
      padded = padded.slice(spacing.axis, {.step = spacing.step});
    }
    for (const Padding& padding : form.padding) {
      if (padding.groups == 1 || given.layout().size() == staged.layout().size()) {
        continue;
      }
      const Axes parts = concat(unused_letter(operand.layout().axes()), padding.axis);
      operand = operand.split(padding.axis, parts, {padding.groups, -1});
      padded = padded.split(padding.axis, parts, {padding.groups, -1});
    }
  }

  /// The part of `padded` that holds the operand's elements.
  [[nodiscard]] TensorView filled() const {
    TensorView part = padded;
    for (const char axis : operand.layout().axes().letters()) {
      if (const std::int64_t extent = operand.layout().extent(axis); extent != part.layout().extent(axis)) {
        part = part.slice(axis, {0, extent});
      }
    }
    return part;
  }

  TensorView operand;
  TensorView padded;
};

}  // namespace

TensorView hand_over(Session& session, const TensorView& operand, const Argument& argument, const Form& form) {
  const Layout layout = handed_layout(argument, form);
  if (!is_staged(argument, form)) {
    return operand.through({layout});
  }
  const TensorView staged = session.temporary(layout, operand.dtype());
  if (!form.spacing.empty()) {
    cuda::clear(staged.mutable_data(), layout.size() * staged.dtype().size(), session.device(),
                session.context().stream);
  }
  if (argument.access != Access::write) {
    const Pair pair(operand, staged, form);
    Transform transform;
    for (const Padding& padding : form.padding) {
      transform.pad.push_back({padding.axis, pair.padded.layout().extent(padding.axis)});
    }
    pair.operand.copy_to(pair.padded, session.context(), transform);
  }
  return staged;
}

void take_back(Session& session, const TensorView& handed, const TensorView& operand, const Form& form) {
  if (handed.data() != operand.data()) {
    const Pair pair(operand, handed, form);
    pair.filled().copy_to(pair.operand, session.context());
  }
}

}  // namespace restride::cudnn
