#include "cudnn/dispatch/staging.hpp"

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

TensorView make_dense(Session& session, const TensorView& operand, const Argument& argument, const Form& form) {
  const Layout layout = dense_layout(argument, form);
  if (!is_staged(argument, form)) {
    return operand.through({layout});
  }
  const TensorView staged = session.temporary(layout, operand.dtype());
  if (!form.spacing.empty()) {
    session.clear(staged);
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

}  // namespace

Staging::Staging(Session& session, const TensorView& operand, const Argument& argument, const Form& form)
    : operand_(operand), form_(form), dense_(make_dense(session, operand, argument, form)) {
  if (is_gathered(argument, form)) {
    patches_ = session.temporary(handed_layout(argument, form), operand.dtype());
    if (argument.access != Access::write) {
      session.queue(cuda::Patches{dense_, *patches_, form.patches->windows, form.patches->channels_last});
    }
  } else if (form.patches) {
    patches_ = dense_.through({handed_layout(argument, form)});
  }
}

void Staging::take_back(Session& session) const {
  if (handed().data() != dense_.data()) {
    session.queue(cuda::Patches{dense_, *patches_, form_.patches->windows, form_.patches->channels_last, true});
  }
  if (dense_.data() != operand_.data()) {
    const Pair pair(operand_, dense_, form_);
    pair.filled().copy_to(pair.operand, session.context());
  }
}

}  // namespace restride::cudnn
