// Weights as PyTorch and Keras hold them: the gates of each parameter stacked along O.

#include <algorithm>

#include "cuda/backend.hpp"
#include "cudnn/ops/rnn/spec.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

/// The gates of one of PyTorch's parameters, in its order.
using Stack = std::vector<Tensor>;

std::map<std::string, Stack> stacks_of(const RnnWeights& weights) {
  const NamedTensors gates = weights.gates();
  std::map<std::string, Stack> stacks;
  for (const auto& [name, view] : gates) {
    const std::size_t dot = name.find('.');
    const std::string parameter = name.substr(0, dot);
    if (dot == std::string::npos) {
      stacks[parameter] = {view};
    } else if (Stack& stack = stacks[parameter]; stack.empty()) {
      for (const std::string_view gate : gate_suffixes(weights.spec().cell)) {
        stack.push_back(gates.at(concat(parameter, gate)));
      }
    }
  }
  return stacks;
}

Layout stacked_layout(const Stack& stack) {
  const Layout& gate = stack.front().layout();
  std::vector<std::int64_t> extents(gate.extents().begin(), gate.extents().end());
  extents[0] *= std::ssize(stack);
  return {Format(gate.axes().letters()), extents};
}

Tensor part_of(const Tensor& stacked, const Stack& stack, std::int64_t gate) {
  const std::int64_t rows = stack.front().layout().extent('O');
  return stacked.slice('O', {gate * rows, (gate + 1) * rows});
}

/// Copies that are made only once all have been checked.
class Loading {
 public:
  Loading(std::string_view operation, const RnnWeights& weights) : operation_(operation), space_(weights.space()) {}

  /// `matrix_axes` says how to read a matrix that does not name O and I.
  void add(std::string_view name, const Tensor& source, const Stack& stack, const Axes& matrix_axes) {
    const Layout stacked = stacked_layout(stack);
    const Axes& given = source.layout().axes();
    const Axes by_position = stacked.rank() == 2 ? matrix_axes : stacked.axes();
    const Layout wanted = stacked.view(given.is_permutation_of(stacked.axes()) ? given : by_position);
    if (!std::ranges::equal(source.layout().extents(), wanted.extents()) || source.dtype() != space_.dtype()) {
      refuse(ErrorCode::mismatch, name, " is ", source, ", but this network needs ", wanted.extents(), ' ',
             space_.dtype());
    }
    if (shares_memory(source, space_)) {
      refuse(ErrorCode::overlap, name, " lies in the weight space that it is loaded into");
    }
    for (std::int64_t gate = 0; gate < std::ssize(stack); ++gate) {
      copies_.emplace_back(part_of(source.rename(wanted.axes()), stack, gate), stack[gate]);
    }
  }

  /// What no copy fills becomes zero.
  void finish(const Context& context) const {
    if (space_.device().is_host()) {
      std::fill_n(static_cast<std::byte*>(space_.mutable_data()), space_.bytes(), std::byte{});
    } else {
      cuda::clear(space_.mutable_data(), space_.bytes(), space_.device(), context.stream);
    }
    for (const auto& [source, gate] : copies_) {
      source.copy_to(gate, context);
    }
  }

  template <class... Parts>
  [[noreturn]] void refuse(ErrorCode code, const Parts&... parts) const {
    fail(code, operation_, ": ", parts...);
  }

 private:
  std::string_view operation_;
  Tensor space_;
  std::vector<std::pair<Tensor, Tensor>> copies_;
};

constexpr std::string_view reset_before =
    "a Keras GRU with reset_after=False resets the state before its matrix, and cuDNN's GRU after it; no weights make "
    "them equal";

