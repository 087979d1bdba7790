// Batch normalisation runs on restride's own kernels. cuDNN's are fast only channels-last, for some types, and with a
// reserve that would have to pass from training to the gradient.
#include "restride/cudnn/batch_norm.hpp"

#include <algorithm>
#include <cmath>

#include "cudnn/dispatch/stored_order.hpp"

namespace restride::cudnn {
namespace {

using Pass = cuda::ChannelNorm::Pass;

/// What inference, training and the gradient share.
class Normalization {
 public:
  Normalization(Call& call, const Tensor& x, const BatchNormOptions& options)
      : call_(call),
        input_(floating_input(call, "x", x, image_axes(x.layout().axes(), call.roles()))),
        type_(scalar_type(x.dtype())),
        per_activation_(options.per_activation),
        extents_(input_.extents().begin(), input_.extents().end()) {
    if (!std::isfinite(options.epsilon) || options.epsilon < 0) {
      fail(ErrorCode::invalid_argument, "epsilon is ", options.epsilon, "; it must be finite, and 0 or more");
    }
    extents_.front() = 1;
    if (!per_activation_) {
      std::fill(extents_.begin() + 2, extents_.end(), 1);
    }
  }

  /// Returns the parameter's layout. A vector whose letter x lacks runs along the channel.
  Layout parameter(std::string_view name, const Tensor& given, Access access = Access::read) const {
    const Axes& axes = input_.axes();
    const bool foreign = given.layout().rank() == 1 && !axes.contains(given.layout().axes()[0]);
    const Tensor tensor = foreign ? given.rename(axes.letters().substr(1, 1)) : given;
    call_.parameter(name, tensor, axes, access);
    call_.require_type(name, {type_});
    call_.require_extents(name, extents_);
    return tensor.layout();
  }

  void statistic(std::string_view name, const Layout& like) const {
    call_.result(
        {.name = name, .axes = input_.axes(), .extents = extents_, .dtype = type_, .like = like, .batched = false});
  }

  void require_samples() const {
    if (input_.size() > 0 && std::ranges::equal(input_.extents(), extents_)) {
      fail(ErrorCode::invalid_argument, "each statistic would be taken over one value, which has no variance");
    }
  }

  void add_routes() const {
    call_.key().add(per_activation_);
    std::vector<Order> orders = stored_orders(call_);
    for (Order& order : orders) {
      order = per_activation_ ? gathered(order, without(order.slowest_first(), input_.axes().letters().substr(0, 1)))
                              : order;
    }
    add_order_routes(call_, orders, "restride's batch-norm kernels");
    call_.allow_empty();
  }

