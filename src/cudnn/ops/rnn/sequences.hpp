#pragma once

#include <cstdint>
#include <vector>

#include "cudnn/runtime/session.hpp"
#include "restride/cudnn/rnn.hpp"

namespace restride::cudnn {

/// The lengths of a batch of sequences, and how their steps are stored.
struct Sequences {
  /// `x` has the axes of `sequence_axes`. Throws if the options' lengths do not fit it.
  Sequences(const Layout& x, const RnnOptions& options);

  [[nodiscard]] std::int64_t batch() const noexcept { return std::ssize(lengths); }
  [[nodiscard]] bool all_full() const;
  /// cuDNN's name for the arrangement of `handed`, which is dense.
  [[nodiscard]] cudnnRNNDataLayout_t arrangement(const Layout& handed) const;
  /// As an output, the descriptor fills the padding with zeros.
  [[nodiscard]] cudnnRNNDataDescriptor_t describe(Session& session, const TensorView& handed) const;

  bool packed;
  std::int64_t steps;
  std::vector<int> lengths;
};

/// Time, batch and channel; packed sequences have no batch axis.
Axes sequence_axes(const Roles& roles, bool packed);

}  // namespace restride::cudnn
