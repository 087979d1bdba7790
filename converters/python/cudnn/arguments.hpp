#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "restride/cudnn/activation.hpp"
#include "restride/cudnn/call.hpp"
#include "usage.hpp"

namespace restride::python {

/// The arguments of one call, which Python has matched to their signature. A binding takes its own in the order of that
/// signature, and names each for its errors; `run` takes those that all operations share. An argument that is None
/// counts as not given. Everything here needs the GIL.
class Arguments {
 public:
  /// `shared` is a dict of the options of every call, or null. All three must outlive this object.
  Arguments(std::string_view operation, nb::handle values, nb::handle shared = {})
      : operation_(operation), values_(values), shared_(shared) {}

  /// A tensor that must be given. `run` orders the streams for every tensor that has been taken.
  [[nodiscard]] cudnn::Operand tensor(std::string_view name);
  /// As `tensor`, for one with a single axis, which may also be an array that has not been wrapped.
  [[nodiscard]] std::optional<cudnn::Operand> optional_vector(std::string_view name);
  [[nodiscard]] cudnn::Operand vector(std::string_view name);
  /// A number that must be given.
  [[nodiscard]] double number(std::string_view name);
  /// An object of a bound class, which must be given. `wanted` describes it.
  template <class T>
  [[nodiscard]] const T& instance(std::string_view name, std::string_view wanted) {
    const nb::handle given = take();
    if (!given || !nb::isinstance<T>(given)) {
      refuse(name, given ? given : nb::none(), wanted);
    }
    return nb::cast<const T&>(given);
  }
  /// Has `run` order the streams for an array that the call reaches through another argument.
  void include(const Array& array) { usage_.add(array); }
  /// Says that the call writes to the last `count` of them.
  void writes_last(std::size_t count) { usage_.mark_written(count); }
  /// All that have been taken or included so far.
  [[nodiscard]] std::vector<Array> arrays() const { return usage_.arrays(); }
  /// The next argument itself, or a null handle.
  [[nodiscard]] nb::handle take();

  /// Sets `value` if the argument is given. There is a `convert` below for each type that can be read.
  template <class T>
  void read(std::string_view name, T& value) {
    if (const nb::handle given = take()) {
      convert(name, given, value);
    }
  }

  /// Takes "same" and "valid" beside numbers.
  void read_padding(cudnn::PerAxis& padding, bool& same);

  /// For an enumeration, whose values are given by name.
  template <class T>
  void read(std::string_view name, T& value, std::initializer_list<std::pair<std::string_view, T>> choices) {
    if (const nb::handle given = take()) {
      std::vector<std::string_view> names;
      for (const auto& choice : choices) {
        names.push_back(choice.first);
      }
      value = choices.begin()[choose(name, given, names)].second;
    }
  }

  /// Calls `operation(call_options)` without the GIL, in order with the other work on its tensors, or explains it.
  /// A `Tensor` that it returns goes to Python as one, and a `Results` or a `std::vector<Tensor>` as a tuple.
  using Results = std::vector<std::optional<Tensor>>;
  template <class Operation>
  [[nodiscard]] nb::object run(const Operation& operation) {
    if constexpr (std::convertible_to<std::invoke_result_t<Operation, const cudnn::CallOptions&>, Tensor>) {
      return run_for([&](const cudnn::CallOptions& call) { return Results{operation(call)}; }, true);
    } else {
      return run_for(
          [&](const cudnn::CallOptions& call) {
            const auto results = operation(call);
            return Results(results.begin(), results.end());
          },
          false);
    }
  }

  [[noreturn]] void refuse(std::string_view name, nb::handle given, std::string_view wanted) const;
  /// Whether the caller wants an account of the call.
  [[nodiscard]] bool asks_for_account() const;

 private:
  void convert(std::string_view name, nb::handle given, bool& value) const;
  void convert(std::string_view name, nb::handle given, std::int64_t& value) const;
  void convert(std::string_view name, nb::handle given, double& value) const;
  void convert(std::string_view name, nb::handle given, std::string& value) const;
  void convert(std::string_view name, nb::handle given, char& axis) const;
  void convert(std::string_view name, nb::handle given, Axes& value) const;
  void convert(std::string_view name, nb::handle given, cudnn::PerAxis& value) const;
  void convert(std::string_view name, nb::handle given, std::vector<cudnn::PerAxis>& rows) const;
  void convert(std::string_view name, nb::handle given, cudnn::Activation& value) const;
  void convert(std::string_view name, nb::handle given, cudnn::Roles& value) const;
  static void convert(std::string_view name, nb::handle given, std::optional<DType>& value);
  void convert(std::string_view name, nb::handle given, std::optional<cudnn::Operand>& value);
  template <class T>
  void convert(std::string_view name, nb::handle given, std::optional<T>& value) const {
    convert(name, given, value.emplace());
  }

  [[nodiscard]] std::size_t choose(std::string_view name, nb::handle given,
                                   const std::vector<std::string_view>& names) const;
  struct Shared;
  [[nodiscard]] Shared read_shared();
  [[nodiscard]] cudnn::Operand use_vector(std::string_view name, nb::handle given);
  [[nodiscard]] nb::handle require(std::string_view name);
  [[nodiscard]] cudnn::Operand use(std::string_view name, nb::handle given);
  [[nodiscard]] nb::object run_for(const std::function<Results(const cudnn::CallOptions&)>& operation, bool single);

  std::string_view operation_;
  nb::handle values_;
  nb::handle shared_;
  Py_ssize_t taken_ = 0;
  Usage usage_;
};

/// Adds the function `name(shared, *values)` to `module`.
void define(nb::module_& module, const char* name, nb::object (*binding)(Arguments&));

template <std::size_t>
using HandleAt = nb::handle;

/// `init(self, arguments)` as a function with one parameter for each of `Count` arguments, for nanobind to name.
template <std::size_t Count, class Self>
auto constructor(const char* name, void (*init)(Self*, Arguments&)) {
  return [=]<std::size_t... Index>(std::index_sequence<Index...>) {
    return [=](Self* self, HandleAt<Index>... given) {
      const nb::tuple values = nb::make_tuple(given...);
      Arguments arguments(name, values);
      init(self, arguments);
    };
  }(std::make_index_sequence<Count>());
}

/// A file of bindings adds itself to the module with `const Bindings pooling_bindings(function)`.
struct Bindings {
  using Function = void (*)(nb::module_&);
  explicit Bindings(Function function) noexcept { all().push_back(function); }
  [[nodiscard]] static std::vector<Function>& all();
};

}  // namespace restride::python
