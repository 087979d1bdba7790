// Layer, RMS and group norm run on restride's own kernels. cuDNN's take only packed rows, and it has no group norm.
#include "restride/cudnn/norms.hpp"

#include <algorithm>
#include <cmath>

#include "cudnn/dispatch/stored_order.hpp"

namespace restride::cudnn {
namespace {

struct NormOperands {
  const Tensor& x;
  const Tensor* dy;  // Null unless it is the gradient.
  const std::optional<Operand>& scale;
  const std::optional<Operand>& bias;
  double epsilon;
  bool has_dbias = true;

  /// Declares x, dy, scale, bias, the result, dscale and dbias, or those that there are. The parameters lie along
  /// `along`. Returns the layout of x.
  Layout declare(Call& call, const Axes& along) const {
    const Layout input = floating_input(call, "x", x, stored_axes(x.layout(), call.roles()));
    require_axes(input.axes(), along);
    if (!std::isfinite(epsilon) || epsilon < 0) {
      fail(ErrorCode::invalid_argument, "epsilon is ", epsilon, "; it must be finite, and 0 or more");
    }
    if (dy != nullptr) {
      matching_input(call, "dy", *dy);
    }
    std::vector<std::int64_t> extents;
    for (const char axis : input.axes().letters()) {
      extents.push_back(along.contains(axis) ? input.extent(axis) : 1);
    }
    const auto parameter = [&](std::string_view name, const Tensor& given) {
      // A vector that is called C, or by a letter that x lacks, lies along the one axis that there is.
      const Axes& own = given.layout().axes();
      const bool is_plain = own.rank() == 1 && along.rank() == 1 && (own[0] == 'C' || !input.axes().contains(own[0]));
      const Tensor tensor = is_plain ? given.rename(along) : given;
      call.parameter(name, tensor, input.axes());
      if (tensor.dtype() != x.dtype()) {
        x.dtype().size() == 2 ? call.require_type(name, {x.dtype(), float32}) : call.require_type(name, {x.dtype()});
      }
      call.require_type(name, {parameter_type()});
      call.require_extents(name, extents);
      return tensor.layout();
    };
    const Layout like = scale ? parameter("scale", *scale) : Layout();
    if (bias) {
      parameter("bias", *bias);
    }
    if (dy == nullptr) {
      matching_result(call, "y", x.layout(), 0, {"x"});
      return input;
    }
    matching_result(call, "dx", x.layout(), 0);
    for (const std::string_view name : {"dscale", "dbias"}) {
      if (scale && (has_dbias || name == "dscale")) {
        call.result({name, input.axes(), extents, parameter_type(), like, false, {}, false});
      }
    }
    call.allow_empty();
    return input;
  }

  [[nodiscard]] DType parameter_type() const { return scale ? scale->dtype() : (bias ? bias->dtype() : x.dtype()); }

