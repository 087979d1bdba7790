#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "restride/layout.hpp"

namespace restride::cudnn {

struct CallOptions;

/// How one operand reaches cuDNN, or comes back from it.
struct Passage {
  std::string name;
  Layout given;   ///< As the caller holds it, with the axes in cuDNN's order.
  Layout handed;  ///< As cuDNN sees it.
  /// Why it is staged. Empty if it goes in directly.
  std::string reason;

  [[nodiscard]] bool copied() const noexcept { return !reason.empty(); }
};

/// What an operation does with its operands, and why.
struct RESTRIDE_API Explanation {
  std::string operation;
  std::string route;  ///< The layout that cuDNN works in, such as `channels-last`.
  std::vector<Passage> operands;
  std::int64_t pieces = 1;  ///< How many parts the batch is split into.
  std::string kernel{};     ///< What does the arithmetic: `cuDNN`, or one of restride's own kernels.

  /// How many operands are copied.
  [[nodiscard]] int staged_count() const noexcept;
  [[nodiscard]] std::string to_string() const;
};

/// Says what the rules would have an operation do. `call` gets `options` as a dry run, and passes them to it. It needs
/// no GPU, and takes host tensors. Under "never copy" it describes the copies that would be refused. A real call may
/// differ if it measures, or if cuDNN has no engine for this route: `CallOptions::report` tells.
///
///     explain([&](const CallOptions& call) { return convolution(x, filter, {.padding = {1}}, call); }, {})
[[nodiscard]] RESTRIDE_API Explanation explain(const std::function<void(const CallOptions&)>& call,
                                               CallOptions options);

/// The same for the first operation that `call` reaches. That is left by an exception, so `call` goes no further.
[[nodiscard]] RESTRIDE_API Explanation explain(const std::function<void()>& call);

}  // namespace restride::cudnn
