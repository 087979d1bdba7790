#include "cudnn/dispatch/call.hpp"

#include <algorithm>

namespace restride::cudnn {
namespace {

/// `order`, with the axes that it lacks in front and without those that `axes` lacks.
Order conform(const Order& order, const Axes& axes) {
  const Axes listed = order.without_block().slowest_first();
  std::string letters;
  std::ranges::copy_if(axes.letters(), std::back_inserter(letters), [&](char axis) { return !listed.contains(axis); });
  std::ranges::copy_if(listed.letters(), std::back_inserter(letters), [&](char axis) { return axes.contains(axis); });
  return order.block() ? Order(letters, order.block()) : Order(letters);
}

}  // namespace

Call::Call(std::string_view operation, const CallOptions& options) : operation_(operation), options_(options) {
  job_.key.add(operation);
  constexpr std::size_t usual_operands = 6;
  job_.arguments.reserve(usual_operands);
  job_.tensors.reserve(usual_operands);
  job_.routes.reserve(4);
}

Layout Call::declare(std::string_view name, const Tensor& tensor, const Axes& axes, Access access, bool batched) {
  Layout layout;
  try {
    layout = tensor.layout().conform(axes);
  } catch (const Error&) {
    fail(ErrorCode::mismatch, name, " is ", tensor.layout(), ", but needs the axes ", axes, " in some order");
  }
  job_.arguments.push_back({name, access, tensor.dtype(), layout, is_aligned(tensor.data()), batched});
  job_.tensors.emplace_back(tensor.through({layout}));
  if (access != Access::read && !tensor.writable()) {
    fail(ErrorCode::read_only, name, " is written, but is read-only");
  }
  if (access != Access::read && !layout.is_unique()) {
    fail(ErrorCode::overlap, name, " is written, but overlaps itself");
  }
  return layout;
}

Layout Call::input(std::string_view name, const Tensor& tensor, const Axes& axes) {
  return declare(name, tensor, axes, Access::read, true);
}

Layout Call::parameter(std::string_view name, const Tensor& tensor, const Axes& axes, Access access) {
  return declare(name, tensor, axes, access, false);
}

void Call::result(const ResultSpec& spec) {
  const bool first = results_.empty();
  const Access access = spec.accumulates ? Access::update : Access::write;
  Result& result = results_.emplace_back(Result{job_.arguments.size(), spec.like.axes(), spec.may_be});
  if (first && options_.out) {
    if (!options_.format.empty()) {
      fail(ErrorCode::invalid_argument, "out has its own format; give out or a format, not both");
    }
    declare(spec.name, *options_.out, spec.axes, access, spec.batched);
    require_type(spec.name, {spec.dtype});
    require_extents(spec.name, spec.extents);
    return;
  }
  if (spec.accumulates) {
    fail(ErrorCode::invalid_argument, "beta scales what out holds; give out, or leave beta at 0");
  }
  const bool fastest = options_.format == "fastest";
  const bool named = first && !fastest && !options_.format.empty();
  const Format format =
      named ? Format::parse(options_.format, result.axes) : Format(result.axes, followed_order(spec.like, roles()));
  result.axes = format.axes();
  const Layout layout(Format(spec.axes, conform(format.order(), spec.axes)), spec.extents);
  static_cast<void>(layout.conform(result.axes));  // Throws if the format drops an axis that it may not.
  job_.arguments.push_back({spec.name, access, spec.dtype, layout, true, spec.batched, fastest});
  job_.tensors.emplace_back();
}

const Argument& Call::argument(std::string_view name) const {
  return *std::ranges::find(job_.arguments, name, &Argument::name);
}

void Call::require_type(std::string_view name, std::initializer_list<DType> types) const {
  const DType dtype = argument(name).dtype;
  if (std::ranges::find(types, dtype) != types.end()) {
    return;
  }
  std::string list;
  for (const DType& type : types) {
    list += concat(list.empty() ? "" : (&type == types.end() - 1 ? " or " : ", "), type);
  }
  fail(types.size() == 1 ? ErrorCode::mismatch : ErrorCode::unsupported, name, " is ", dtype, ", but must be ", list);
}

void Call::require_extents(std::string_view name, Integers extents) const {
  if (const Layout& layout = argument(name).layout; !std::ranges::equal(layout.extents(), extents)) {
    fail(ErrorCode::mismatch, name, " has the extents ", layout.extents(), " along ", layout.axes(), ", but needs ",
         extents);
  }
}

Route& Call::route(std::string name, const std::function<Order(const Axes&)>& order_of, double penalty) {
  Route& route = job_.routes.emplace_back(Route{std::move(name), {}, penalty});
  route.forms.reserve(job_.arguments.size());
  for (const Argument& argument : job_.arguments) {
    route.forms.push_back({order_of(argument.layout.axes())});
  }
  return route;
}

}  // namespace restride::cudnn
