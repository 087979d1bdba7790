#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/layers/work.hpp"
#include "cudnn/runtime/library.hpp"
#include "restride/cudnn/explain.hpp"
#include "restride/dtype.hpp"

// Which operands go to cuDNN directly, and which are staged. These are pure functions of layouts.
//
// cuDNN accepts nearly any strides, but is many times slower on most, and faults on some. So it is only ever handed
// dense, aligned tensors, in a combination of orders that the operation lists.
namespace restride::cudnn {

enum class Access { read, write, update };

/// What the decision knows of an operand.
struct Argument {
  std::string_view name;
  Access access;
  DType dtype;
  Layout layout;  ///< With its axes in cuDNN's order.
  bool aligned = true;
  bool batched = true;     ///< Whether its first axis counts samples.
  bool any_order = false;  ///< A result that is not allocated yet, and takes the order that the route gives it.
};

/// Zeros that round each of an axis's `groups` up to a multiple.
struct Padding {
  char axis;
  std::int64_t multiple;
  std::int64_t groups = 1;
  std::string_view purpose{};  ///< For `explain`, if the multiple itself is not what cuDNN needs.
};

/// Zeros between an axis's indices, which then lie `step` apart.
struct Spacing {
  char axis;
  std::int64_t step;
};

/// An image, or a filter as its own only window, with each window gathered into the channels of one position.
struct Patching {
  cuda::Windows windows;
  std::int64_t length;  ///< Of a patch, with its zeros.
  bool channels_last;
};

/// How cuDNN gets an operand.
struct Form {
  Order order;
  std::vector<Padding> padding{};
  std::string flips{};                ///< The axes that cuDNN sees in reverse.
  std::vector<Spacing> spacing{};     ///< Only for an operand that is read, and is not padded.
  std::optional<Patching> patches{};  ///< A second step, from or to the dense layout that the rest describes.
  /// Whether an operand with other strides also goes in as it is, if its last axis is contiguous and each run of that
  /// is aligned.
  bool takes_rows = false;
};

inline constexpr std::string_view cudnn_kernel = "cuDNN";

/// One way to run an operation.
struct Route {
  std::string name;
  std::vector<Form> forms;  ///< One per argument.
  double penalty = 0;       ///< The microseconds that cuDNN is expected to lose against its best route.
  std::string_view kernel = cudnn_kernel;
};

/// The operand in the form's order, with its zeros, or else its own rows. The strides are packed on extent-1 axes too,
/// where cuDNN looks.
Layout dense_layout(const Argument& argument, const Form& form);
/// What cuDNN sees: that, or its patches.
Layout handed_layout(const Argument& argument, const Form& form);

/// Whether it takes a copy to reach the dense layout, and another to reach the patches.
bool is_staged(const Argument& argument, const Form& form);
bool is_gathered(const Argument& argument, const Form& form);

/// The expected time to read and write `bytes`, and the same for a copy with its memory and its launch.
double pass_microseconds(std::int64_t bytes);
double copy_microseconds(std::int64_t bytes);

struct Candidate {
  std::size_t route;
  double microseconds;  ///< The penalty and the copies.
  int staged;           ///< How many copies.
};

/// All routes, fastest first. Of equals, the one listed first leads. With `avoid_copies`, those that stage nothing do.
std::vector<Candidate> rank_routes(std::span<const Argument> arguments, std::span<const Route> routes,
                                   bool avoid_copies);

Explanation explain_route(std::string_view operation, std::span<const Argument> arguments, const Route& route);

/// How many samples go to cuDNN at once, so that no operand on `route` has more than `limit` elements. It is `most` if
/// that many fit. Throws `overflow` if one sample, or an operand without samples, does not.
std::int64_t samples_per_piece(std::span<const Argument> arguments, const Route& route, std::int64_t most,
                               std::int64_t limit);

}  // namespace restride::cudnn
