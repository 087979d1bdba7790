// Dropout runs on restride's own kernel, because cuDNN's took 1.5 times as long as PyTorch's on an H200.
#include "restride/cudnn/dropout.hpp"

#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/runtime/generator.hpp"

namespace restride::cudnn {
namespace {

const DType uint8{TypeKind::unsigned_integer, 1};
constexpr std::string_view kernel = "restride's dropout kernel";

/// The mask's bytes run along the last axis. Its axes record the order, since its bits follow the elements' offsets.
std::vector<std::int64_t> mask_extents(const Layout& data) {
  std::vector<std::int64_t> extents(data.rank(), 1);
  extents.back() = (data.size() + 7) / 8;
  return extents;
}

}  // namespace

DropoutResult dropout(const Operand& x, const DropoutOptions& options, const CallOptions& call) {
  const std::vector<Tensor> results = run("dropout", call, [&](Call& declared) -> Body {
    check_dropout(options.probability);
    const Axes axes = x.layout().rank() > 0 ? stored_axes(x.layout(), call.roles) : concat(unused_letter({}));
    const std::vector<std::int64_t> extents = mask_extents(floating_input(declared, "x", x, axes));
    matching_result(declared, "y", x.layout(), 0, {"x"});
    declared.result({"mask", axes, extents, uint8, Layout(Format(axes, Order(axes)), extents)});
    add_order_routes(declared, {Order(axes)}, kernel);
    return [&](Session& session, Handed operands) {
      cuda::Dropout work{operands[0], operands[1], operands[2].mutable_data(), options.probability};
      continue_masks(session, options.seed, work);
      session.queue(work);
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
    declared.require_extents("mask", mask_extents(input));
    matching_result(declared, "dx", dy.layout(), 0, {"dy"});
    add_order_routes(declared, {Order(axes)}, kernel);
    return [probability](Session& session, Handed operands) {
      // Without a counter, the mask is only read.
      session.queue(cuda::Dropout{operands[0], operands[2], const_cast<void*>(operands[1].data()), probability});
    };
  })[0];
}

}  // namespace restride::cudnn
