#pragma once

#include <functional>
#include <memory_resource>
#include <span>
#include <vector>

#include "cudnn/dispatch/decision.hpp"
#include "cudnn/runtime/session.hpp"

namespace restride::cudnn {

/// The operands as cuDNN gets them: dense and aligned, with their axes in its order, in the order of their declaration.
struct Handed : std::span<const TensorView> {
  const Route* route = nullptr;  ///< That brought them here.
};

/// Makes an operation's cuDNN calls. If it throws `unsupported`, which it must do before it writes, the next route is
/// tried. It runs once per piece of the batch, and several times while routes are timed.
using Body = std::function<void(Session& session, Handed operands)>;

/// Memory on the stack for a call's lists. They are too large for malloc's quick path, which a short call would notice.
class Arena : public std::pmr::monotonic_buffer_resource {
 public:
  Arena() : monotonic_buffer_resource(&memory_, sizeof memory_) {}

 private:
  std::byte memory_[12 << 10];
};

/// A checked call, ready to run.
struct Job {
  std::pmr::vector<Argument> arguments;
  /// One per argument, with its axes in cuDNN's order. Empty for a result that is to be allocated.
  std::pmr::vector<std::optional<Tensor>> tensors;
  std::vector<Route> routes{};
  /// The operation's name, and whatever else besides its operands bears on the speed of its routes.
  Key key{};
  /// Whether samples are independent. They are the first axis of the first argument.
  bool splits_batch = false;
  /// Whether the body makes its results from empty operands too.
  bool takes_empty = false;
};

/// How many samples each piece of the batch has on `route`, and how many pieces that makes.
struct Split {
  std::int64_t samples = 0;
  std::int64_t pieces = 1;
};
Split split_batch(const Job& job, const Route& route, const CallOptions& options);

/// Gives the job's unallocated results their memory, in the orders of `route` where they may have any.
void allocate_results(Job& job, const Route& route, Device device, const Context& context);

/// Runs the job on the first of `candidates` that cuDNN takes, or on the fastest if the options ask to measure, and
/// returns that route. Fills in the job's results.
const Route& execute(Job& job, std::span<Candidate> candidates, Device device, const CallOptions& options,
                     const Body& body);

}  // namespace restride::cudnn
