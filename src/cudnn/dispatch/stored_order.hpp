#pragma once

#include <functional>
#include <vector>

#include "cudnn/dispatch/call.hpp"

// For operations to which the axes mean nothing, or only "marked or not". They run in whichever order their operands
// are stored in, which their kernel sees as a row-major tensor with a few merged axes.
namespace restride::cudnn {

/// The axes of `layout`, slowest first. Declare operands with these, so that a split cuts the outermost.
Axes stored_axes(const Layout& layout, const Roles& roles);

/// Declares the first operand, which must have a floating-point type, and returns its layout with `axes`.
Layout floating_input(Call& call, std::string_view name, const Tensor& tensor, const Axes& axes);
/// Declares an operand with the axes, extents and type of the first.
void matching_input(Call& call, std::string_view name, const Tensor& tensor);
/// Declares a result with those, in the format of `like`.
void matching_result(Call& call, std::string_view name, const Layout& like, double beta,
                     std::vector<std::string_view> may_be = {});
/// Allows a split along the first operand's first axis, unless that is among `whole`.
void allow_split_outside(Call& call, const Axes& whole = {});

/// The orders of the operands that are as large as the first.
std::vector<Order> stored_orders(const Call& call);
/// Adds a route for each distinct order, which all operands get.
void add_order_routes(Call& call, const std::vector<Order>& orders, std::string_view kernel,
                      const std::function<double(const Order&)>& penalty = {});

/// Throws unless `named` are all among `axes`.
void require_axes(const Axes& axes, const Axes& named);
Axes without(const Axes& axes, const Axes& dropped);
/// `order`, with the `marked` axes moved innermost, in their own order.
Order gathered(const Order& order, const Axes& marked);

/// A dense view's memory as a row-major tensor, to which axes of extent 1 are appended up to rank 4.
TensorView reshaped(const TensorView& view, std::vector<std::int64_t> extents);

}  // namespace restride::cudnn
