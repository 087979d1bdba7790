#include "restride/cudnn/batch_norm.hpp"

#include <algorithm>
#include <cmath>

#include "cudnn/dispatch/stored_order.hpp"

namespace restride::cudnn {
namespace {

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
    if (!per_activation_) {
      // When measured, these two ran alike, and any other order 14 to 31 times slower.
      call_.route("channels-first", channels_first);
      call_.route("channels-last", channels_last);
      return;
    }
    std::vector<Order> orders = stored_orders(call_);
    for (Order& order : orders) {
      order = gathered(order, without(order.slowest_first(), input_.axes().letters().substr(0, 1)));
    }
    add_order_routes(call_, orders);
  }

 private:
  Call& call_;
  Layout input_;
  DType type_;
  bool per_activation_;
  std::vector<std::int64_t> extents_;  // Of each parameter.
};

/// The arguments that all three calls take. Space is merged into one axis, or per activation into the channel.
struct Described {
  Described(Session& session, const TensorView& x, const TensorView& scale, const BatchNormOptions& options)
      : mode(options.per_activation ? CUDNN_BATCHNORM_PER_ACTIVATION : CUDNN_BATCHNORM_SPATIAL),
        alpha(options.alpha, x.dtype()),
        beta(options.beta, x.dtype()),
        parameters(tensor_descriptor(session, flat(scale))) {
    const Layout& layout = x.layout();
    const std::int64_t samples = layout.extents()[0];
    const std::int64_t channels = scale.layout().size();
    const bool first = options.per_activation || layout.is_dense(channels_first(layout.axes()));
    const Format format(first ? "NCHW" : "NCHW@NHWC");
    data = tensor_descriptor(session,
                             x.through({Layout(format, {samples, channels, layout.size() / samples / channels, 1})}));
  }

  cudnnBatchNormMode_t mode;
  Scalar alpha;
  Scalar beta;
  cudnnTensorDescriptor_t parameters;
  cudnnTensorDescriptor_t data = nullptr;
};

}  // namespace

Tensor batch_norm(const Operand& x, const Operand& scale, const Operand& bias, const Operand& mean,
                  const Operand& variance, const BatchNormOptions& options, const CallOptions& call) {
  // cuDNN's inference is known to fail past 65535 samples. This limit also keeps every piece aligned.
  constexpr std::int64_t most_samples = 65536 - alignment;
  CallOptions limited = call;
  limited.batch_limit = call.batch_limit == 0 ? most_samples : std::min(call.batch_limit, most_samples);
  return run("batch_norm", limited, [&](Call& declared) -> Body {
    const Normalization norm(declared, x, options);
    norm.parameter("scale", scale);
    norm.parameter("bias", bias);
    norm.parameter("mean", mean);
    norm.parameter("variance", variance);
    matching_result(declared, "y", x.layout(), options.beta);
    norm.add_routes();
    declared.allow_split();
    return [&](Session& session, Handed operands) {
      const Described as(session, operands[0], operands[1], options);
      RESTRIDE_CUDNN_CALL(cudnnBatchNormalizationForwardInference, session.handle(), as.mode, as.alpha.get(),
                          as.beta.get(), as.data, operands[0].data(), as.data, operands[5].mutable_data(),
                          as.parameters, operands[1].data(), operands[2].data(), operands[3].data(), operands[4].data(),
                          options.epsilon);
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
      const Described as(session, operands[0], operands[1], options);
      RESTRIDE_CUDNN_CALL(cudnnBatchNormalizationForwardTraining, session.handle(), as.mode, as.alpha.get(),
                          as.beta.get(), as.data, operands[0].data(), as.data, operands[3].mutable_data(),
                          as.parameters, operands[1].data(), operands[2].data(), running ? running->momentum : 0,
                          running ? operands[6].mutable_data() : nullptr,
                          running ? operands[7].mutable_data() : nullptr, options.epsilon, operands[4].mutable_data(),
                          operands[5].mutable_data());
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
      const Described as(session, operands[0], operands[2], options);
      RESTRIDE_CUDNN_CALL(cudnnBatchNormalizationBackward, session.handle(), as.mode, as.alpha.get(), as.beta.get(),
                          as.alpha.get(), Scalar(0, x.dtype()).get(), as.data, operands[0].data(), as.data,
                          operands[1].data(), as.data, operands[5].mutable_data(), as.parameters, operands[2].data(),
                          operands[6].mutable_data(), operands[7].mutable_data(), options.epsilon, operands[3].data(),
                          operands[4].data());
    };
  });
  return {results[0], results[1], results[2]};
}

}  // namespace restride::cudnn
