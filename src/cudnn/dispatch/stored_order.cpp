#include "cudnn/dispatch/stored_order.hpp"

#include <algorithm>

namespace restride::cudnn {

Axes stored_axes(const Layout& layout, const Roles& roles) {
  return followed_order(layout, roles).without_block().slowest_first();
}

Layout floating_input(Call& call, std::string_view name, const Tensor& tensor, const Axes& axes) {
  const Layout layout = call.input(name, tensor, axes);
  call.require_type(name, {float16, bfloat16, float32, float64});
  return layout;
}

void matching_input(Call& call, std::string_view name, const Tensor& tensor) {
  const Argument first = call.arguments().front();
  call.input(name, tensor, first.layout.axes());
  call.require_type(name, {first.dtype});
  call.require_extents(name, first.layout.extents());
}

void matching_result(Call& call, std::string_view name, const Layout& like, double beta,
                     std::vector<std::string_view> may_be) {
  const Argument& first = call.arguments().front();
  const std::span<const std::int64_t> extents = first.layout.extents();
  call.result(
      {name, first.layout.axes(), {extents.begin(), extents.end()}, first.dtype, like, beta != 0, std::move(may_be)});
}

void allow_split_outside(Call& call, const Axes& whole) {
  if (const Axes& axes = call.arguments().front().layout.axes(); axes.rank() > 0 && !whole.contains(axes[0])) {
    call.allow_split();
  }
}

std::vector<Order> stored_orders(const Call& call) {
  std::vector<Order> orders;
  for (const Argument& argument : call.arguments()) {
    if (!argument.any_order && argument.layout.size() == call.arguments().front().layout.size()) {
      orders.push_back(followed_order(argument.layout, call.roles()).without_block());
    }
  }
  return orders;
}

void add_order_routes(Call& call, const std::vector<Order>& orders, std::string_view kernel,
                      const std::function<double(const Order&)>& penalty) {
  for (auto order = orders.begin(); order != orders.end(); ++order) {
    if (std::find(orders.begin(), order, *order) == order) {
      Route& route = call.route(order->to_string(), [&](const Axes&) { return *order; }, penalty ? penalty(*order) : 0);
      route.kernel = kernel;
      // A route is remembered by its place in this list, which extents and strides alone do not settle.
      call.key().add(route.name);
    }
  }
  call.key().add(call.arguments().front().layout.axes().letters());
}

void require_axes(const Axes& axes, const Axes& named) {
  if (const Axes missing = without(named, axes); missing.rank() > 0) {
    fail(ErrorCode::mismatch, "there is no axis ", missing[0], " among \"", axes, "\"; name the axes to work over");
  }
}

Axes without(const Axes& axes, const Axes& dropped) {
  std::string letters = axes.to_string();
  std::erase_if(letters, [&](char axis) { return dropped.contains(axis); });
  return letters;
}

Order gathered(const Order& order, const Axes& marked) {
  return Order(concat(without(order.slowest_first(), marked), marked));
}

TensorView reshaped(const TensorView& view, std::vector<std::int64_t> extents) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOP";
  extents.resize(std::max<std::size_t>(extents.size(), 4), 1);
  return view.through({Layout(Format(letters.substr(0, extents.size())), extents)});
}

}  // namespace restride::cudnn