/// A GRU has a row for each side. Any other cell has one bias, which either side may add.
void add_keras_bias(Loading& loading, const std::string& name, const Tensor& bias, const RnnSpec& spec,
                    const Stack& input, const Stack& recurrent) {
  if (spec.cell != RnnCell::gru) {
    loading.add(name, bias, input.empty() ? recurrent : input, "");
    return;
  }
  const Layout& layout = bias.layout();
  if (layout.rank() == 1) {
    loading.refuse(ErrorCode::unsupported, name, " has one row: ", reset_before);
  }
  if (layout.rank() != 2 || layout.extents()[0] != 2 || spec.bias != RnnBias::both) {
    loading.refuse(ErrorCode::mismatch, name, " is ", bias,
                   "; a Keras GRU's bias has two rows, and needs a network with both biases");
  }
  const Tensor rows = bias.rename("SO");
  loading.add("a row of " + name, rows.slice('S', {0, 1}).drop_axis('S'), input, "");
  loading.add("a row of " + name, rows.slice('S', {1, 2}).drop_axis('S'), recurrent, "");
}

}  // namespace

void RnnWeights::load_pytorch(const NamedTensors& parameters, const Context& context) const {
  Loading loading("load_pytorch", *this);
  const std::map<std::string, Stack> stacks = stacks_of(*this);
  for (const auto& [name, source] : parameters) {
    if (!stacks.contains(name)) {
      loading.refuse(ErrorCode::mismatch, "this network has no ", name,
                     "; check its layers, directions, biases and projection, and drop any prefix from the names");
    }
  }
  for (const auto& [name, stack] : stacks) {
    if (!parameters.contains(name)) {
      loading.refuse(ErrorCode::mismatch, name, " is missing");
    }
    loading.add(name, parameters.at(name), stack, "OI");
  }
  loading.finish(context);
}

void RnnWeights::load_keras(const std::vector<Tensor>& weights, bool reset_after, const Context& context) const {
  Loading loading("load_keras", *this);
  if (spec_.cell == RnnCell::gru && !reset_after) {
    loading.refuse(ErrorCode::unsupported, reset_before);
  }
  if (spec_.projection_size > 0 || spec_.skip_input) {
    loading.refuse(ErrorCode::unsupported, "Keras has neither a projection nor skip_input");
  }
  const bool biased = spec_.bias != RnnBias::none;
  const std::int64_t each = biased ? 3 : 2;
  if (std::ssize(weights) != each * passes(spec_)) {
    loading.refuse(ErrorCode::mismatch, "there are ", weights.size(), " arrays, but this network needs ",
                   each * passes(spec_), ": the kernel, the recurrent kernel and ", biased ? "the" : "no",
                   " bias for each layer and direction");
  }
  std::map<std::string, Stack> stacks = stacks_of(*this);
  if (spec_.cell == RnnCell::gru) {
    for (auto& [name, stack] : stacks) {
      std::swap(stack[0], stack[1]);  // Keras has the update gate before the reset gate.
    }
  }
  for (std::int64_t pass = 0; pass < passes(spec_); ++pass) {
    const auto stack = [&](std::string_view kind) -> const Stack& { return stacks[parameter_name(spec_, kind, pass)]; };
    const std::int64_t first = pass * each;
    loading.add(concat("array ", first, " (a kernel)"), weights[first], stack("weight_ih"), "IO");
    loading.add(concat("array ", first + 1, " (a recurrent kernel)"), weights[first + 1], stack("weight_hh"), "IO");
    if (biased) {
      add_keras_bias(loading, concat("array ", first + 2, " (a bias)"), weights[first + 2], spec_, stack("bias_ih"),
                     stack("bias_hh"));
    }
  }
  loading.finish(context);
}

NamedTensors RnnWeights::to_pytorch(const Context& context) const {
  NamedTensors parameters;
  for (const auto& [name, stack] : stacks_of(*this)) {
    const Layout layout = stacked_layout(stack);
    const Tensor stacked =
        Tensor::empty(Format(layout.axes().letters()), layout.extents(), spec_.dtype, space_.device(), context);
    for (std::int64_t gate = 0; gate < std::ssize(stack); ++gate) {
      stack[gate].copy_to(part_of(stacked, stack, gate), context);
    }
    parameters.emplace(name, stacked);
  }
  return parameters;
}

}  // namespace restride::cudnn