 private:
  Call& call_;
  Layout input_;
  DType type_;
  bool per_activation_;
  std::vector<std::int64_t> extents_;  // Of each parameter.
};

/// Per activation, space counts as part of the channel.
cuda::ChannelNorm work_on(Pass pass, const TensorView& x, const TensorView& scale, const BatchNormOptions& options) {
  const std::int64_t channels = scale.layout().size();
  const std::int64_t inner = options.per_activation ? 1 : x.layout().strides()[1];
  return {.pass = pass,
          .data = {x.dtype(), scale.dtype(), options.epsilon, x.data(), nullptr, nullptr, scale.data()},
          .outer = x.layout().size() / channels / inner,
          .lines = channels,
          .inner = inner,
          .channels = channels,
          .alpha = options.alpha,
          .beta = options.beta};
}

/// For a pass that only reads them.
void give_statistics(cuda::ChannelNorm& work, const TensorView& mean, const TensorView& spread) {
  work.mean = const_cast<void*>(mean.data());
  work.spread = const_cast<void*>(spread.data());
}

/// Queues a pass that also gives two values for each channel. For an empty batch those are zeros.
void queue_with(Session& session, const cuda::ChannelNorm& work, const TensorView& first, const TensorView& second) {
  if (work.outer == 0) {
    session.clear(first);
    session.clear(second);
  } else {
    session.queue(work);
  }
}

}  // namespace

Tensor batch_norm(const Operand& x, const Operand& scale, const Operand& bias, const Operand& mean,
                  const Operand& variance, const BatchNormOptions& options, const CallOptions& call) {
  return run("batch_norm", call, [&](Call& declared) -> Body {
    const Normalization norm(declared, x, options);
    norm.parameter("scale", scale);
    norm.parameter("bias", bias);
    norm.parameter("mean", mean);
    norm.parameter("variance", variance);
    matching_result(declared, "y", x.layout(), options.beta);
    norm.add_routes();
    declared.allow_split();
    return [&](Session& session, Handed operands) {
      cuda::ChannelNorm work = work_on(Pass::inference, operands[0], operands[1], options);
      work.data.bias = operands[2].data();
      give_statistics(work, operands[3], operands[4]);
      work.data.y = operands[5].mutable_data();
      session.queue(work);
    };
  })[0];
}

BatchNormResult batch_norm_training(const Operand& x, const Operand& scale, const Operand& bias,
                                    const std::optional<RunningStatistics>& running, const BatchNormOptions& options,
                                    const CallOptions& call) {
  const std::vector<Tensor> results = run("batch_norm_training", call, [&](Call& declared) -> Body {
    const Normalization norm(declared, x, options);
    const Layout like = norm.parameter("scale", scale);
    norm.parameter("bias", bias);
    norm.require_samples();
    matching_result(declared, "y", x.layout(), options.beta);
    norm.statistic("mean", like);
    norm.statistic("inverse_deviation", like);
    if (running) {
      if (const bool in_range = running->momentum >= 0 && running->momentum <= 1; !in_range) {
        fail(ErrorCode::invalid_argument, "the momentum is ", running->momentum, ", but must be from 0 to 1");
      }
      norm.parameter("running_mean", running->mean, Access::update);
      norm.parameter("running_variance", running->variance, Access::update);
    }
    norm.add_routes();
    return [&](Session& session, Handed operands) {
      cuda::ChannelNorm work = work_on(Pass::training, operands[0], operands[1], options);
      work.data.bias = operands[2].data();
      work.data.y = operands[3].mutable_data();
      work.mean = operands[4].mutable_data();
      work.spread = operands[5].mutable_data();
      if (running) {
        work.running = {operands[6].mutable_data(), operands[7].mutable_data()};
        work.momentum = running->momentum;
      }
      queue_with(session, work, operands[4], operands[5]);
    };
  });
  return {results[0], results[1], results[2]};
}

BatchNormGradients batch_norm_gradient(const Operand& x, const Operand& dy, const Operand& scale, const Operand& mean,
                                       const Operand& inverse_deviation, const BatchNormOptions& options,
                                       const CallOptions& call) {
  const std::vector<Tensor> results = run("batch_norm_gradient", call, [&](Call& declared) -> Body {
    const Normalization norm(declared, x, options);
    matching_input(declared, "dy", dy);
    const Layout like = norm.parameter("scale", scale);
    norm.parameter("mean", mean);
    norm.parameter("inverse_deviation", inverse_deviation);
    norm.require_samples();
    matching_result(declared, "dx", x.layout(), options.beta);
    norm.statistic("dscale", like);
    norm.statistic("dbias", like);
    norm.add_routes();
    return [&](Session& session, Handed operands) {
      cuda::ChannelNorm work = work_on(Pass::gradient, operands[0], operands[2], options);
      work.data.dy = operands[1].data();
      give_statistics(work, operands[3], operands[4]);
      work.data.y = operands[5].mutable_data();
      work.data.dscale = operands[6].mutable_data();
      work.data.dbias = operands[7].mutable_data();
      queue_with(session, work, operands[6], operands[7]);
    };
  });
  return {results[0], results[1], results[2]};
}

}  // namespace restride::cudnn
