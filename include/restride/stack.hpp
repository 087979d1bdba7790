#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "restride/tensor.hpp"

namespace restride {

/// A list has one value for each sample of the batch, or one for all. A window is cut first, and then flipped.
struct StackOptions {
  /// The window's extent along these axes. Along the others it is that of the largest sample.
  std::map<char, std::int64_t> size{};
  /// Where the window starts in a sample, which may be outside it.
  std::map<char, std::vector<std::int64_t>> start{};
  std::map<char, std::vector<bool>> flip{};
  /// The source's value where a window passes the edge. It is cast and normalised as the others are.
  double fill = 0;
  /// Which samples make the batch, in this order. A negative one counts from the end.
  std::optional<std::vector<std::int64_t>> index{};

  /// Applied to the batch, in the same pass.
  Transform transform{};
  /// By default the samples' own.
  std::optional<Device> device{};
  /// Write the batch here, with any strides, and return it.
  std::optional<Tensor> out{};
  Context context{};
};

/// Makes one batch, dense in `format`, in one pass. The samples have the same letters, type and device, and the same
/// channels unless `size` names C. The batch axis is N, or else the first letter of the format that they lack. An
/// invalid call names the sample at fault, and writes nothing. GPU work is queued, as by `copy_to`, with one launch for
/// each 512 samples. The samples may differ in extents and strides.
[[nodiscard]] RESTRIDE_API Tensor stack(std::span<const Tensor> samples, std::string_view format,
                                        const StackOptions& options = {});
/// The same for memory that the caller keeps alive.
[[nodiscard]] RESTRIDE_API Tensor stack(std::span<const TensorView> samples, std::string_view format,
                                        const StackOptions& options = {});
/// The samples are those along axis N of one array, or without that letter along its first axis.
[[nodiscard]] RESTRIDE_API Tensor stack(const Tensor& dataset, std::string_view format,
                                        const StackOptions& options = {});
[[nodiscard]] inline Tensor stack(const TensorView& dataset, std::string_view format,
                                  const StackOptions& options = {}) {
  return stack(Tensor(dataset, nullptr), format, options);
}

}  // namespace restride
