#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cudnn/dispatch/call.hpp"
#include "cudnn/graph/graph.hpp"

// cuDNN's fused kernels for scaled dot-product attention, which it compiles for each set of extents and strides.
namespace restride::cudnn {

inline constexpr std::string_view flash_kernel = "cuDNN's flash attention";

inline constexpr std::int64_t head_size_multiple = 8;
inline constexpr std::int64_t max_head_size = 256;

inline bool is_flash_head_size(std::int64_t size) {
  return size > 0 && size <= max_head_size && size % head_size_multiple == 0;
}

/// One call. It is the gradient if it has a dy.
struct Flash {
  /// The caller's tensors, then what `run_flash` provides.
  enum Slot : std::uint8_t {
    q,
    k,
    v,
    bias,
    y,
    statistics,
    dy,
    dq,
    dk,
    dv,
    dbias,
    row_sums,
    dq_sums,
    query_limits,
    key_limits,
    scale_value,
    one,
    length_fill,
    causal_fill,
    slot_count
  };

  /// Each has samples, heads, steps and then a contiguous axis, whose runs are aligned. The statistics are dense.
  std::array<const TensorView*, row_sums> tensors{};
  float scale = 1;
  bool causal = false;
  bool deterministic = false;
  /// One for each sample, or neither has any.
  std::vector<int> query_lengths{};
  std::vector<int> key_lengths{};

  [[nodiscard]] bool has(Slot slot) const { return tensors.at(slot) != nullptr; }
  [[nodiscard]] const Layout& layout(Slot slot) const { return tensors.at(slot)->layout(); }
  /// Whether dq is added up in float32 memory, in an order that varies.
  [[nodiscard]] bool adds_up_dq() const { return has(dy) && !deterministic && !has(dbias); }
};

/// With `masked`, it reads the lengths.
[[nodiscard]] Graph flash_graph(const Flash& flash, bool masked);

/// Queues it, and zeroes the results past the lengths. Throws `unsupported`, before it writes, if cuDNN has no kernel.
void run_flash(Session& session, Flash flash);

/// Queues the zeroing of each sample's steps from its length on.
void clear_tails(Session& session, const TensorView& sequences, const std::vector<int>& lengths);

/// Rounds steps up to one of two values in each octave, so that many lengths share a kernel. A few queries stay.
[[nodiscard]] Padding key_bucket(char axis, std::int64_t steps);
[[nodiscard]] Padding query_bucket(char axis, std::int64_t steps);

/// Throws `unsupported` if these steps should get no kernel of their own, because the calls that are alike in `family`
/// keep changing theirs. A route with buckets then runs.
void require_steady_steps(Session& session, const Key& family, std::int64_t query_steps, std::int64_t key_steps);

}  // namespace restride::cudnn
