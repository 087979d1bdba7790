#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/roles.hpp"
#include "cudnn/describe/types.hpp"
#include "cudnn/dispatch/execution.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

/// A result's shape, and where its format comes from.
struct ResultSpec {
  std::string_view name;
  Axes axes;  ///< In cuDNN's order.
  std::vector<std::int64_t> extents;
  DType dtype;
  /// The caller's layout, whose axes and order the result follows. Axes that it lacks must have extent 1.
  Layout like;
  /// Whether the old contents count, as with a beta other than 0. It then needs a destination.
  bool accumulates = false;
  /// The inputs that the destination may be, element for element. It may not overlap any other.
  std::vector<std::string_view> may_be{};
  bool batched = true;
};

/// What an operation declares: its operands, then its routes. All else is common to all of them, from the checks and
/// the decision to staging, timing and `explain`. Operands are numbered in the order of their declaration.
class Call {
 public:
  [[nodiscard]] const CallOptions& options() const noexcept { return options_; }
  [[nodiscard]] const Roles& roles() const noexcept { return options_.roles; }
  [[nodiscard]] std::span<const Argument> arguments() const noexcept { return job_.arguments; }

  /// Declares an operand, and returns its layout with `axes`, which are in cuDNN's order. Extent-1 axes are added or
  /// dropped to fit. The first axis of an input counts samples; a parameter is common to all samples.
  Layout input(std::string_view name, const Tensor& tensor, const Axes& axes);
  Layout parameter(std::string_view name, const Tensor& tensor, const Axes& axes, Access access = Access::read);
  /// The first result is the one that the options' format or destination is for.
  void result(const ResultSpec& spec);

  /// Throws unless the operand has one of these types, or these extents.
  void require_type(std::string_view name, std::initializer_list<DType> types) const;
  void require_extents(std::string_view name, Integers extents) const;

  /// Adds a route that gives every operand the order `order_of(its axes)`, and returns it for amendment.
  Route& route(std::string name, const std::function<Order(const Axes&)>& order_of, double penalty = 0);
  /// Says that samples are independent, so that a batch may be split.
  void allow_split() noexcept { job_.splits_batch = true; }
  /// Says that the body makes its results from empty operands too. It is not run if all results are empty.
  void allow_empty() noexcept { job_.takes_empty = true; }
  /// Add the settings that bear on which route is fastest, or on whether cuDNN takes it.
  Key& key() noexcept { return job_.key; }

 private:
  friend std::vector<Tensor> run(std::string_view, const CallOptions&, const std::function<Body(Call&)>&);

  struct Result {
    std::size_t argument;
    Axes axes;  // As the caller gets them.
    std::vector<std::string_view> may_be;
  };

  Call(std::string_view operation, const CallOptions& options);
  Layout declare(std::string_view name, const Tensor& tensor, const Axes& axes, Access access, bool batched);
  [[nodiscard]] const Argument& argument(std::string_view name) const;
  [[nodiscard]] Device common_device() const;
  void check_overlap() const;
  [[nodiscard]] Explanation explain(const Route& route) const;
  std::vector<Tensor> finish(const Body& body);
  [[nodiscard]] std::string describe_operands() const;

  std::string_view operation_;
  const CallOptions& options_;
  Arena arena_;
  Job job_{std::pmr::vector<Argument>(&arena_), std::pmr::vector<std::optional<Tensor>>(&arena_)};
  std::vector<Result> results_;
};

/// Runs an operation, and returns its results. `declare` fills in the call, and returns the body, which must capture
/// its locals by value. Any error gains the operation's name, and the operands' shapes and formats.
std::vector<Tensor> run(std::string_view operation, const CallOptions& options,
                        const std::function<Body(Call&)>& declare);

}  // namespace restride::cudnn
