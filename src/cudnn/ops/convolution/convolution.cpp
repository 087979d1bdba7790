#include "restride/cudnn/convolution.hpp"

#include <algorithm>

#include "cudnn/ops/convolution/routes.hpp"

namespace restride::cudnn {
namespace {

std::vector<std::int64_t> extents_of(const Layout& layout) {
  return {layout.extents().begin(), layout.extents().end()};
}

Tensor flipped(Tensor filter, const Axes& axes) {
  for (const char axis : axes.letters().substr(2)) {
    filter = filter.flip(axis);
  }
  return filter;
}

DType sum_type_for(DType dtype, const ConvolutionOptions& options) {
  const DType usual = dtype == int8 ? int32 : scalar_type(dtype);
  const DType chosen = options.accumulate.value_or(usual);
  if (chosen != usual && (chosen != float16 || dtype != float16)) {
    fail(ErrorCode::unsupported, "cuDNN accumulates ", dtype, " in ", usual, dtype == float16 ? " or float16" : "",
         ", not in ", chosen);
  }
  return chosen;
}

/// Declares a convolution's operands, in the order that `Convolution` gives them.
class Declaration {
 public:
  /// Declares the first factor: x, or for the data gradient dy.
  Declaration(Call& call, Direction direction, const Tensor& data, const Tensor& filter,
              const ConvolutionOptions& options)
      : call_(call),
        data_(call.input(direction == Direction::data_gradient ? "dy" : "x", data,
                         image_axes(data.layout().axes(), call.roles()))),
        convolution_{direction, options, {}, false, data.dtype(), data.dtype()} {
    if (direction == Direction::forward) {
      call.require_type("x", {float16, bfloat16, float32, float64, int8});
    } else {
      call.require_type(call.arguments()[0].name, {float16, bfloat16, float32, float64});
    }
    convolution_.sum_type = sum_type_for(data.dtype(), options);
    SlidingWindow& window = convolution_.window;
    const Axes space = window.space = sliding_axes(data_.axes());
    filter_ = filter.layout().view(filter_axes(filter.layout().axes(), call.roles(), data_.axes()));
    window.size.assign(filter_.extents().begin() + 2, filter_.extents().end());
    if (std::ranges::min(window.size) == 0) {
      fail(ErrorCode::invalid_argument, "the window of the filter ", filter_, " is empty");
    }
    window.stride = for_each_axis("stride", options.stride, space, 1);
    window.before = for_each_axis("padding", options.padding, space, 0);
    window.after =
        options.padding_after.empty() ? window.before : for_each_axis("padding", options.padding_after, space, 0);
    window.dilation = for_each_axis("dilation", options.dilation, space, 1);
    if (options.workspace_limit < 0) {
      fail(ErrorCode::invalid_argument, "the workspace limit is ", options.workspace_limit, " bytes");
    }
    if (options.groups < 1 || outputs() % options.groups != 0) {
      fail(ErrorCode::invalid_argument, "the filter's ", outputs(), " output channels do not make ", options.groups,
           " equal groups");
    }
  }

  /// Few engines reverse a filter, so a flip is left to cuDNN only when it may not be staged.
  void add_filter(const Tensor& filter) {
    const Axes& axes = filter_.axes();
    const bool ascends = filter_.min_offset() == 0;
    convolution_.reverses = convolution_.options.flip && ascends && call_.options().copy == CopyPolicy::never;
    call_.parameter("filter", convolution_.options.flip && !convolution_.reverses ? flipped(filter, axes) : filter,
                    axes);
    call_.require_type("filter", {convolution_.operand_type});
  }

  [[nodiscard]] const Layout& data() const noexcept { return data_; }
  [[nodiscard]] const Layout& filter() const noexcept { return filter_; }
  [[nodiscard]] Convolution& convolution() noexcept { return convolution_; }
  [[nodiscard]] std::int64_t outputs() const noexcept { return filter_.extents()[0]; }
  [[nodiscard]] std::int64_t inputs() const noexcept { return filter_.extents()[1] * convolution_.options.groups; }

  /// The dense layout of y, for this x, which also settles "same" padding.
  [[nodiscard]] Layout y_for(const Layout& x) {
    if (convolution_.options.same_padding) {
      convolution_.window.pad_to_same(x.extents().subspan(2));
    }
    if (x.extents()[1] != inputs()) {
      fail(ErrorCode::mismatch, "x has ", x.extents()[1], " channels, but the filter ", filter_, " takes ",
           filter_.extents()[1], " in each of ", convolution_.options.groups, " groups; check its axes, and `groups`");
    }
    return {Format(x.axes(), Order(x.axes())),
            image_extents(x.extents()[0], outputs(), convolution_.window.positions(x))};
  }

  /// Declares the result, whose format follows `like`, and what is added to it.
  Body finish(std::string_view name, const Layout& result, const Layout& like, const Layout& y) {
    const ConvolutionOptions& options = convolution_.options;
    const bool batched = convolution_.direction != Direction::filter_gradient;
    const DType dtype = result_type();
    call_.result({name, result.axes(), extents_of(result), dtype, like, false, {"addend"}, batched});
    if (convolution_.has_addend()) {
      call_.input("addend", *options.addend, result.axes());
      call_.require_type("addend", {dtype});
      call_.require_extents("addend", result.extents());
    }
    if (options.bias) {
      add_bias(*options.bias, result, dtype == int8 ? float32 : dtype);
    }
    if (batched) {
      call_.allow_split();
    }
    call_.key().add(convolution_.key());
    add_routes(call_, convolution_, convolution_.direction == Direction::data_gradient ? result : data_, filter_, y);
    return
        [convolution = convolution_](Session& session, Handed operands) { convolve(convolution, session, operands); };
  }

