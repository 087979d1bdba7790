#include "restride/cudnn/transform.hpp"

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/dispatch/call.hpp"
#include "cudnn/ops/transform/rearrangement.hpp"

namespace restride::cudnn {
namespace {

/// Bytes pass through cuDNN unchanged as int8, whatever they stand for.
cudnnTensorDescriptor_t describe(Session& session, const TensorView& view) {
  return tensor_descriptor(session,
                           {view.data(), view.dtype().size() == 1 ? int8 : view.dtype(), view.layout(), view.device()});
}

std::string_view kernel_of(TransformEngine engine) {
  return engine == TransformEngine::cudnn ? cudnn_kernel : "restride's copy kernels";
}

/// Each tensor goes in as it lies, if that is dense: cuDNN permutes between any two orders.
Body declare_conversion(Call& call, const Tensor& x, TransformEngine engine) {
  const Layout layout = call.input("x", x, x.layout().axes());
  call.result({"y", layout.axes(), {layout.extents().begin(), layout.extents().end()}, x.dtype(), layout});
  Route& route = call.route("in each tensor's own order", channels_first);
  route.kernel = kernel_of(engine);
  for (std::size_t i = 0; i < route.forms.size(); ++i) {
    route.forms[i].order = call.arguments()[i].layout.memory_order().without_block();
  }
  return [engine](Session& session, Handed operands) {
    const TensorView& from = operands[0];
    const TensorView& to = operands[1];
    if (engine == TransformEngine::restride) {
      from.copy_to(to, session.context());
      return;
    }
    RESTRIDE_CUDNN_CALL(cudnnTransformTensor, session.handle(), Scalar(1, to.dtype()).get(), describe(session, from),
                        from.data(), Scalar(0, to.dtype()).get(), describe(session, to), to.mutable_data());
  };
}

/// Where both formats fit y, their strides differ on extent-1 axes, and cuDNN expects those of the one that it is told.
cudnnTensorFormat_t format_of(const Layout& y) {
  return y == Layout(Format(y.axes(), channels_first(y.axes())), y.extents()) ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
}

cudnnTensorTransformDescriptor_t descriptor(Session& session, const Rearrangement& change, cudnnTensorFormat_t format) {
  return session.cached(Key("transform", change.unfolds, change.before, change.after, change.factors, format), [&] {
    const auto margins = [](PerAxis values) {
      values.insert(values.begin() + 2, 4 - values.size(), 0);
      return narrow(values);
    };
    const PerAxis factors = at_least_2d(change.factors, 1);
    std::vector<std::uint32_t> folds(factors.begin(), factors.end());
    auto made = RESTRIDE_CUDNN_CREATE(TensorTransform);
    RESTRIDE_CUDNN_CALL(cudnnSetTensorTransformDescriptor, made.get(), 4, format, margins(change.before).data(),
                        margins(change.after).data(), folds.data(),
                        change.unfolds ? CUDNN_TRANSFORM_UNFOLD : CUDNN_TRANSFORM_FOLD);
    return made;
  });
}

Body declare_rearrangement(Call& call, const Tensor& x, const TransformOptions& options) {
  const Layout layout = call.input("x", x, image_axes(x.layout().axes(), call.roles()));
  const Rearrangement change(layout, options);
  if (options.engine == TransformEngine::cudnn && layout.rank() > 4) {
    fail(ErrorCode::unsupported, "cuDNN pads and folds up to two spatial axes; choose restride's engine");
  }
  call.result({"y", layout.axes(), change.extents, x.dtype(), x.layout()});
  const auto add = [&](const char* name, Order (*of_x)(const Axes&), Order (*of_y)(const Axes&)) {
    Route& route = call.route(name, of_x);
    route.forms[1].order = of_y(layout.axes());
    route.kernel = kernel_of(options.engine);
  };
  add("channels-first", channels_first, channels_first);
  add("channels-last", channels_last, channels_last);
  add("channels-first to channels-last", channels_first, channels_last);
  add("channels-last to channels-first", channels_last, channels_first);
  call.allow_empty();
  call.key().add(change.unfolds, change.before, change.after, change.factors);
  return [change, engine = options.engine](Session& session, Handed operands) {
    const TensorView& from = operands[0];
    const TensorView& to = operands[1];
    if (from.layout().size() == 0) {
      session.clear(to);  // All of it is padding.
      return;
    }
    if (engine == TransformEngine::restride) {
      change.copy(session, from, to);
      return;
    }
    RESTRIDE_CUDNN_CALL(cudnnTransformTensorEx, session.handle(), descriptor(session, change, format_of(to.layout())),
                        Scalar(1, to.dtype()).get(), describe(session, from), from.data(), Scalar(0, to.dtype()).get(),
                        describe(session, to), to.mutable_data());
  };
}

}  // namespace

Tensor transform(const Operand& x, const TransformOptions& options, const CallOptions& call) {
  return run("transform", call, [&](Call& declared) {
    const bool converts = options.pad.empty() && options.fold.empty() && options.unfold.empty();
    Body body =
        converts ? declare_conversion(declared, x, options.engine) : declare_rearrangement(declared, x, options);
    if (options.engine == TransformEngine::cudnn && x.dtype().size() != 1) {
      declared.require_type("x", {float16, bfloat16, float32, float64});
    }
    declared.key().add(options.engine);
    return body;
  })[0];
}

}  // namespace restride::cudnn
