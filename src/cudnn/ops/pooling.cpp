#include "restride/cudnn/pooling.hpp"

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/window.hpp"
#include "cudnn/dispatch/call.hpp"

namespace restride::cudnn {
namespace {

cudnnPoolingMode_t mode_of(PoolingMode mode) {
  switch (mode) {
    case PoolingMode::max:
      return CUDNN_POOLING_MAX;
    case PoolingMode::max_deterministic:
      return CUDNN_POOLING_MAX_DETERMINISTIC;
    case PoolingMode::average:
      return CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    case PoolingMode::average_without_padding:
      return CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  }
  fail(ErrorCode::invalid_argument, "there is no pooling mode ", static_cast<int>(mode));
}

/// What the operation and its gradient share.
struct Pooling {
  Pooling(Call& call, const Tensor& x, const PoolingOptions& options)
      : input(call.input("x", x, image_axes(x.layout().axes(), call.roles()))),
        mode(mode_of(options.mode)),
        nans(nan_policy(options.propagate_nan)) {
    const Axes space = window.space = sliding_axes(input.axes());
    window.size = for_each_axis("window", options.window, space, 1);
    window.stride = options.stride.empty() ? window.size : for_each_axis("stride", options.stride, space, 1);
    window.before = window.after = for_each_axis("padding", options.padding, space, 0);
    window.dilation.assign(space.rank(), 1);
    if (options.same_padding) {
      // cuDNN knows only the padding before. It takes y's extents as they are, and pads as far as their windows reach.
      window.pad_to_same(input.extents().subspan(2));
    }
    for (int i = 0; i < space.rank(); ++i) {
      if (window.before[i] >= window.size[i]) {
        fail(ErrorCode::invalid_argument, "the padding ", window.before, " must be less than the window ", window.size);
      }
    }
    extents = image_extents(input.extents()[0], input.extents()[1], window.positions(input));
    key.add(mode, nans, window.size, window.stride, window.before);
  }

  /// Both orders ran alike when measured, and any other or a mix of them up to five times slower.
  void add_routes(Call& call) const {
    // An average that counts the padding counts only as much after as before, so the rest is written out.
    std::vector<Padding> zeros;
    for (int i = 0; mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING && i < window.space.rank(); ++i) {
      if (const std::int64_t more = window.after[i] - window.before[i]; more > 0) {
        zeros.push_back({window.space[i], input.extents()[2 + i] + more, 1, "even padding for an average"});
      }
    }
    for (const bool last : {true, false}) {
      Route& route = call.route(last ? "channels-last" : "channels-first", last ? channels_last : channels_first);
      for (std::size_t i = 0; i < route.forms.size(); ++i) {
        if (call.arguments()[i].name.ends_with('x')) {
          route.forms[i].padding = zeros;
        }
      }
    }
    call.allow_split();
    call.key().add(key);
  }

  [[nodiscard]] cudnnPoolingDescriptor_t descriptor(Session& session) const {
    return session.cached(key, [this] {
      auto made = RESTRIDE_CUDNN_CREATE(Pooling);
      const std::vector<int> size = narrow(at_least_2d(window.size, 1));
      RESTRIDE_CUDNN_CALL(cudnnSetPoolingNdDescriptor, made.get(), mode, nans, static_cast<int>(size.size()),
                          size.data(), narrow(at_least_2d(window.before, 0)).data(),
                          narrow(at_least_2d(window.stride, 1)).data());
      return made;
    });
  }

  Layout input;
  cudnnPoolingMode_t mode;
  cudnnNanPropagation_t nans;
  SlidingWindow window;
  std::vector<std::int64_t> extents;
  Key key{"pooling"};
};

}  // namespace

Tensor pooling(const Operand& x, const PoolingOptions& options, const CallOptions& call) {
  return run("pooling", call, [&](Call& declared) -> Body {
    Pooling pool(declared, x, options);
    declared.require_type("x", {float16, bfloat16, float32, float64, int8});
    declared.result({"y", pool.input.axes(), pool.extents, x.dtype(), x.layout(), options.beta != 0});
    pool.add_routes(declared);
    return [&, pool = std::move(pool)](Session& session, Handed operands) {
      const TensorView& input = operands[0];
      const TensorView& output = operands[1];
      RESTRIDE_CUDNN_CALL(cudnnPoolingForward, session.handle(), pool.descriptor(session),
                          Scalar(options.alpha, x.dtype()).get(), tensor_descriptor(session, input), input.data(),
                          Scalar(options.beta, x.dtype()).get(), tensor_descriptor(session, output),
                          output.mutable_data());
    };
  })[0];
}

Tensor pooling_gradient(const Operand& x, const Operand& y, const Operand& dy, const PoolingOptions& options,
                        const CallOptions& call) {
  return run("pooling_gradient", call, [&](Call& declared) -> Body {
    Pooling pool(declared, x, options);
    declared.require_type("x", {float16, bfloat16, float32, float64});
    for (const auto& [name, tensor] : {std::pair("y", &y), std::pair("dy", &dy)}) {
      declared.input(name, *tensor, pool.input.axes());
      declared.require_type(name, {x.dtype()});
      declared.require_extents(name, pool.extents);
    }
    const std::span<const std::int64_t> extents = pool.input.extents();
    declared.result(
        {"dx", pool.input.axes(), {extents.begin(), extents.end()}, x.dtype(), x.layout(), options.beta != 0});
    pool.add_routes(declared);
    return [&, pool = std::move(pool)](Session& session, Handed operands) {
      cudnnTensorDescriptor_t large = tensor_descriptor(session, operands[0]);
      cudnnTensorDescriptor_t small = tensor_descriptor(session, operands[1]);
      RESTRIDE_CUDNN_CALL(cudnnPoolingBackward, session.handle(), pool.descriptor(session),
                          Scalar(options.alpha, x.dtype()).get(), small, operands[1].data(), small, operands[2].data(),
                          large, operands[0].data(), Scalar(options.beta, x.dtype()).get(), large,
                          operands[3].mutable_data());
    };
  })[0];
}

}  // namespace restride::cudnn
