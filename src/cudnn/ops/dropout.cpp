#include "restride/cudnn/dropout.hpp"

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/arithmetic.hpp"
#include "cudnn/runtime/generator.hpp"

namespace restride::cudnn {
namespace {

const DType uint8{TypeKind::unsigned_integer, 1};

/// The mask's bytes run along the last axis. It records the order, since cuDNN knows elements only by their offsets.
std::vector<std::int64_t> mask_extents(const Layout& data, DType dtype) {
  std::size_t bytes = 0;
  if (data.size() > 0) {
    const Dimensions dimensions(Layout(Format("NC"), {1, data.size()}));
    RESTRIDE_CUDNN_CALL(cudnnDropoutGetReserveSpaceSize,
                        make_tensor_descriptor(dimensions, dtype == bfloat16 ? float32 : dtype).get(), &bytes);
  }
  std::vector<std::int64_t> extents(data.rank(), 1);
  extents.back() = static_cast<std::int64_t>(bytes);
  return extents;
}

/// The forward and the backward call have one signature.
void apply(Session& session, decltype(&cudnnDropoutForward) function, std::string_view name, double probability,
           const Tensor& states, const TensorView& x, const TensorView& y, const TensorView& mask) {
  const auto descriptor = RESTRIDE_CUDNN_CREATE(Dropout);
  RESTRIDE_CUDNN_CALL(cudnnRestoreDropoutDescriptor, descriptor.get(), session.handle(),
                      static_cast<float>(probability), states.mutable_data(), states.bytes(), 0);
  const TensorView from = flat(widened(session, x));
  const TensorView to = from.dtype() == y.dtype() ? flat(y) : from;
  cudnnTensorDescriptor_t described = tensor_descriptor(session, from);
  // The backward call only reads the mask, though its parameter is not const.
  check(function(session.handle(), descriptor.get(), described, from.data(), described, to.mutable_data(),
                 const_cast<void*>(mask.data()), mask.bytes()),
        name);
  if (to.data() != y.data()) {
    blend(session, 1, to, 0, y);
  }
}

}  // namespace

DropoutResult dropout(const Operand& x, const DropoutOptions& options, const CallOptions& call) {
  const std::vector<Tensor> results = run("dropout", call, [&](Call& declared) -> Body {
    check_dropout(options.probability);
    const Axes axes = x.layout().rank() > 0 ? stored_axes(x.layout(), call.roles) : concat(unused_letter({}));
    const std::vector<std::int64_t> extents = mask_extents(floating_input(declared, "x", x, axes), x.dtype());
    matching_result(declared, "y", x.layout(), 0, {"x"});
    declared.result({"mask", axes, extents, uint8, Layout(Format(axes.letters()), extents)});
    add_order_routes(declared, {Order(axes)});
    return [&](Session& session, Handed operands) {
      apply(session, RESTRIDE_CUDNN_FUNCTION(cudnnDropoutForward), "cudnnDropoutForward", options.probability,
            generator(session, options.seed), operands[0], operands[1], operands[2]);
    };
  });
  return {results[0], results[1]};
}

Tensor dropout_gradient(const Operand& dy, const Operand& mask, double probability, const CallOptions& call) {
  return run("dropout_gradient", call, [&](Call& declared) -> Body {
    check_dropout(probability);
    const Axes& axes = mask.layout().axes();
    if (mask.dtype() != uint8 || axes.rank() == 0) {
      fail(ErrorCode::mismatch, "the mask is ", mask, "; give the one that dropout returned");
    }
    const Layout input = floating_input(declared, "dy", dy, axes);
    declared.parameter("mask", mask, axes);
    declared.require_extents("mask", mask_extents(input, dy.dtype()));
    matching_result(declared, "dx", dy.layout(), 0, {"dy"});
    add_order_routes(declared, {Order(axes)});
    return [probability](Session& session, Handed operands) {
      apply(session, RESTRIDE_CUDNN_FUNCTION(cudnnDropoutBackward), "cudnnDropoutBackward", probability,
            generator(session, {}), operands[0], operands[2], operands[1]);
    };
  })[0];
}

}  // namespace restride::cudnn