 private:
  [[nodiscard]] DType result_type() const {
    const DType operands = convolution_.operand_type;
    const DType dtype = convolution_.options.dtype.value_or(operands);
    if (dtype != operands && (operands != int8 || (dtype != int32 && dtype != float32))) {
      fail(ErrorCode::unsupported, operands, " operands give ",
           operands == int8 ? "int8, int32 or float32" : "their own type", ", not ", dtype,
           "; cast the result with `to`");
    }
    if (dtype == int32 && (convolution_.options.alpha != 1 || !convolution_.only_scales())) {
      fail(ErrorCode::invalid_argument,
           "an int32 result holds the exact sums, so it takes no alpha, addend, bias or activation; ask for float32");
    }
    return dtype;
  }

  void add_bias(const Tensor& bias, const Layout& result, DType dtype) {
    if (convolution_.direction == Direction::filter_gradient) {
      fail(ErrorCode::invalid_argument, "a filter's gradient takes no bias");
    }
    const Axes& axes = result.axes();
    call_.parameter("bias", bias.layout().rank() == 1 ? bias.rename(axes.letters().substr(1, 1)) : bias, axes);
    call_.require_type("bias", {dtype});
    call_.require_extents("bias", image_extents(1, result.extents()[1], PerAxis(axes.rank() - 2, 1)));
  }

  Call& call_;
  Layout data_;
  Layout filter_;
  Convolution convolution_;
};

PerAxis usual_extents(const SlidingWindow& window, const Layout& dy, bool same_padding) {
  PerAxis extents;
  for (int i = 0; i < window.space.rank(); ++i) {
    const std::int64_t spanned = dy.extents()[2 + i] * window.stride[i];
    extents.push_back(same_padding ? spanned
                                   : spanned - window.stride[i] + window.reach(i) - window.before[i] - window.after[i]);
  }
  return extents;
}

}  // namespace

Tensor convolution(const Operand& x, const Operand& filter, const ConvolutionOptions& options,
                   const CallOptions& call) {
  return run("convolution", call, [&](Call& declared) {
    Declaration declaration(declared, Direction::forward, x, filter, options);
    declaration.add_filter(filter);
    const Layout y = declaration.y_for(declaration.data());
    return declaration.finish("y", y, x.layout(), y);
  })[0];
}

Tensor convolution_data_gradient(const Operand& dy, const Operand& filter, const PerAxis& extents,
                                 const ConvolutionOptions& options, const CallOptions& call) {
  return run("convolution_data_gradient", call, [&](Call& declared) {
    Declaration declaration(declared, Direction::data_gradient, dy, filter, options);
    declaration.add_filter(filter);
    const Layout& given = declaration.data();
    const SlidingWindow& window = declaration.convolution().window;
    const PerAxis space = for_each_axis(
        "extent of x", extents.empty() ? usual_extents(window, given, options.same_padding) : extents, window.space, 0);
    const Layout dx(Format(given.axes(), Order(given.axes())),
                    image_extents(given.extents()[0], declaration.inputs(), space));
    declared.require_extents("dy", declaration.y_for(dx).extents());
    return declaration.finish("dx", dx, dy.layout(), given);
  })[0];
}

Tensor convolution_filter_gradient(const Operand& x, const Operand& dy, const Operand& filter,
                                   const ConvolutionOptions& options, const CallOptions& call) {
  return run("convolution_filter_gradient", call, [&](Call& declared) {
    Declaration declaration(declared, Direction::filter_gradient, x, filter, options);
    declaration.convolution().reverses = options.flip && call.copy == CopyPolicy::never;
    const Layout y = declaration.y_for(declaration.data());
    declared.input("dy", dy, y.axes());
    declared.require_type("dy", {x.dtype()});
    declared.require_extents("dy", y.extents());
    return declaration.finish("dw", declaration.filter(), filter.layout(), y);
  })[0];
}

Tensor prepare_filter(const Operand& x, const Operand& filter, const ConvolutionOptions& options,
                      const CallOptions& call) {
  if (call.dry_run) {
    fail(ErrorCode::invalid_argument, "prepare_filter runs no cuDNN operation; explain the convolution instead");
  }
  // A broadcast filter is staged on every route, so the filter's present order does not sway the choice.
  const Layout& layout = filter.layout();
  const Tensor unplaced =
      filter.through({Layout(layout.axes(), layout.extents(), std::vector<std::int64_t>(layout.rank(), 0))});
  const Explanation plan =
      explain([&](const CallOptions& dry) { return convolution(x, unplaced, options, dry); }, call);
  const Axes& axes = plan.operands[1].handed.axes();
  const Format format(layout.axes(),
                      plan.route.starts_with("channels-last") ? channels_last(axes) : channels_first(axes));
  const Tensor source = options.flip ? flipped(filter, axes) : Tensor(filter);
  const bool must_copy = call.copy != CopyPolicy::never && !is_aligned(source.data());
  const Tensor prepared =
      source.to(format, {.copy = must_copy ? CopyPolicy::always : call.copy, .context = call.context});
  return options.flip ? flipped(prepared, axes) : prepared;
}

}  // namespace restride::cudnn