  /// Nothing if x is empty. The parameters' gradients are then zeros.
  [[nodiscard]] std::optional<cuda::NormData> data(Session& session, Handed operands) const {
    std::size_t next = 1;
    const auto read = [&](bool is_there) { return is_there ? operands[next++].data() : nullptr; };
    const auto written = [&] { return next < operands.size() ? operands[next++].mutable_data() : nullptr; };
    cuda::NormData data{x.dtype(), parameter_type(), epsilon, operands[0].data(), read(dy != nullptr)};
    data.scale = read(scale.has_value());
    data.bias = read(bias.has_value());
    data.y = written();
    if (operands[0].layout().size() == 0) {
      std::ranges::for_each(operands.subspan(next), [&](const TensorView& gradient) { session.clear(gradient); });
      return std::nullopt;
    }
    data.dscale = written();
    data.dbias = written();
    return data;
  }
};

constexpr std::string_view norm_kernels = "restride's norm kernels";

NormGradients gradients_of(const std::vector<Tensor>& results) {
  const auto at = [&](std::size_t i) { return i < results.size() ? std::optional(results[i]) : std::nullopt; };
  return {results[0], at(1), at(2)};
}

/// A dense layout as (outer, length, inner), if `axes` are neighbours in it.
std::optional<cuda::LayerNorm> as_layers(const Layout& layout, const Axes& axes) {
  std::int64_t length = 1;
  std::int64_t inner = layout.size();
  std::int64_t reach = 0;
  for (const char axis : axes.letters()) {
    if (const std::int64_t extent = layout.extent(axis); extent > 1) {
      length *= extent;
      inner = std::min(inner, layout.stride(axis));
      reach = std::max(reach, extent * layout.stride(axis));
    }
  }
  inner = length == 1 ? 1 : inner;
  if (layout.size() == 0 || (length > 1 && reach != length * inner)) {
    return std::nullopt;
  }
  return cuda::LayerNorm{{float32, float32, 0}, layout.size() / length / inner, length, inner, true};
}

std::vector<Tensor> run_layer_norm(std::string_view name, const NormOperands& given, const Axes& axes, bool centres,
                                   const CallOptions& options) {
  return run(name, options, [&](Call& call) -> Body {
    if (axes.rank() == 0) {
      fail(ErrorCode::invalid_argument, "name at least one axis to normalise over");
    }
    const Layout input = given.declare(call, axes);
    const auto layers_in = [&](const Order& order) {
      return as_layers(Layout(Format(input.axes(), order), input.extents()), axes);
    };
    std::vector<Order> orders;
    for (const Order& order : stored_orders(call)) {
      const std::optional<cuda::LayerNorm> layers = layers_in(order);
      if (layers) {
        orders.push_back(order);
      }
      if (!layers || layers->inner > 1) {
        orders.push_back(gathered(order, without(order.slowest_first(), without(input.axes(), axes))));
      }
    }
    // A block takes at least one row, or 32 bytes of columns. With few of them, most of a GPU stands idle.
    add_order_routes(call, orders, norm_kernels, [&](const Order& order) {
      const std::optional<cuda::LayerNorm> layers = layers_in(order);
      const std::int64_t size = given.x.dtype().size();
      const std::int64_t blocks =
          !layers ? 1 : layers->outer * (layers->inner == 1 ? 1 : 1 + layers->inner * size / 32);
      return pass_microseconds(input.size() * size) * std::max(1.0, 256.0 / static_cast<double>(blocks));
    });
    call.key().add(axes.letters());
    if (given.dy == nullptr) {
      allow_split_outside(call, axes);
    }
    return [&](Session& session, Handed operands) {
      if (const std::optional<cuda::NormData> data = given.data(session, operands)) {
        cuda::LayerNorm work = as_layers(operands[0].layout(), axes).value();
        work.data = *data;
        work.centres = centres;
        session.queue(work);
      }
    };
  });
}

/// A dense layout as (slabs, outer, lines, inner), if the batch and the channel are neighbours or one is outermost.
std::optional<cuda::ChannelNorm> as_lines(const Layout& layout, const Roles& roles) {
  struct Run {
    std::int64_t extent, stride;
  };
  const auto run_of = [&](char axis) {
    return layout.axes().contains(axis) && layout.extent(axis) > 1 ? Run{layout.extent(axis), layout.stride(axis)}
                                                                   : Run{1, layout.size()};
  };
  const Run samples = run_of(roles.batch);
  const Run channels = run_of(roles.channel);
  const bool samples_inside = samples.stride < channels.stride;
  const Run slow = samples_inside ? channels : samples;
  const Run fast = samples_inside ? samples : channels;
  const std::int64_t before = layout.size() / (slow.extent * slow.stride);
  const std::int64_t between = slow.stride / (fast.extent * fast.stride);
  if (before > 1 && between > 1) {
    return std::nullopt;
  }
  return cuda::ChannelNorm{.pass = cuda::ChannelNorm::Pass::training,
                           .data = {float32, float32, 0},
                           .slabs = between > 1 ? slow.extent : 1,
                           .outer = before * between,
                           .lines = between > 1 ? fast.extent : slow.extent * fast.extent,
                           .inner = fast.stride,
                           .channels = channels.extent,
                           .inner_samples = samples_inside ? samples.extent : 1};
}

std::vector<Tensor> run_group_norm(std::string_view name, const NormOperands& given, std::int64_t groups,
                                   const CallOptions& options) {
  return run(name, options, [&](Call& call) -> Body {
    const Roles& roles = call.roles();
    const Layout input = given.declare(call, std::string(1, roles.channel));
    if (const std::int64_t channels = input.extent(roles.channel); groups < 1 || channels % groups != 0) {
      fail(ErrorCode::invalid_argument, "there are ", groups, " groups, which must divide the ", channels, " channels");
    }
    const Axes others = without(input.axes(), std::string(1, roles.batch));
    std::vector<Order> orders = stored_orders(call);
    for (Order& order : orders) {
      if (input.size() > 0 && !as_lines(Layout(Format(input.axes(), order), input.extents()), roles)) {
        order = gathered(order, without(order.slowest_first(), std::string(1, roles.batch)));
      }
    }
    add_order_routes(call, orders, norm_kernels);
    if (given.dy == nullptr) {
      allow_split_outside(call, others);
    }
    return [&](Session& session, Handed operands) {
      const std::optional<cuda::NormData> data = given.data(session, operands);
      if (!data) {
        return;
      }
      cuda::ChannelNorm work = as_lines(operands[0].layout(), options.roles).value();
      work.data = *data;
      work.group = work.channels / groups;
      const std::int64_t bytes = work.slabs * work.lines / work.group * scalar_type(data->dtype).size();
      work.mean = session.workspace(2 * bytes);
      work.spread = static_cast<std::byte*>(work.mean) + bytes;
      if (data->dy != nullptr) {
        work.pass = cuda::ChannelNorm::Pass::statistics;
        session.queue(work);
        work.pass = cuda::ChannelNorm::Pass::gradient;
      }
      session.queue(work);
    };
  });
}

}  // namespace

Tensor layer_norm(const Operand& x, const Axes& axes, const std::optional<Operand>& scale,
                  const std::optional<Operand>& bias, const NormOptions& options, const CallOptions& call) {
  return run_layer_norm("layer_norm", {x, nullptr, scale, bias, options.epsilon}, axes, true, call)[0];
}

Tensor rms_norm(const Operand& x, const Axes& axes, const std::optional<Operand>& scale, const NormOptions& options,
                const CallOptions& call) {
  return run_layer_norm("rms_norm", {x, nullptr, scale, std::nullopt, options.epsilon}, axes, false, call)[0];
}

Tensor group_norm(const Operand& x, std::int64_t groups, const std::optional<Operand>& scale,
                  const std::optional<Operand>& bias, const NormOptions& options, const CallOptions& call) {
  return run_group_norm("group_norm", {x, nullptr, scale, bias, options.epsilon}, groups, call)[0];
}

NormGradients layer_norm_gradient(const Operand& x, const Operand& dy, const Axes& axes,
                                  const std::optional<Operand>& scale, const NormOptions& options,
                                  const CallOptions& call) {
  return gradients_of(
      run_layer_norm("layer_norm_gradient", {x, &dy, scale, std::nullopt, options.epsilon}, axes, true, call));
}

NormGradients rms_norm_gradient(const Operand& x, const Operand& dy, const Axes& axes,
                                const std::optional<Operand>& scale, const NormOptions& options,
                                const CallOptions& call) {
  return gradients_of(
      run_layer_norm("rms_norm_gradient", {x, &dy, scale, std::nullopt, options.epsilon, false}, axes, false, call));
}

NormGradients group_norm_gradient(const Operand& x, const Operand& dy, std::int64_t groups,
                                  const std::optional<Operand>& scale, const NormOptions& options,
                                  const CallOptions& call) {
  return gradients_of(
      run_group_norm("group_norm_gradient", {x, &dy, scale, std::nullopt, options.epsilon}, groups, call));
}

}  // namespace restride::cudnn
